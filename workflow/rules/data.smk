rule simulate:
    """Draw customers from known hazard ratios."""
    input:
        needs("simulate"),
    output:
        "receipts/simulate.json",
        "work/simulated.parquet",
        "tables/truth.csv",
    log:
        "logs/simulate.log",
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("simulate")


rule read_data:
    """Validate the source into the one customer table."""
    input:
        needs("read_data"),
    output:
        "receipts/read_data.json",
        "customers/customers.parquet",
        "customers/excluded.csv",
        "tables/data_summary.csv",
    log:
        "logs/read_data.log",
    conda:
        environment
    threads: THREADS
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("read_data")


rule gate:
    """Refuse an export that has lost many customers since the last run."""
    input:
        needs("gate"),
    output:
        "receipts/gate.json",
    log:
        "logs/gate.log",
    priority: 9
    localrule: True
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("gate")

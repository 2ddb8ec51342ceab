rule curves:
    """Kaplan-Meier curves, retention and log-rank tests."""
    input:
        needs("curves"),
    output:
        "receipts/curves.json",
        "tables/kaplan_meier.csv",
        "tables/retention.csv",
        "tables/survival_summary.csv",
    log:
        "logs/curves.log",
    priority: 5
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("curves")


rule timing:
    """Churn by tenure, cohort and calendar month."""
    input:
        needs("timing"),
    output:
        "receipts/timing.json",
    log:
        "logs/timing.log",
    priority: 4
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("timing")

rule figures:
    """Draw each figure from its table."""
    input:
        needs("figures"),
    output:
        "receipts/figures.json",
    log:
        "logs/figures.log",
    priority: 1
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("figures")


rule report:
    """Write the findings and the page."""
    input:
        needs("report"),
    output:
        "receipts/report.json",
        "report.html",
    log:
        "logs/report.log",
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("report")


rule publish:
    """Copy the artefacts into a finished run, with its manifest."""
    input:
        needs("publish"),
    output:
        "receipts/publish.json",
    log:
        "logs/publish.log",
    localrule: True
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("publish")

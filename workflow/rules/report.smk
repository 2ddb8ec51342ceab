rule draw_figures:
    """Draw each figure from its table."""
    input:
        lambda wildcards: results(wildcards.segment),
    output:
        directory(file("figures")),
    log:
        log_of("draw_figures"),
    priority: 1
    conda:
        environment
    resources:
        **PLAIN_JOB,
    params:
        settings=digest("data.currency"),
    shell:
        step("draw_figures")


rule write_action_list:
    """Format the action list as a workbook."""
    input:
        file("customers/at_risk.csv"),
    output:
        file("customers/at_risk.xlsx"),
    log:
        log_of("write_action_list"),
    priority: 6
    conda:
        environment
    resources:
        **PLAIN_JOB,
    params:
        settings=digest("data.currency"),
    shell:
        step("write_action_list")


rule describe_run:
    """Say how the run was made, for its page."""
    input:
        lambda wildcards: shown(wildcards.segment),
        outputs(rules.list_segments) if PLAN.config.segments else [],
    output:
        file("work/provenance.json"),
    log:
        log_of("describe_run"),
    localrule: True
    conda:
        environment
    resources:
        **PLAIN_JOB,
    params:
        settings=digest(THIS_RUN),
    shell:
        step("describe_run")


rule write_report:
    """Write the findings as a page and a workbook."""
    input:
        lambda wildcards: shown(wildcards.segment),
        provenance=rules.describe_run.output,
    output:
        report(file("report.html"), category="Churn report"),
        report(file("report.xlsx"), category="Churn report"),
        file("work/headline.txt"),
    log:
        log_of("write_report"),
    conda:
        environment
    resources:
        **PLAIN_JOB,
    params:
        settings=digest(THIS_RUN),
    shell:
        step("write_report")


rule publish:
    """Copy the artefacts into a finished run, with its manifest."""
    input:
        lambda _: everything(),
    output:
        file("work/published.txt"),
    log:
        log_of("publish"),
    localrule: True
    conda:
        environment
    resources:
        **PLAIN_JOB,
    params:
        settings=digest(THIS_RUN),
    shell:
        step("publish")

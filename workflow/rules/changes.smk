rule check_export:
    """Refuse an export that does not follow on from the last run's."""
    input:
        customers=CUSTOMERS,
    output:
        tables("export_check", folder="changes"),
    log:
        log_of("check_export"),
    priority: 9
    localrule: True
    conda:
        environment
    resources:
        **PLAIN_JOB,
    params:
        settings=digest(THIS_RUN),
    shell:
        step("check_export")


rule compare:
    """What changed since the last run, and whether its forecast held."""
    input:
        customers=CUSTOMERS,
        model=with_model(MODEL),
        results=lambda _: results(),
    output:
        tables("summary", "config", "retention", "covariates", "levels", "hazard_ratios", folder="changes"),
        tables("forecast_check", "forecast_check_summary", "churn_groups", "experiment", folder="changes"),
        tables("method", "alerts", "skipped", folder="changes"),
        file("work/compared_with.json"),
    log:
        log_of("compare"),
    conda:
        environment
    resources:
        **MODEL_JOB,
    params:
        settings=digest(THIS_RUN),
    shell:
        step("compare")


rule measure_experiment:
    """Each arm of an experiment against its control."""
    input:
        customers=CUSTOMERS,
    output:
        tables("experiment", "experiment_not_estimable"),
    log:
        log_of("measure_experiment"),
    conda:
        environment
    resources:
        **PLAIN_JOB,
    params:
        settings=digest("experiment"),
    shell:
        step("measure_experiment")

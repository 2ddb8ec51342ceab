rule estimate_curves:
    """Kaplan-Meier curves, retention and log-rank tests."""
    input:
        customers=CUSTOMERS,
    output:
        tables("kaplan_meier", "curve_outlines", "retention", "risk_table", "survival_summary", "rmst_differences"),
        tables("logrank", "logrank_groups", "logrank_pairwise", "logrank_stratified"),
        tables("revenue_retention", "bootstrap_curves", "bootstrap_medians", "turnbull"),
    log:
        log_of("estimate_curves"),
    priority: 5
    conda:
        environment
    resources:
        **PLAIN_JOB,
    params:
        settings=digest("logrank", "bootstrap", "model.strata", "seed"),
    shell:
        step("estimate_curves")


rule time_churn:
    """Churn by tenure, cohort and calendar month."""
    input:
        customers=CUSTOMERS,
    output:
        tables("hazard_by_tenure", "calendar_churn", "cohort_retention"),
    log:
        log_of("time_churn"),
    priority: 4
    conda:
        environment
    resources:
        **PLAIN_JOB,
    params:
        settings=digest(),
    shell:
        step("time_churn")


rule estimate_causes:
    """Each cause's incidence, and its own Cox model."""
    input:
        customers=CUSTOMERS,
    output:
        tables("causes", "incidence", "incidence_curves"),
        tables("cause_models", "cause_coefficients", "cause_cross_check", "cause_contrasts"),
    log:
        log_of("estimate_causes"),
    priority: 3
    conda:
        environment
    resources:
        **MODEL_JOB,
    params:
        settings=digest("model", "validation.folds", "seed"),
    shell:
        step("estimate_causes")

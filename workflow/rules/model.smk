rule fit_cox:
    """Fit the Cox model. Most other steps wait for it."""
    input:
        customers=CUSTOMERS,
        truth=[file("tables/truth.csv", segment="")] if PLAN.config.data.simulate else [],
    output:
        model=MODEL,
        comparisons=file("work/comparisons.csv"),
        residuals=file("customers/residuals.parquet"),
        estimates=tables("cox_summary", "cox_coefficients", "cox_tests", "baseline_hazard"),
        notes=tables("cox_missing", "repeated_facts", "cox_not_estimable", "penalty_path", "penalty_cv"),
    log:
        log_of("fit_cox"),
    priority: 8
    conda:
        environment
    threads: SOME_THREADS
    resources:
        **MODEL_JOB,
    params:
        settings=digest("model", "validation.folds", "seed"),
    shell:
        step("fit_cox")


rule validate_cox:
    """Cross-validate the model."""
    input:
        customers=CUSTOMERS,
        model=MODEL,
    output:
        tables("validation", "validation_horizons", "calibration", "lift", "validation_not_estimable"),
    log:
        log_of("validate_cox"),
    priority: 3
    conda:
        environment
    resources:
        **MODEL_JOB,
    params:
        settings=digest("model", "validation", "seed"),
    shell:
        step("validate_cox")


rule check_form:
    """Test whether each numeric effect is a straight line."""
    input:
        customers=CUSTOMERS,
        model=MODEL,
    output:
        file("customers/functional_form.parquet"),
        tables("functional_form", "functional_form_smooth", "functional_form_bins"),
        tables("functional_form_not_estimable"),
    log:
        log_of("check_form"),
    priority: 3
    conda:
        environment
    resources:
        **MODEL_JOB,
    params:
        settings=digest("model", "seed"),
    shell:
        step("check_form")


rule cross_check:
    """Refit with statsmodels, and fail on a disagreement."""
    input:
        customers=CUSTOMERS,
        model=MODEL,
    output:
        tables("cross_check", "cross_check_not_estimable"),
    log:
        log_of("cross_check"),
    priority: 3
    conda:
        environment
    resources:
        **MODEL_JOB,
    params:
        settings=digest("model", "seed"),
    shell:
        step("cross_check")


rule measure_influence:
    """How far single customers move each coefficient."""
    input:
        customers=CUSTOMERS,
        model=MODEL,
    output:
        file("customers/influence.csv"),
        tables("influence"),
    log:
        log_of("measure_influence"),
    priority: 2
    conda:
        environment
    resources:
        **MODEL_JOB,
    params:
        settings=digest("model"),
    shell:
        step("measure_influence")


rule check_hazards:
    """Test whether each effect is constant over time."""
    input:
        customers=CUSTOMERS,
        model=MODEL,
    output:
        file("customers/schoenfeld.parquet"),
        tables("ph_test", "schoenfeld_smooth", "schoenfeld_bins"),
        tables("proportional_hazards_not_estimable"),
    log:
        log_of("check_hazards"),
    priority: 4
    conda:
        environment
    resources:
        **MODEL_JOB,
    params:
        settings=digest("model", "seed"),
    shell:
        step("check_hazards")


rule review_model:
    """Judge the model, and search for one mend where a check fails."""
    input:
        customers=CUSTOMERS,
        model=MODEL,
        fit=tables("data_columns", "cox_summary", "cox_coefficients", "influence"),
        checks=tables("ph_test", "functional_form", "validation", "validation_horizons"),
    output:
        tables("model_verdict", "model_doubts", "mend", "mend_changes"),
    log:
        log_of("review_model"),
    conda:
        environment
    resources:
        **MODEL_JOB,
    params:
        settings=digest("model", "validation.folds", "seed"),
    shell:
        step("review_model")


rule predict_effects:
    """Adjusted curves and predictions."""
    input:
        customers=CUSTOMERS,
        model=MODEL,
    output:
        tables("adjusted_survival", "adjusted_curves", "profile_survival", "profile_curves", "spline_curves"),
    log:
        log_of("predict_effects"),
    conda:
        environment
    resources:
        **MODEL_JOB,
    params:
        settings=digest("model", "profiles", "seed"),
    shell:
        step("predict_effects")


rule measure_concordance:
    """How well the model ranks customers."""
    input:
        customers=CUSTOMERS,
        model=MODEL,
    output:
        tables("concordance"),
    log:
        log_of("measure_concordance"),
    conda:
        environment
    resources:
        **MODEL_JOB,
    params:
        settings=digest("model"),
    shell:
        step("measure_concordance")

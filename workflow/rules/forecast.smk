FORECASTER_KEYS = ("model", "groups", "seed", "events", "forecast.method", "forecast.covariates", "forecast.trusted")


rule read_events:
    """Read the side tables."""
    input:
        customers=CUSTOMERS,
    output:
        file("customers/side_tables.parquet"),
    log:
        log_of("read_events"),
    conda:
        environment
    resources:
        **PLAIN_JOB,
    params:
        settings=digest("events"),
    shell:
        step("read_events")


rule fit_forecaster:
    """Fit the forecaster, and try it on what followed earlier days."""
    input:
        customers=CUSTOMERS,
        model=with_model(MODEL),
        events=side_tables,
    output:
        forecaster=file("model/forecaster.npz"),
        features=file("customers/side_features.parquet"),
        tables=tables("forecast_backtests", "forecast_methods"),
    log:
        log_of("fit_forecaster"),
    priority: 6
    conda:
        environment
    resources:
        **MODEL_JOB,
    params:
        settings=digest(*FORECASTER_KEYS),
    shell:
        step("fit_forecaster")


rule score_customers:
    """Each active customer's chance of leaving, and the reasons."""
    input:
        customers=CUSTOMERS,
        forecaster=rules.fit_forecaster.output,
    output:
        file("work/scores.feather"),
    log:
        log_of("score_customers"),
    priority: 7
    conda:
        environment
    threads: SOME_THREADS
    resources:
        **MODEL_JOB,
    params:
        settings=digest(),
    shell:
        step("score_customers")


rule value_customers:
    """The action list, and the totals with what customers are worth."""
    input:
        customers=CUSTOMERS,
        forecaster=rules.fit_forecaster.output,
        scores=rules.score_customers.output,
    output:
        file("customers/at_risk.csv"),
        tables("forecast_summary", "forecast_groups", "lifetime_value"),
    log:
        log_of("value_customers"),
    priority: 7
    conda:
        environment
    threads: SOME_THREADS
    resources:
        **MODEL_JOB,
    params:
        settings=digest("forecast", "seed"),
    shell:
        step("value_customers")


rule forecast:
    """The months ahead, what drives them, and what to try."""
    input:
        customers=CUSTOMERS,
        model=with_model(MODEL),
        forecaster=rules.fit_forecaster.output,
        scores=rules.score_customers.output,
        comparisons=with_model(rules.fit_cox.output.comparisons),
        repeats=with_model(*tables("repeated_facts")),
        tables=tables("logrank", "logrank_groups", "hazard_by_tenure"),
    output:
        file("customers/recommended.csv"),
        file("work/calculator.json"),
        tables("forecast_path", "forecast_renewals", "forecast_terms", "forecast_causes", "forecast_deciles"),
        tables("drivers", "recommendations"),
    log:
        log_of("forecast"),
    priority: 5
    conda:
        environment
    threads: SOME_THREADS
    resources:
        **MODEL_JOB,
    params:
        settings=digest("model", "seed"),
    shell:
        step("forecast")


rule backtest:
    """Forecast from an earlier day, and compare with what followed."""
    input:
        customers=CUSTOMERS,
        events=side_tables,
    output:
        tables("backtest", "backtest_summary", "backtest_not_estimable"),
    log:
        log_of("backtest"),
    priority: 3
    conda:
        environment
    resources:
        **MODEL_JOB,
    params:
        settings=digest(*FORECASTER_KEYS, "backtest", "validation.folds"),
    shell:
        step("backtest")

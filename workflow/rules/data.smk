READING_KEYS = (
    "groups",
    "horizons",
    "model",
    "profiles",
    "logrank",
    "segments",
    "forecast.trusted",
    "forecast.method",
    "backtest",
    "forecast.horizon",
    "forecast.keep",
    "forecast.covariates",
    "experiment",
    "seed",
)
READING_TABLES = tables("data_summary", "data_columns", "data_levels", "exclusions")
READING_TABLES += tables("reconciliation", "monthly_totals", "revenue_movements", "confirmed_checks")
READING_TABLES += tables("excluded", folder="customers")


rule simulate:
    """Draw customers from a known truth."""
    output:
        export=file("work/simulated.parquet"),
        tables=tables("truth", "truth_curve"),
    log:
        log_of("simulate"),
    conda:
        environment
    resources:
        **PLAIN_JOB,
    params:
        settings=digest(),
    shell:
        step("simulate")


rule read_data:
    """Validate the source into the one customer table."""
    input:
        [rules.simulate.output.export] if PLAN.config.data.simulate else [],
    output:
        customers=CUSTOMERS,
        tables=READING_TABLES,
    log:
        log_of("read_data"),
    wildcard_constraints:
        segment=".{0}",
    conda:
        environment
    threads: THREADS
    resources:
        **READING_JOB,
    params:
        settings=digest(*READING_KEYS),
    shell:
        step("read_data")

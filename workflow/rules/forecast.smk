rule fit_forecaster:
    """Fit the forecaster."""
    input:
        needs("fit_forecaster"),
    output:
        "receipts/fit_forecaster.json",
        "model/forecaster.npz",
    log:
        "logs/fit_forecaster.log",
    priority: 2
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("fit_forecaster")


rule forecast:
    """Score the active customers."""
    input:
        needs("forecast"),
    output:
        "receipts/forecast.json",
        "customers/at_risk.csv",
    log:
        "logs/forecast.log",
    priority: 2
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("forecast")


rule backtest:
    """Forecast from an earlier day, and compare with what followed."""
    input:
        needs("backtest"),
    output:
        "receipts/backtest.json",
    log:
        "logs/backtest.log",
    priority: 3
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("backtest")


rule compare:
    """What changed since the last run, and whether its forecast held."""
    input:
        needs("compare"),
    output:
        "receipts/compare.json",
    log:
        "logs/compare.log",
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("compare")

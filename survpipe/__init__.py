"""Churn reports from a customer export, and the survival estimators behind them."""

from importlib import import_module

__version__ = "0.2.0"

# Each name is imported on first use, so that the command line starts without NumPy.
_MODULE_OF = {
    "Failure": "base.errors",
    "NotEstimable": "base.errors",
    "Refusal": "base.errors",
    "load": "api",
    "run": "api",
    "aalen_johansen": "stats.curves.incidence",
    "baseline_error": "stats.cox.baseline",
    "baseline_hazard": "stats.cox.baseline",
    "concordance": "stats.metrics.concordance",
    "cox_at": "stats.cox.fit",
    "deviance_residuals": "stats.cox.residuals",
    "dfbeta": "stats.cox.residuals",
    "fit_cox": "stats.cox.fit",
    "fit_penalised_cox": "stats.cox.penalty",
    "kaplan_meier": "stats.curves.kaplan_meier",
    "linear_predictor": "stats.cox.covariates",
    "logrank_test": "stats.curves.logrank",
    "martingale_residuals": "stats.cox.residuals",
    "proportional_hazards_test": "stats.cox.proportional_hazards",
    "schoenfeld_residuals": "stats.cox.residuals",
    "score_residuals": "stats.cox.residuals",
    "turnbull": "stats.curves.turnbull",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'survpipe' has no attribute {name!r}")
    return getattr(import_module(f"survpipe.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])

"""Churn reports from a customer export, and the survival estimators behind them."""

from importlib import import_module

__version__ = "0.1.0"

# Each name is imported on first use, so that the command line starts without NumPy.
_MODULE_OF = {
    "NotEstimable": "errors",
    "baseline_error": "stats.baseline",
    "baseline_hazard": "stats.baseline",
    "concordance": "stats.concordance",
    "cox_at": "stats.cox",
    "deviance_residuals": "stats.residuals",
    "dfbeta": "stats.residuals",
    "fit_cox": "stats.cox",
    "fit_penalised_cox": "stats.penalty",
    "kaplan_meier": "stats.kaplan_meier",
    "linear_predictor": "stats.covariates",
    "logrank_test": "stats.logrank",
    "martingale_residuals": "stats.residuals",
    "proportional_hazards_test": "stats.proportional_hazards",
    "schoenfeld_residuals": "stats.residuals",
    "score_residuals": "stats.residuals",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'survpipe' has no attribute {name!r}")
    return getattr(import_module(f"survpipe.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])

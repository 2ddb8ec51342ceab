"""From customers and a config to a fitted model, with every choice made from those customers alone."""

import numpy as np

from survpipe.base.errors import NotEstimable
from survpipe.config.model import Model
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.model.fitted import FittedModel
from survpipe.model.folds import assign_folds
from survpipe.model.rows import ModelRows, complete_rows
from survpipe.stats.cox.baseline import baseline_hazard
from survpipe.stats.cox.fit import CoxFit, CoxModel
from survpipe.stats.cox.penalty import PenalisedFit, fit_penalised_cox

_EVENTS_PER_COLUMN = 5


def fit_model(customers: Customers, config: Config) -> FittedModel:
    """Raises NotEstimable if the customers cannot support the model."""
    assert config.model
    rows = ModelRows.of(customers, config.model)
    return detach(rows, estimate(rows, config, in_full=False))


def estimate(rows: ModelRows, config: Config, *, in_full: bool = True) -> CoxFit | PenalisedFit:
    """`in_full` adds what predictions do not need: sandwich errors, and the path around a given penalty."""
    if not rows.X.shape[1]:
        raise NotEstimable("No covariate takes more than one value.")
    penalty = rows.settings.penalty
    if penalty is None:
        fit = rows.fit(cluster=rows.cluster if in_full else None)
        if (fit.status == "aliased").all():
            raise NotEstimable("No covariate varies among the customers who were at risk together.")
        return fit
    can_be_folded = len(np.unique(rows.customer[rows.event])) > 1
    folds = None
    if penalty.strength == "cv" or (in_full and can_be_folded):
        folds = assign_folds(rows.customer, rows.event, config.validation.folds, config.seed)
    options = {"l1_ratio": penalty.l1_ratio, "strength": penalty.strength, **rows.risk_options}
    return fit_penalised_cox(rows.duration, rows.event, rows.X, folds=folds, path=in_full, **options)


def detach(rows: ModelRows, fit: CoxModel) -> FittedModel:
    baseline = baseline_hazard(fit)
    if not np.isfinite(baseline.cumulative_hazard).all():
        raise NotEstimable("The covariates tell every churner apart, so the fit diverges. Use fewer, or a penalty.")
    return FittedModel(
        design=rows.design,
        coef=fit.coef,
        status=fit.status,
        covariance=fit.covariance if isinstance(fit, CoxFit) else np.full((len(fit.coef),) * 2, np.nan),
        baseline_stratum=baseline.stratum.astype(np.intp),
        baseline_time=baseline.time,
        baseline_hazard=baseline.cumulative_hazard,
        strength=fit.strength if isinstance(fit, PenalisedFit) else None,
    )


def testable(customers: Customers, settings: Model, model: FittedModel) -> tuple[Customers, Model]:
    """The rows and the model that the diagnostics test.

    Score and likelihood-ratio tests hold only at an unpenalised maximum, so a penalised model is stood in for by an
    unpenalised one of the terms that it kept.
    """
    customers = complete_rows(customers, settings)
    if settings.penalty is None:
        return customers, settings
    kept = [(term, span) for term, span in model.design.spans() if model.coef[span].any()]
    if not kept:
        raise NotEstimable("The penalty left no term in the model.")
    if _EVENTS_PER_COLUMN * sum(span.stop - span.start for _, span in kept) > customers.event.sum():
        raise NotEstimable(
            f"The tests need an unpenalised fit, and so {_EVENTS_PER_COLUMN} or more churners for each coefficient."
        )
    names = [tuple(covariate.name for covariate in term.covariates) for term, _ in kept]
    covariates = [name for name in settings.covariates if any(name in used for used in names)]
    pairs = [pair for pair in settings.interactions if pair in names]
    return customers, settings.model_copy(update={"covariates": covariates, "interactions": pairs, "penalty": None})

"""Finite stand-ins for coefficients that diverge, since a level in which nobody has left yet is not immortal."""

from dataclasses import replace

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.model.estimation import detach
from survpipe.model.fitted import FittedModel
from survpipe.model.rows import ModelRows
from survpipe.stats.core.inputs import dense
from survpipe.stats.core.threads import one_blas_thread
from survpipe.stats.cox.fit import CoxModel, cox_at
from survpipe.stats.cox.likelihood import Likelihood

PRIOR_SD = 2.5
"""Of the log hazard ratio across a column's range. It credits a level without churn with about half a churner."""

_MOST_STEPS = 50
_CLOSE_ENOUGH = 1e-9


def fit_at(rows: ModelRows, coef: Floats) -> CoxModel:
    return cox_at(rows.duration, rows.event, rows.X, coef, **rows.risk_options)


@one_blas_thread()
def made_finite(model: FittedModel, rows: ModelRows) -> FittedModel:
    """Refits with a normal prior on the infinite coefficients alone. `status` still names them."""
    infinite, free = model.status == "infinite", model.status != "aliased"
    diverging, precision = dense(rows.X[:, infinite]), np.zeros(len(infinite))
    precision[infinite] = (np.ptp(diverging, axis=0) / PRIOR_SD) ** 2
    start = fit_at(rows, np.where(infinite, 0.0, model.coef))
    coef, likelihood = np.nan_to_num(start.coef), start.likelihood
    covariance: Floats = np.zeros((len(coef), len(coef)))

    def objective(likelihood: Likelihood, coef: Floats) -> float:
        return likelihood.value - float(precision @ coef**2) / 2

    for _ in range(_MOST_STEPS):
        curvature = likelihood.information.matrix + np.diag(precision)
        covariance[np.ix_(free, free)] = scaled_inverse(curvature[np.ix_(free, free)])
        gradient = likelihood.gradient - precision * coef
        step, before = covariance @ gradient, objective(likelihood, coef)
        if step @ gradient < _CLOSE_ENOUGH:
            break
        for _ in range(_MOST_STEPS):
            likelihood = Likelihood.at(start.times, start.covariates, coef + step)
            if objective(likelihood, coef + step) >= before - _CLOSE_ENOUGH * abs(before):
                break
            step = step / 2
        coef = coef + step
    if rows.cluster is not None:
        covariance = _widened(covariance, model)
    if (model.coef[infinite] < 0).all() and not diverging[rows.event].any():
        # Levels without churn drop out of the fit, so everyone else keeps the reported coefficients and baseline.
        return replace(model, coef=np.where(infinite, coef, model.coef), covariance=covariance)
    finite = detach(rows, fit_at(rows, np.where(free, coef, np.nan)))
    return replace(finite, status=model.status, covariance=covariance)


def scaled_inverse(matrix: Floats) -> Floats:
    """The pseudo-inverse of a symmetric matrix, whatever the units of its columns."""
    scale = np.sqrt(np.where(np.diag(matrix) > 0, np.diag(matrix), 1.0))
    return np.linalg.pinv(matrix / np.outer(scale, scale), rcond=1e-10, hermitian=True) / np.outer(scale, scale)


def _widened(covariance: Floats, model: FittedModel) -> Floats:
    """Gives the finite coefficients their sandwich errors back."""
    is_ok = (model.status == "ok") & (np.diag(covariance) > 0)
    factor = np.sqrt(np.divide(np.diag(model.covariance), np.diag(covariance), out=np.ones(len(is_ok)), where=is_ok))
    return covariance * np.outer(factor, factor)

"""Models that differ from a fitted one by a few columns.

A wide model's information matrix takes far longer than its gradient, so their search borrows the fitted one's.
"""

from typing import NamedTuple

import numpy as np

from survpipe.base.arrays import Bools, Floats, Matrix
from survpipe.stats.core.threads import one_blas_thread
from survpipe.stats.cox.covariates import WIDE, covariates_of
from survpipe.stats.cox.fit import CoxFit, fit_cox
from survpipe.stats.cox.information import Information
from survpipe.stats.cox.likelihood import Likelihood
from survpipe.stats.cox.newton import maximise_nearby


class Extension(NamedTuple):
    """The added columns' coefficients, how many of them could be estimated, and the log-likelihood."""

    coef: Floats
    df: int
    log_likelihood: float


@one_blas_thread()
def expected_without(fit: CoxFit, dropped: Bools) -> Floats:
    """Each row's expected events under the model without some columns."""
    if not _can_lend(fit) or ((fit.status[dropped] != "aliased").any() and (fit.status == "aliased").any()):
        # An aliased column may come to life once another goes.
        return _fresh(fit, fit.covariates.matrix[:, ~dropped], _start(fit)[~dropped]).likelihood.expected
    free, gone, covariance = (fit.status == "ok") & ~dropped, (fit.status == "ok") & dropped, fit.model_covariance
    # What the other coefficients would be, and their covariance, were the likelihood quadratic.
    slopes = covariance[:, gone] @ np.linalg.pinv(covariance[np.ix_(gone, gone)], hermitian=True)
    coef = np.where(dropped, 0.0, np.nan_to_num(fit.coef) - free * (slopes @ fit.coef[gone]))
    guess = (covariance - slopes @ covariance[gone])[np.ix_(free, free)]
    return maximise_nearby(Likelihood.at(fit.times, fit.covariates, coef), free, coef, guess)[1].expected


@one_blas_thread()
def extended(fit: CoxFit, added: Floats) -> Extension:
    """The model with more columns."""
    own, zeros = len(fit.coef), np.zeros(added.shape[1])
    matrix = fit.covariates.joined(added)
    if not _can_lend(fit):
        larger = _fresh(fit, matrix, np.r_[_start(fit), zeros])
        df = int(np.sum(larger.status != "aliased") - np.sum(fit.status != "aliased"))
        return Extension(np.nan_to_num(larger.coef[own:]), df, larger.log_likelihood)
    start = np.r_[np.nan_to_num(fit.coef), zeros]
    likelihood = Likelihood.at(fit.times, covariates_of(matrix), start)
    columns = likelihood.information_columns(range(own, len(start)))
    slopes = fit.model_covariance @ columns[:own]
    left = Information(columns[own:] - columns[:own].T @ slopes, likelihood.expected @ added**2)
    is_new = left.independent()
    directions = np.vstack([-slopes, np.eye(len(is_new))])[:, is_new]
    guess = np.pad(fit.model_covariance, (0, len(is_new))) + directions @ left.of(is_new).inverse @ directions.T
    free = np.r_[fit.status == "ok", is_new]
    coef, best = maximise_nearby(likelihood, free, start, guess[np.ix_(free, free)])
    return Extension(coef[own:], int(is_new.sum()), best.value)


def _can_lend(fit: CoxFit) -> bool:
    return len(fit.coef) > WIDE and all(_is_eventless(fit, int(j)) for j in np.flatnonzero(fit.status == "infinite"))


def _is_eventless(fit: CoxFit, column: int) -> bool:
    """Like a level without churn. It runs away whatever the other columns are, so it can stay where the fit left it."""
    values = fit.covariates.column(column)
    at_events = values[fit.outcome.event]
    return bool(at_events.max() == values.min() or at_events.min() == values.max())


def _fresh(fit: CoxFit, X: Matrix, start: Floats) -> CoxFit:
    rows = fit.outcome
    return fit_cox(rows.duration, rows.event, X, entry=rows.entry, strata=rows.strata, ties=fit.times.ties, start=start)


def _start(fit: CoxFit) -> Floats:
    return np.where(fit.status == "ok", fit.coef, 0.0)

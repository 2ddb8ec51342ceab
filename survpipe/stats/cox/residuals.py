"""Residuals of a Cox model, following its tie method (Therneau and Grambsch 2000, chapter 4).

Rows are in the caller's order. An aliased column's dfbeta is 0; scaled Schoenfeld residuals are NaN unless the
column's status is "ok".
"""

from dataclasses import dataclass

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.stats.core.sorting import stable_order
from survpipe.stats.core.threads import in_parallel, one_blas_thread, over_blocks
from survpipe.stats.cox.fit import CoxModel


@dataclass(frozen=True, eq=False)
class Schoenfeld:
    """One row for each event, ordered by stratum and time. `rows` are their positions in the data."""

    rows: Ints
    time: Floats
    residuals: Floats


def martingale_residuals(model: CoxModel) -> Floats:
    """Observed less expected events."""
    return model.outcome.event - model.likelihood.expected


def deviance_residuals(model: CoxModel) -> Floats:
    """Martingale residuals made more nearly symmetric."""
    return deviance_from(model.outcome.event, model.likelihood.expected)


def deviance_from(event: Bools, expected: Floats) -> Floats:
    """Deviance residuals from expected events, which may be totals over the pieces of a split row."""
    martingale = event - expected
    log_expected = np.log(np.where(event, np.maximum(expected, np.finfo(float).tiny), 1.0))
    return np.sign(martingale) * np.sqrt(np.maximum(-2 * (martingale + log_expected), 0))


def score_residuals(model: CoxModel) -> Floats:
    """Each row's part of the gradient: rows x columns."""
    likelihood = model.likelihood
    residuals = np.empty((model.n, len(model.coef)), order="F")

    def fill(j: int) -> None:
        residuals[:, j] = likelihood.score_residuals(j)

    in_parallel(fill, range(len(model.coef)), rows=model.n)
    return residuals


def dfbeta(model: CoxModel) -> Floats:
    """About how much each coefficient would fall if a row were left out: rows x columns."""
    covariance = model.model_covariance
    return _multiply_in_place(score_residuals(model), covariance)


def schoenfeld_residuals(model: CoxModel, *, scaled: bool = False) -> Schoenfeld:
    """Each event's covariates less the risk set's mean.

    If `scaled`: coefficient + events x covariance x that, whose trend over time estimates the coefficient's own.
    """
    likelihood, risk = model.likelihood, model.outcome.risk_set
    covariance = model.model_covariance if scaled else None
    rows = np.flatnonzero(risk.event)
    rows = rows.take(stable_order(risk.slot.take(rows))[0])
    slot = model.times.spans.last[rows]
    residuals = np.empty((len(rows), len(model.coef)), order="F")

    def fill(j: int) -> None:
        residuals[:, j] = model.covariates.column(j).take(rows) - likelihood.column_means(j)[0].take(slot)

    in_parallel(fill, range(len(model.coef)), rows=model.n)
    if covariance is not None:
        _multiply_in_place(residuals, model.events * covariance)
        residuals += np.where(model.status == "ok", model.coef, np.nan)
    return Schoenfeld(rows, risk.time[risk.slot[rows]], residuals)


@one_blas_thread()
def _multiply_in_place(residuals: Floats, square: Floats) -> Floats:
    def multiply(block: slice) -> None:
        residuals[block] = (square.T @ residuals[block].T).T

    over_blocks(multiply, len(residuals))
    return residuals

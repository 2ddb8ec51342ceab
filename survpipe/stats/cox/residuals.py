"""Residuals of a Cox model, following its tie method (Therneau and Grambsch 2000, chapter 4).

Rows are in the caller's order. An aliased column's dfbeta is 0; scaled Schoenfeld residuals are NaN unless the
column's status is "ok".
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.stats.core.sorting import stable_order
from survpipe.stats.core.threads import in_parallel
from survpipe.stats.cox.covariates import Result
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
        residuals[:, j] = likelihood.score_residuals(model.covariates.column(j))

    in_parallel(fill, range(len(model.coef)), rows=model.n)
    return residuals


def dfbeta(model: CoxModel) -> Floats:
    """About how much each coefficient would fall if a row were left out: rows x columns."""
    return _side_by_side(map_dfbeta(model, lambda shifts: shifts), model.n, len(model.coef))


def map_dfbeta(model: CoxModel, work: Callable[[Floats], Result]) -> Iterator[Result]:
    """`work` for each column of `dfbeta`. Residuals are linear in X, so they are those of X @ covariance."""
    likelihood = model.likelihood
    return model.covariates.map_products(
        lambda column: work(likelihood.score_residuals(column)), model.model_covariance
    )


def schoenfeld_residuals(model: CoxModel, *, scaled: bool = False) -> Schoenfeld:
    """Each event's covariates less the risk set's mean.

    If `scaled`: coefficient + events x covariance x that, whose trend over time estimates the coefficient's own.
    """
    likelihood, risk = model.likelihood, model.outcome.risk_set
    rows = np.flatnonzero(risk.event)
    rows = rows.take(stable_order(risk.slot.take(rows))[0])
    slot, columns = model.times.spans.last[rows], len(model.coef)

    def less_the_mean(column: Floats) -> Floats:
        return column.take(rows) - likelihood.column_means(column)[0].take(slot)

    parts = (less_the_mean(model.covariates.column(j)) for j in range(columns))
    if scaled:
        departures = model.covariates.map_products(less_the_mean, model.events * model.model_covariance)
        coef = np.where(model.status == "ok", model.coef, np.nan)
        parts = (departure + own for departure, own in zip(departures, coef, strict=True))
    return Schoenfeld(rows, risk.time[risk.slot[rows]], _side_by_side(parts, len(rows), columns))


def _side_by_side(parts: Iterator[Floats], rows: int, columns: int) -> Floats:
    table = np.empty((rows, columns), order="F")
    for j, part in enumerate(parts):
        table[:, j] = part
    return table

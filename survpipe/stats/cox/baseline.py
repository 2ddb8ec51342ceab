"""The cumulative hazard of a Cox model for one customer, and its error, as in R's `survfit.coxph`."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from survpipe.base.arrays import Floats, Ints
from survpipe.stats.core.threads import in_parallel, one_blas_thread
from survpipe.stats.cox.covariates import per_column
from survpipe.stats.cox.fit import CoxModel


@dataclass(frozen=True, eq=False)
class Baseline:
    """A step function for each stratum, with a row for each of its distinct exit times."""

    stratum: np.ndarray
    time: Floats
    n_risk: Ints = field(repr=False)
    n_event: Ints = field(repr=False)
    cumulative_hazard: Floats


@dataclass(frozen=True, eq=False)
class BaselineError:
    """What the error of any predicted curve is made of, for chosen rows of a baseline.

    `variance` is that of the cumulative hazard if the coefficients were known. `weighted_means` (rows x columns)
    accumulates hazard x (the risk set's mean covariates - origin).
    """

    cumulative_hazard: Floats
    variance: Floats
    weighted_means: Floats

    def std_error(self, offset: ArrayLike, coef: Floats, covariance: Floats) -> Floats:
        """Tsiatis's (1981) error of the cumulative hazard of a customer with covariates origin + `offset`."""
        shift = np.asarray(offset, dtype=float)
        slope = self.cumulative_hazard[:, None] * shift - self.weighted_means
        with one_blas_thread():
            variance = self.variance + ((slope @ covariance) * slope).sum(axis=1)
        return np.exp(np.nansum(shift * coef)) * np.sqrt(np.maximum(variance, 0))


def baseline_hazard(model: CoxModel, origin: ArrayLike | None = None) -> Baseline:
    """The cumulative hazard at covariates `origin`, by default all 0, with steps that follow the tie method."""
    risk = model.outcome.risk_set
    hazard = _accumulate(model, model.likelihood.hazard, _log_unit(model, _offset(model, origin)))
    return Baseline(model.outcome.stratum_labels[risk.stratum], risk.time, risk.n_risk, risk.n_event, hazard)


def baseline_error(model: CoxModel, origin: ArrayLike | None = None, rows: Ints | None = None) -> BaselineError:
    """The parts of the error at the given rows of `baseline_hazard`. All rows, the default, can be as large as X."""
    likelihood, offset = model.likelihood, _offset(model, origin)
    chosen = slice(None) if rows is None else rows
    log_unit = _log_unit(model, offset)
    hazard = _accumulate(model, likelihood.hazard, log_unit)[chosen]
    means = np.empty((len(hazard), len(offset)), order="F")

    def fill(j: int) -> None:
        steps = likelihood.column_means(*model.covariates.filled(j))[1] - offset[j] * likelihood.hazard
        means[:, j] = _accumulate(model, steps, log_unit)[chosen]

    in_parallel(fill, range(len(offset)), rows=model.n)
    return BaselineError(hazard, _accumulate(model, likelihood.hazard_variance, 2 * log_unit)[chosen], means)


def _offset(model: CoxModel, origin: ArrayLike | None) -> Floats:
    return per_column("origin", origin, model.covariates.matrix) - model.covariates.centre


def _log_unit(model: CoxModel, offset: Floats) -> Floats:
    """For each event time, the log of the factor that turns the likelihood's hazard into the origin's."""
    log_scale = np.broadcast_to(model.likelihood.sums.log_scale, model.times.slots)
    return np.nansum(offset * model.coef) - log_scale[:-1]


def _accumulate(model: CoxModel, steps: Floats, log_unit: Floats) -> Floats:
    risk = model.outcome.risk_set
    at_exits = np.zeros(len(risk.time))
    # An origin absurdly far from the data has a hazard beyond the range of floats.
    with np.errstate(over="ignore", invalid="ignore"):
        at_exits[model.times.risk_slot] = steps[:-1] * np.exp(log_unit)
        return risk.strata.cumsum(at_exits)

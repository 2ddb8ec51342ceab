"""The Cox proportional hazards model."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.stats.core.distributions import Z_95, chi_square_tail, normal_p_value
from survpipe.stats.core.inputs import Outcome, as_labels, as_matrix, as_outcome
from survpipe.stats.core.threads import in_parallel, one_blas_thread, slices
from survpipe.stats.cox.covariates import Covariates, covariates_of, per_column, scores
from survpipe.stats.cox.event_times import EventTimes, Ties
from survpipe.stats.cox.information import Information
from survpipe.stats.cox.likelihood import Likelihood
from survpipe.stats.cox.newton import maximise

_PILOT_ROWS = 30_000
_PILOT_EVENTS_PER_COLUMN = 200
_MOST_PILOT_STRATA = 30  # a sample of small strata would leave their rows nobody to be compared with


class ChiSquareTest(NamedTuple):
    """Without degrees of freedom there is no test, and the statistic and p-value are NaN."""

    statistic: float
    df: int
    p_value: float

    @classmethod
    def of(cls, statistic: float, df: int) -> "ChiSquareTest":
        statistic = max(float(statistic), 0.0) if df else np.nan
        return cls(statistic, df, chi_square_tail(statistic, df))


@dataclass(frozen=True, eq=False)
class CoxModel:
    """Coefficients with their data: all that residuals, the baseline and the PH test need.

    `status` is "ok", "infinite" or "aliased" for each column. An aliased coefficient is NaN. An infinite one is the
    large value at which the search left it, so that scores and residuals are those of the limit.
    """

    names: tuple[str, ...]
    coef: Floats
    status: np.ndarray
    outcome: Outcome = field(repr=False)
    times: EventTimes = field(repr=False)
    covariates: Covariates = field(repr=False)

    @property
    def n(self) -> int:
        return len(self.outcome)

    @property
    def events(self) -> int:
        return self.times.events

    @cached_property
    def log_likelihood(self) -> float:
        return self.likelihood.value

    @cached_property
    def likelihood(self) -> Likelihood:
        with one_blas_thread():
            return Likelihood.at(self.times, self.covariates, np.nan_to_num(self.coef))

    @cached_property
    def model_covariance(self) -> Floats:
        """The inverse of the information, with zeros in the rows and columns of aliased coefficients."""
        with one_blas_thread():
            return _padded_inverse(self.likelihood.information, self.status != "aliased")

    def linear_predictor(self, origin: ArrayLike | None = None) -> Floats:
        """Each row's log hazard ratio against a customer whose covariates are `origin`, by default all 0."""
        return scores(self.covariates.matrix, self.coef, per_column("origin", origin, self.covariates.matrix))


@dataclass(frozen=True, eq=False)
class CoxFit(CoxModel):
    """A fitted model. `covariance` is the sandwich estimate if there are clusters, and else `model_covariance`.

    `tests` holds "likelihood_ratio", "wald" and "score". Errors, hazard ratios, 95% limits and p-values are NaN
    unless the column's status is "ok".
    """

    covariance: Floats = field(repr=False)
    log_likelihood_null: float
    tests: dict[str, ChiSquareTest]
    converged: bool

    @property
    def std_error(self) -> Floats:
        return np.sqrt(np.where(self.status == "ok", np.diag(self.covariance), np.nan))

    @property
    def hazard_ratio(self) -> Floats:
        return self._ratio_at(0)

    @property
    def lower(self) -> Floats:
        return self._ratio_at(-Z_95)

    @property
    def upper(self) -> Floats:
        return self._ratio_at(Z_95)

    @property
    def p_value(self) -> Floats:
        return normal_p_value(self.coef / np.where(self.std_error > 0, self.std_error, np.nan))

    def _ratio_at(self, errors: float) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(self.coef + errors * self.std_error)


@one_blas_thread()
def fit_cox(
    duration: ArrayLike,
    event: ArrayLike,
    X: Any,
    *,
    entry: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    ties: Ties = "efron",
    cluster: ArrayLike | None = None,
    start: ArrayLike | None = None,
) -> CoxFit:
    """Fit a Cox model by maximum partial likelihood, as R's `coxph` does.

    A float64 `X` in Fortran order is used in place, so leave it unchanged while the fit is in use; any other is copied
    once. `cluster` asks for Lin and Wei's (1989) sandwich errors. `start` holds coefficients to search from.
    Raises ValueError for bad input, and its subclass NotEstimable if there are no events.
    """
    outcome = as_outcome(duration, event, entry, strata, beside=[X, cluster])
    times, covariates, names = prepare(outcome, X, ties)
    clusters = None if cluster is None else as_labels("cluster", cluster, len(outcome))[1]
    null = Likelihood.at(times, covariates, np.zeros(covariates.columns))
    free = null.information.independent()
    guess = None
    if start is None and (pilot := _pilot(outcome, covariates, ties, free)):
        start, guess = pilot.coef, pilot.model_covariance * pilot.events / times.events
    best = maximise(null, free, np.nan_to_num(per_column("start", start, covariates.matrix)), guess)

    coef, df = best.coef, int(free.sum())
    covariance = model_covariance = _padded_inverse(best.likelihood.information, free)
    wald = ChiSquareTest.of(float(coef @ best.likelihood.information.matrix @ coef), df)
    if clusters is not None:
        covariance = _sandwich(best.likelihood, covariance, clusters)
        wald = _robust_wald(coef, covariance, free & ~best.infinite)
    tests = {
        "likelihood_ratio": ChiSquareTest.of(2 * (best.likelihood.value - null.value), df),
        "wald": wald,
        "score": ChiSquareTest.of(*null.information.quadratic_form(null.gradient)),
    }
    status = np.where(free, np.where(best.infinite, "infinite", "ok"), "aliased")
    coef = np.where(free, coef, np.nan)
    fit = CoxFit(names, coef, status, outcome, times, covariates, covariance, null.value, tests, best.converged)
    vars(fit).update(log_likelihood=best.likelihood.value, model_covariance=model_covariance)  # already known
    return fit


@one_blas_thread()
def cox_at(
    duration: ArrayLike,
    event: ArrayLike,
    X: Any,
    coef: ArrayLike,
    *,
    entry: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    ties: Ties = "efron",
    status: ArrayLike | None = None,
) -> CoxModel:
    """The model at given coefficients, stored or penalised, without fitting. By default a NaN one is "aliased"."""
    outcome = as_outcome(duration, event, entry, strata, beside=[X])
    times, covariates, names = prepare(outcome, X, ties)
    values = per_column("coef", coef, covariates.matrix)
    statuses = np.where(np.isnan(values), "aliased", "ok" if status is None else np.asarray(status, dtype=str))
    return CoxModel(names, values, statuses, outcome, times, covariates)


def prepare(outcome: Outcome, X: Any, ties: Ties) -> tuple[EventTimes, Covariates, tuple[str, ...]]:
    """What every likelihood of these rows shares, and the columns' names."""
    matrix, names = as_matrix(X, len(outcome))
    return EventTimes(outcome.risk_set, ties), covariates_of(matrix), names


def _pilot(outcome: Outcome, covariates: Covariates, ties: Ties, free: Bools) -> CoxFit | None:
    """A fit to a small part of many rows. To start from it spares about half the passes over all of them."""
    if len(outcome) < 10 * _PILOT_ROWS or len(outcome.stratum_labels) > _MOST_PILOT_STRATA:
        return None
    rows = np.arange(0, len(outcome), len(outcome) // _PILOT_ROWS | 1)
    some = outcome.take(rows)
    if some.event.sum() < _PILOT_EVENTS_PER_COLUMN * max(covariates.columns, 1):
        return None
    X = covariates.take(rows).matrix
    fit = fit_cox(some.duration, some.event, X, entry=some.entry, strata=some.strata, ties=ties)
    return fit if fit.converged and np.array_equal(fit.status == "ok", free) else None


def _padded_inverse(information: Information, free: Bools) -> Floats:
    inverse = np.zeros_like(information.matrix)
    inverse[np.ix_(free, free)] = information.of(free).inverse
    return inverse


def _sandwich(likelihood: Likelihood, covariance: Floats, clusters: Ints) -> Floats:
    totals = np.empty((len(covariance), clusters.max() + 1))

    def fill(j: int) -> None:
        totals[j] = np.bincount(clusters, likelihood.score_residuals(likelihood.covariates.column(j)))

    in_parallel(fill, range(len(covariance)), rows=len(clusters))
    for block in slices(slice(0, totals.shape[1]), 65_536):
        totals[:, block] = covariance @ totals[:, block]
    return totals @ totals.T


def _robust_wald(coef: Floats, covariance: Floats, finite: Bools) -> ChiSquareTest:
    """The sandwich gives an infinite coefficient a small error, which would make any model look significant."""
    return ChiSquareTest.of(*Information(covariance, np.diag(covariance)).of(finite).quadratic_form(coef[finite]))

"""Lasso, ridge and elastic-net Cox models with glmnet's objective (Simon, Friedman, Hastie and Tibshirani 2011)."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from survpipe.base.arrays import Floats, Ints
from survpipe.base.errors import NotEstimable
from survpipe.stats.core.inputs import Outcome, as_labels, as_outcome, dense
from survpipe.stats.core.threads import one_blas_thread
from survpipe.stats.cox.covariates import Covariates
from survpipe.stats.cox.elastic_net import ElasticNet
from survpipe.stats.cox.event_times import EventTimes, Ties
from survpipe.stats.cox.fit import CoxModel, prepare
from survpipe.stats.cox.likelihood import Likelihood

_PATH_LENGTH = 50
# The path and the folds only draw curves and rank strengths. The chosen strength is solved in full.
_PATH_TOLERANCE = 1e-2
_FINAL_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class PenalisedFit(CoxModel):
    """A penalised model: coefficients on the original scale, with exact zeros and no errors.

    `path` has a row of coefficients for each of the falling `strengths`, among which is `strength`. `cv_error` is the
    cross-validated deviance for each event, less that of the model without covariates, so lower is better and 0 is no
    gain. It and its standard error over folds are None without folds.
    """

    l1_ratio: float
    strength: float
    log_likelihood_null: float
    converged: bool
    strengths: Floats = field(repr=False)
    path: Floats = field(repr=False)
    cv_error: Floats | None = field(repr=False)
    cv_std_error: Floats | None = field(repr=False)


@one_blas_thread()
def fit_penalised_cox(
    duration: ArrayLike,
    event: ArrayLike,
    X: Any,
    *,
    l1_ratio: float = 1.0,
    strength: float | Literal["cv"] = "cv",
    folds: ArrayLike | None = None,
    entry: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    ties: Ties = "efron",
    path: bool = True,
) -> PenalisedFit:
    """Minimise -loglik/n + strength x (l1_ratio |b|_1 + (1 - l1_ratio)/2 |b|^2), on columns of unit variance.

    `folds` gives each row a fold label, the same for all rows of a customer; `strength="cv"` needs it, and takes the
    strength of least error. With a given strength, `path=False` fits that strength alone, which is quicker.
    """
    _check(l1_ratio, strength, folds)
    outcome = as_outcome(duration, event, entry, strata, beside=[X, folds])
    times, covariates, names = prepare(outcome, X, ties)
    solver = _Path(times, covariates, l1_ratio)
    strengths = _strengths(solver.largest_slope, l1_ratio, is_wide=covariates.columns >= times.events)
    if strength != "cv":
        strengths = np.union1d(strengths if path else [], [strength])[::-1]

    error = std_error = None
    if folds is not None:
        fold = as_labels("folds", folds, len(outcome))[1]
        error, std_error = _cross_validate(outcome, times, covariates, fold, strengths, l1_ratio, ties)
    chosen = float(strength) if error is None or strength != "cv" else float(strengths[error.argmin()])
    coefs = np.array(
        [solver.at(value, _FINAL_TOLERANCE if value == chosen else _PATH_TOLERANCE) for value in strengths]
    )
    return PenalisedFit(
        names=names,
        coef=coefs[strengths == chosen][0],
        status=np.full(len(names), "ok"),
        outcome=outcome,
        times=times,
        covariates=covariates,
        l1_ratio=l1_ratio,
        strength=chosen,
        log_likelihood_null=solver.net.log_likelihood_null,
        converged=solver.net.converged,
        strengths=strengths,
        path=coefs,
        cv_error=error,
        cv_std_error=std_error,
    )


class _Path:
    """Solutions at falling strengths.

    A ridge solution lies in the span of the rows, so with more columns than rows it is sought in that smaller space.
    """

    def __init__(self, times: EventTimes, covariates: Covariates, l1_ratio: float) -> None:
        self._l1_ratio = l1_ratio
        deviation = covariates.standard_deviation()
        per_unit = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)
        self.net = ElasticNet(times, covariates, per_unit)
        self.largest_slope = self.net.largest_slope
        self._last = self.largest_slope / max(l1_ratio, 1e-3)
        self._basis = None
        if l1_ratio == 0 and covariates.columns > covariates.rows:
            matrix = dense(covariates.matrix)
            scaled = (matrix - matrix.mean(axis=0)) * per_unit
            basis, rotated = np.linalg.qr(scaled.T)
            self.net = ElasticNet(times, Covariates(np.asfortranarray(rotated.T)), np.ones(covariates.rows))
            self._basis = basis * per_unit[:, None]

    def at(self, strength: float, tolerance: float) -> Floats:
        # A long jump would let far more columns in at once than the solution needs.
        while (between := self._last / 4) > strength:
            self._solve(between, _PATH_TOLERANCE)
        coef = self._solve(strength, tolerance)
        return coef if self._basis is None else self._basis @ coef

    def _solve(self, strength: float, tolerance: float) -> Floats:
        self._last = strength
        return self.net.solve(strength * self._l1_ratio, strength * (1 - self._l1_ratio), tolerance)


def _check(l1_ratio: float, strength: float | str, folds: ArrayLike | None) -> None:
    if not 0 <= l1_ratio <= 1:
        raise ValueError(f"l1_ratio must lie between 0 (ridge) and 1 (lasso), not {l1_ratio!r}.")
    if strength == "cv":
        if folds is None:
            raise ValueError("strength='cv' needs folds: a label for each row, the same for all rows of a customer.")
    elif isinstance(strength, str) or not 0 < strength < np.inf:
        raise ValueError(f"strength must be a positive number or 'cv', not {strength!r}. For no penalty, use fit_cox.")


def _strengths(largest_slope: float, l1_ratio: float, is_wide: bool) -> Floats:
    """From the least strength that leaves every coefficient at zero (for ridge, nearly) down to a negligible one."""
    slope = largest_slope if largest_slope > 1e-12 else 1.0
    return np.geomspace(slope / max(l1_ratio, 1e-3), slope * (0.03 if is_wide else 1e-4), _PATH_LENGTH)


def _cross_validate(
    outcome: Outcome,
    times: EventTimes,
    covariates: Covariates,
    fold: Ints,
    strengths: Floats,
    l1_ratio: float,
    ties: Ties,
) -> tuple[Floats, Floats]:
    """Verweij and van Houwelingen (1993): what a fold adds to the likelihood, at the fit to the other folds."""
    if len(np.unique(fold[outcome.event])) < 2:
        raise NotEstimable("Cross-validation needs events in at least two folds.")
    null = Likelihood.at(times, covariates, np.zeros(covariates.columns)).value
    sizes = np.bincount(fold)
    gains = np.empty((len(sizes), len(strengths)))
    for held_out, gain in enumerate(gains):
        rows = np.flatnonzero(fold != held_out)
        training = covariates.take(rows=rows)
        solver = _Path(EventTimes(outcome.take(rows).risk_set, ties), training, l1_ratio)
        for step, strength in enumerate(strengths):
            everyone = Likelihood.at(times, covariates, solver.at(strength, _PATH_TOLERANCE)).value - null
            gain[step] = everyone - (solver.net.log_likelihood - solver.net.log_likelihood_null)
    errors = -2 * gains / (times.events * sizes / len(outcome))[:, None]
    mean = np.average(errors, axis=0, weights=sizes)
    return mean, np.sqrt(np.average((errors - mean) ** 2, axis=0, weights=sizes) / (len(sizes) - 1))

"""Maximising the partial likelihood, and telling when it has no maximum."""

import math
from dataclasses import dataclass, replace

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.stats.core.threads import over_blocks
from survpipe.stats.cox.covariates import WIDE
from survpipe.stats.cox.information import Information
from survpipe.stats.cox.likelihood import Likelihood

_MAX_STEPS = 100
_MAX_HALVINGS = 40
_PATIENCE = 5
# In a typical row's score. Beyond it, a step may only double a coefficient.
_LONGEST_STEP = 4.0
# The search ends when no step would move a typical row's score by more than this.
_TOLERANCE = 1e-8
# What is left to gain, for each event, when a coefficient that runs away is left where it is.
_NEGLIGIBLE_GAIN = 1e-11
# Scores that fill more bands than this, some 5,000 on the log scale, can only be running away.
_MAX_BANDS = 16
# A level with this coefficient is as good as out of every risk set, unless other scores are extreme.
_FAR_AWAY = -30.0


@dataclass(frozen=True, eq=False)
class Maximum:
    """`coef` includes a last step too small to change `likelihood`, which was evaluated before it."""

    coef: Floats
    likelihood: Likelihood
    infinite: Bools
    converged: bool


@dataclass(frozen=True, eq=False)
class _Point:
    """The coefficients of the free columns, and the likelihood there. `held` has those of the others."""

    coef: Floats
    likelihood: Likelihood
    free: Bools
    held: Floats | float = 0.0

    @property
    def gradient(self) -> Floats:
        return self.likelihood.gradient[self.free]

    @property
    def information(self) -> Information:
        return self.likelihood.information.of(self.free)

    @property
    def spread(self) -> Floats:
        return self.likelihood.covariates.spread[self.free]

    def is_tiny(self, step: Floats) -> bool:
        return bool((np.abs(step) * self.spread < _TOLERANCE).all())

    def is_tiny_for_every_row(self, step: Floats) -> bool:
        """A step that no typical row feels may still matter to an outlier, and through it to the information."""
        if not self.is_tiny(step):
            return False
        covariates, full = self.likelihood.covariates, self.padded(step)
        largest = over_blocks(lambda block: np.abs(covariates.times(full, block)).max(), covariates.rows)
        return bool(max(largest) < 100 * _TOLERANCE)

    def padded(self, values: np.ndarray) -> np.ndarray:
        full = np.zeros(len(self.free), dtype=values.dtype)
        full[self.free] = values
        return full

    def moved_at_most(self, step: Floats, tries: int) -> "_Point | None":
        """Halves the step until it gains.

        A rare level with an early churn asks for a step of hundreds, whose harm the other columns' gain would hide.
        """
        most = np.maximum(_LONGEST_STEP / self.spread, np.abs(self.coef))
        if (short := step.clip(-most, most)) @ self.gradient > 0:
            step = short
        return next(filter(None, (self.moved(step / 2**halvings) for halvings in range(tries))), None)

    def moved(self, step: Floats) -> "_Point | None":
        """The point one step on, unless the likelihood falls by more than rounding or the scores are out of range."""
        times, covariates = self.likelihood.times, self.likelihood.covariates
        coef = self.coef + step
        try:
            likelihood = Likelihood(times, covariates, self.padded(coef) + self.held, most_bands=4 * _MAX_BANDS)
        except OverflowError:
            return None
        floor = self.likelihood.value - 1e-12 * (abs(self.likelihood.value) + times.events)
        return replace(self, coef=coef, likelihood=likelihood) if likelihood.value >= floor else None


def maximise(null: Likelihood, free: Bools, start: Floats, guess: Floats | None = None) -> Maximum:
    """Maximise over the `free` columns, from `start` if that is better than the null model.

    `guess` is at the covariance of all columns near `start`.
    """
    if null.covariates.columns > WIDE and (eventless := free & _eventless_indicators(null)).any():
        # These have no maximum, and to walk them away would take an information matrix for each step.
        best = _search(null, free & ~eventless, start, guess, held=np.where(eventless, _FAR_AWAY, 0.0))
        is_far_enough = -best.likelihood.gradient[eventless].sum() < _NEGLIGIBLE_GAIN * null.times.events
        if best.converged and is_far_enough and not best.infinite.any():
            return replace(best, infinite=eventless)
    return _search(null, free, start, guess)


def _eventless_indicators(null: Likelihood) -> Bools:
    def is_one(cells: Floats, rows: Ints | None) -> bool:
        is_event = null.times.event if rows is None else null.times.event[rows]
        return not cells[is_event].any() and bool(((cells == 0) | (cells == 1)).all())

    return np.array([is_one(*null.covariates.filled(j)) for j in range(null.covariates.columns)])


def _search(null: Likelihood, free: Bools, start: Floats, guess: Floats | None, held: Floats | float = 0.0) -> Maximum:
    inverse = null_covariance = null.information.of(free).inverse
    likelihood = Likelihood.at(null.times, null.covariates, np.asarray(held)) if np.any(held) else null
    point = _Point(np.zeros(free.sum()), likelihood, free, held)
    if start.any() and (started := point.moved(start[free])):
        point, inverse = started, inverse if guess is None else guess[np.ix_(free, free)]
    point, step, converged = _newton(_approach(point, inverse)[0])
    infinite = _runs_away(point, step, null_covariance, converged)
    coef = point.coef + step if converged and not infinite.any() else point.coef
    return Maximum(point.padded(coef) + held, point.likelihood, point.padded(infinite), converged)


def maximise_nearby(likelihood: Likelihood, free: Bools, coef: Floats, guess: Floats) -> tuple[Floats, Likelihood]:
    """The maximum near the likelihood's `coef`. A good `guess` at its covariance spares every information matrix."""
    held = np.where(free, 0.0, coef)
    point, step = _approach(_Point(coef[free], likelihood, free, held), guess)
    if not point.is_tiny(step):
        point = _newton(point)[0]
    return point.padded(point.coef) + held, point.likelihood


def _approach(point: _Point, inverse: Floats) -> tuple[_Point, Floats]:
    """BFGS steps for as long as they close in fast: the last point, and the step that would come next.

    They need no information matrix, which is most of a pass's cost. With many columns it is that of dozens of steps.
    """
    patience = _PATIENCE if point.likelihood.covariates.columns > WIDE else 1
    gains = [np.inf] * patience
    for _ in range(_MAX_STEPS):
        step = inverse @ point.gradient
        gains.append(float(step @ point.gradient))
        if point.is_tiny(2 * step) or gains[-1] > gains[-1 - patience] / 3:
            break
        if (moved := point.moved_at_most(step, tries=patience)) is None:
            break
        taken, change = moved.coef - point.coef, point.gradient - moved.gradient
        if (curvature := float(taken @ change)) <= 0:
            break
        point, inverse = moved, _updated(inverse, taken, change, curvature)
    return point, step


def _updated(inverse: Floats, step: Floats, change: Floats, curvature: float) -> Floats:
    """The BFGS update. Multiplied out, it takes time in proportion to the square of the columns, not their cube."""
    if len(step) <= WIDE:
        projection = np.eye(len(step)) - np.outer(step, change) / curvature
        return projection @ inverse @ projection.T + np.outer(step, step) / curvature
    pulled = inverse @ change / curvature
    other = step * (1 + change @ pulled) / (2 * curvature) - pulled
    return inverse + np.column_stack([step, other]) @ np.array([other, step])


def _newton(point: _Point) -> tuple[_Point, Floats, bool]:
    """Newton-Raphson with step halving: the last point, the step that would come next, and whether it converged.

    Near a maximum the gain left shrinks quadratically. If there is none, it shrinks by a factor e at each step.
    """
    negligible = _NEGLIGIBLE_GAIN * point.likelihood.times.events
    last_gain, last_step = np.inf, np.zeros(len(point.coef))
    for _ in range(_MAX_STEPS):
        step = point.information.inverse @ point.gradient
        gain = float(step @ point.gradient)
        if gain < negligible and (
            point.is_tiny_for_every_row(step) or (last_gain / 20 < gain and last_gain < negligible)
        ):
            return point, step, True
        if point.likelihood.sums.bands > _MAX_BANDS:
            break
        repeats = np.abs((step - last_step) * point.spread).max() < 0.02 * np.abs(step * point.spread).max()
        if repeats and gain > 20 * negligible and (moved := point.moved(step * min(math.log(gain / negligible), 8))):
            point, last_gain, last_step = moved, np.inf, np.zeros(len(step))
            continue
        if (moved := point.moved_at_most(step, tries=_MAX_HALVINGS)) is None:
            return point, step, bool(gain < negligible)
        point, last_gain, last_step = moved, gain, step
    return point, step, False


def _runs_away(point: _Point, step: Floats, null_covariance: Floats, converged: bool) -> Bools:
    """Columns that would still move though nothing is left to gain, or whose information has drained away."""
    movement = np.abs(step) * point.spread
    moving = movement > 0.01 * (1 if converged else max(1, movement.max(initial=0)))
    variance = np.diag(point.information.inverse)
    drained = (variance > 1e4 * np.diag(null_covariance)) & (variance * point.spread**2 > 1e4)
    return moving | drained

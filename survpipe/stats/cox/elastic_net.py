"""The elastic-net Cox fit at one strength after another, each starting from the last.

Proximal Newton steps (Lee, Sun and Saunders 2014) on standardised columns. Only the gradient has to be exact, so the
curvature is kept from step to step and from strength to strength, and renewed when progress slows.
"""

import numpy as np

from survpipe.base.arrays import Bools, Floats
from survpipe.stats.cox.covariates import Covariates
from survpipe.stats.cox.event_times import EventTimes
from survpipe.stats.cox.likelihood import Likelihood

_MAX_STEPS = 200
_MAX_HALVINGS = 40
# With no more columns than this, the curvature of all of them costs less than choosing among them.
_FEW_COLUMNS = 60
# Keeps the curvature invertible when columns repeat each other. It changes the steps, not where they end.
_DAMPING = 1e-9


class ElasticNet:
    """Minimises -loglik/n + l1 |b|_1 + l2/2 |b|^2 over the coefficients b of the columns times `per_unit`."""

    def __init__(self, times: EventTimes, covariates: Covariates, per_unit: Floats) -> None:
        self._times, self._covariates, self._per_unit = times, covariates, per_unit
        self._coef: Floats = np.zeros(covariates.columns)
        self._accept(self._coef, Likelihood.at(times, covariates, self._coef))
        self.log_likelihood_null = self._likelihood.value
        self.largest_slope = float(np.abs(self._slope).max(initial=0))
        self._working: Bools = np.zeros(covariates.columns, dtype=bool)
        self._curvature: Floats = np.zeros((0, 0))
        self.converged = True

    @property
    def log_likelihood(self) -> float:
        return self._likelihood.value

    def solve(self, l1: float, l2: float, tolerance: float) -> Floats:
        """The coefficients on the original scale, once no slope is out of balance by `tolerance` x the strength."""
        last_imbalance = np.inf
        for _ in range(_MAX_STEPS):
            imbalance = self._imbalance(l1, l2)
            if imbalance <= max(tolerance * min(l1 + l2, self.largest_slope), 1e-13):
                break
            needed = (self._coef != 0) | (np.abs(self._slope) > l1)
            is_renewed = imbalance > last_imbalance / 2 or (needed & ~self._working).any()
            if is_renewed:
                self._renew_curvature(needed | (np.abs(self._slope) > 0.8 * l1))
            if not self._step(l1, l2) and is_renewed:
                self.converged &= imbalance < 1e-7
                break
            last_imbalance = imbalance
        else:
            self.converged = False
        return self._coef * self._per_unit

    def _accept(self, coef: Floats, likelihood: Likelihood) -> None:
        self._coef, self._likelihood = coef, likelihood
        self._slope = -likelihood.gradient * self._per_unit / self._covariates.rows

    def _imbalance(self, l1: float, l2: float) -> float:
        """The largest breach of the Karush-Kuhn-Tucker conditions."""
        slope = np.abs(self._slope + l2 * self._coef + l1 * np.sign(self._coef))
        return float(np.where(self._coef == 0, slope - l1, slope).max(initial=0))

    def _renew_curvature(self, working: Bools) -> None:
        if len(working) <= _FEW_COLUMNS or working.all():
            working, likelihood = np.ones_like(working), self._likelihood
        else:
            chosen = self._covariates.take(columns=working)
            likelihood = Likelihood.at(self._times, chosen, (self._coef * self._per_unit)[working])
        per_unit = self._per_unit[working]
        self._curvature = likelihood.information.matrix * np.outer(per_unit, per_unit / self._covariates.rows)
        self._working = working

    def _step(self, l1: float, l2: float) -> bool:
        """Move towards the minimum of the quadratic model, by as much as lowers the objective."""
        working, rows = self._working, self._covariates.rows

        def objective(coef: Floats, likelihood: Likelihood) -> float:
            return -likelihood.value / rows + l1 * np.abs(coef).sum() + l2 / 2 * np.square(coef).sum()

        start, slope = self._coef[working], self._slope[working]
        curvature = self._curvature + (l2 + _DAMPING) * np.eye(len(start))
        target = self._coef.copy()
        target[working] = _minimise_quadratic(curvature, slope + l2 * start, start, l1)
        ceiling = objective(self._coef, self._likelihood) * (1 + 1e-13) + 1e-14  # allows for rounding
        for _ in range(_MAX_HALVINGS):
            likelihood = Likelihood.at(self._times, self._covariates, target * self._per_unit)
            if objective(target, likelihood) <= ceiling:
                self._accept(target, likelihood)
                self._learn_curvature(target[working] - start, self._slope[working] - slope)
                return True
            target = (target + self._coef) / 2
        return False

    def _learn_curvature(self, step: Floats, change: Floats) -> None:
        """The BFGS update, unless the step is so small that it would learn rounding noise."""
        predicted = self._curvature @ step
        if min(step @ change, step @ predicted) > 1e-18:
            self._curvature += np.outer(change, change / (step @ change))
            self._curvature -= np.outer(predicted, predicted / (step @ predicted))


def _minimise_quadratic(curvature: Floats, slope: Floats, start: Floats, l1: float) -> Floats:
    """Minimise slope'd + d' curvature d / 2 + l1 |start + d|_1 by an active-set method, and return start + d.

    With the signs fixed the problem is a linear system. A coefficient that would change sign stops at exactly zero
    and leaves the set; one whose slope exceeds l1 joins it.
    """
    if l1 == 0:
        return start - np.linalg.solve(curvature, slope)
    coef, is_settled = start.copy(), False
    for _ in range(10 * len(start) + 10):
        here = slope + curvature @ (coef - start)
        joining = (coef == 0) & (np.abs(here) > l1 * (1 + 1e-12))
        if is_settled and not joining.any():
            break
        sign = np.where(joining, -np.sign(here), np.sign(coef))
        while True:
            active = np.flatnonzero(sign)
            move = -np.linalg.solve(curvature[np.ix_(active, active)], here[active] + l1 * sign[active])
            if not (backwards := joining[active] & (move * sign[active] < 0)).any():
                break
            sign[active[backwards]] = 0
        crosses = (coef[active] + move) * sign[active] < 0
        reach = np.divide(-coef[active], move, out=np.ones(len(active)), where=crosses)
        length = reach.min(initial=1)
        coef[active] = np.where(crosses & (reach == length), 0, coef[active] + length * move)
        if is_settled and not joining[active].any():
            break
        is_settled = not crosses.any()
    return coef

"""When in a period of tenure its churn falls: all on the day of the bill, evenly, or anything between."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.forecast.flexible.pieces import SLACK, Pieces
from survpipe.forecast.flexible.regression import Outcomes

CELLS = 15
_PRIOR_CHURNERS = 5.0


@dataclass(frozen=True, eq=False)
class Phases:
    """`before` has a row for each stage of a contract: the share of a bin's hazard before each of CELLS + 1 phases.

    What its last column leaves falls on the bin's very end.
    """

    before: Floats

    @classmethod
    def learn(cls, pieces: Pieces, stage: Ints, renews: Bools) -> Self:
        """A stage with few churners leans on the others or, if it `renews`, on the day of the bill."""
        stages = len(renews)
        phase = pieces.closes[pieces.event]
        cell = np.where(phase > 1 - SLACK, CELLS, np.minimum(phase * CELLS, CELLS - 1).astype(np.intp))
        tally = np.bincount(stage[pieces.event] * (CELLS + 1) + cell, minlength=stages * (CELLS + 1))
        counts = tally.reshape(stages, -1).astype(float)
        overall = _evened(counts.sum(axis=0)) + np.r_[np.full(CELLS, 0.1 / CELLS), 0]
        prior = np.where(renews[:, None], np.arange(CELLS + 1) == CELLS, overall / overall.sum())
        shares = np.array([_evened(row) for row in counts]) + _PRIOR_CHURNERS * prior
        shares /= shares.sum(axis=1, keepdims=True)
        return cls(np.pad(np.cumsum(shares[:, :-1], axis=1), ((0, 0), (1, 0))))

    def evened(self) -> Self:
        return type(self)(np.tile(np.linspace(0, 1, CELLS + 1), (len(self.before), 1)))

    def passed(self, stage: Ints, phase: Floats) -> Floats:
        """The share of the bin's hazard up to and including this phase."""
        cell, within = _located(stage, phase)
        return np.where(phase > 1 - SLACK, 1.0, self.before.ravel()[cell] + within * self._rise[cell])

    def area(self, stage: Ints, phase: Floats) -> Floats:
        """The integral of `passed`."""
        cell, within = _located(stage, phase)
        return self._area[cell] + within * (self.before.ravel()[cell] + within * self._rise[cell] / 2) / CELLS

    def outcomes(self, pieces: Pieces, stage: Ints, weight: Floats) -> Outcomes:
        exposure = self.passed(stage, pieces.closes) - self.passed(stage, pieces.opens)
        at_once = np.where(pieces.event & (pieces.closes > 1 - SLACK), 1 - self.before[stage, -1], 0.0)
        return Outcomes(pieces.event, exposure, at_once, weight[pieces.row])

    @cached_property
    def _rise(self) -> Floats:
        return np.diff(self.before, axis=1, append=self.before[:, -1:]).ravel()

    @cached_property
    def _area(self) -> Floats:
        strips = (self.before[:, 1:] + self.before[:, :-1]) / 2 / CELLS
        return np.pad(np.cumsum(strips, axis=1), ((0, 0), (1, 0))).ravel()


def _located(stage: Ints, phase: Floats) -> tuple[Ints, Floats]:
    place = phase * CELLS
    cell = place.astype(np.intp)
    return stage * (CELLS + 1) + cell, place - cell


def _evened(counts: Floats) -> Floats:
    """The cells inside the bin move towards their mean by as much as their differences could be chance."""
    inside, mean = counts[:-1], counts[:-1].mean()
    scatter = ((inside - mean) ** 2).sum()
    trust = max(1 - 1.5 * CELLS * mean / scatter, 0) if scatter else 0.0
    return np.r_[mean + trust * (inside - mean), counts[-1]]

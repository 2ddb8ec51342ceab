"""Survival from each customer's tenure onwards, on a bounded grid of tenures that all customers share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from survpipe.base.arrays import Floats, Ints
from survpipe.forecast.cox.extended import ExtendedModel
from survpipe.forecast.cox.rates import risk_of
from survpipe.forecast.cox.steps import ORIGIN
from survpipe.forecast.interface import worth_of
from survpipe.model.fitted import Scores
from survpipe.stats.core.threads import in_parallel, slices

_MOST_EXACT_TIMES = 128
_QUANTILES = 32
_EVEN_CELLS = 16
_MOST_TABLE_CELLS = 4_000_000
_BLOCK_ROWS = 1024  # so that a block's arrays stay in the processor's cache
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells (edge, next edge], with the cumulative baseline hazard and its integral by stratum and edge."""

    extended: ExtendedModel
    edges: Floats
    hazard: Floats
    area: Floats

    @classmethod
    def of(cls, extended: ExtendedModel, reach: float) -> Self:
        """`reach` is the latest tenure that will be asked about."""
        follow_up, steps = extended.model.follow_up, extended.steps
        end, room = float(follow_up.max()), max(_MOST_TABLE_CELLS // len(follow_up), 4)
        churns = np.sort(np.repeat(steps.time, steps.events))
        inner = np.unique(np.r_[churns, follow_up])
        if len(inner) > min(_MOST_EXACT_TIMES, room):
            places = np.linspace(0, len(churns) - 1, min(_QUANTILES, room)).astype(np.intp)
            inner = np.r_[churns[places], np.linspace(0, end, min(_EVEN_CELLS, room) + 1)]
        beyond = np.linspace(end, max(reach, end), min(_EVEN_CELLS // 2, room) + 1)
        edges = np.unique(np.r_[ORIGIN, extended.model.design.period_starts, inner, beyond])
        return cls(extended, edges, *extended.cumulative(np.arange(len(follow_up))[:, None], edges))

    @cached_property
    def period(self) -> Ints:
        """The design's period in which each cell lies."""
        return np.searchsorted(self.extended.model.design.period_starts[1:], self.edges[:-1], side="right")

    def paths(self, scores: Scores, tenure: Floats, horizon: float) -> "Paths":
        """For customers who can be scored."""
        stop, stratum = tenure + horizon, scores.stratum
        first = max(int(np.searchsorted(self.edges, tenure.min(initial=self.edges[-1]))) - 1, 0)
        last = min(int(np.searchsorted(self.edges, stop.max(initial=0), side="right")), len(self.edges) - 1)
        edges, cells = slice(first, last + 1), slice(first, last)
        before, after = (self.extended.cumulative(stratum, time) for time in (tenure, stop))
        # Times, hazards and areas never fall, so clipping them confines each customer to their own stretch.
        time = np.clip(self.edges[edges, None], tenure, stop)
        hazard = np.clip(self.hazard[:, edges].T.take(stratum, axis=1), before[0], after[0])
        area = np.clip(self.area[:, edges].T.take(stratum, axis=1), before[1], np.maximum(before[1], after[1]))
        length, rise = np.diff(time, axis=0), np.diff(hazard, axis=0)
        most = length * rise
        earliness = np.clip(np.diff(area, axis=0) - length * hazard[:-1], 0, most) / (most + _TINY)
        risk = risk_of(scores.linear_predictor).T[self.period[cells]]
        return Paths(cells, time[:-1] - tenure, length, risk, risk * rise, earliness)

    def remaining(self, scores: Scores, tenure: Floats, horizon: float, discount: float) -> Floats:
        """Three rows: the expected time within the horizon, the same discounted, and the variance of the latter."""
        moments, order = np.empty((3, len(tenure))), np.argsort(tenure, kind="stable")

        def fill(block: slice) -> None:
            rows = order[block]
            part = Scores(scores.linear_predictor[rows], scores.stratum[rows], {})
            moments[:, rows] = self.paths(part, tenure[rows], horizon).moments(discount)

        in_parallel(fill, slices(slice(0, len(tenure)), _BLOCK_ROWS), rows=len(tenure))
        return moments


@dataclass(frozen=True, eq=False)
class Paths:
    """Arrays with a row for each of the grid's `cells` and a column for each customer.

    Within a cell the hazard is taken as constant but for a step at one end, sized so that the cumulative hazard has
    its true mean. That is exact for steps at the edges, and past follow-up.
    """

    cells: slice
    start: Floats  # counted from the customer's tenure
    length: Floats
    risk: Floats
    hazard: Floats
    earliness: Floats  # the mean share of the cell's hazard that has passed: 0 for a step at its end, 1/2 if even

    def time_in_cells(self, discount: float = 0.0) -> Floats:
        """The expected time in each cell, discounted at a continuous rate."""
        passed, even = self._shape
        if discount:
            passed, even = passed + discount * self.start, even + discount * self.length
        return self.length * np.exp(-passed) * (np.expm1(-even) / -even)

    def moments(self, discount: float) -> tuple[Floats, Floats, Floats]:
        plain = self.time_in_cells()
        discounted = self.time_in_cells(discount) if discount else plain
        middle = self.start + self.length / 2
        earned = worth_of(middle, discount)
        mean = discounted.sum(axis=0)
        return plain.sum(axis=0), mean, np.maximum(2 * (earned * discounted).sum(axis=0) - mean**2, 0)

    @cached_property
    def _shape(self) -> tuple[Floats, Floats]:
        """The hazard that has passed once each cell opens, and the part that is spread evenly over it."""
        lean = 2 * self.earliness - 1
        passed = np.maximum(lean, 0) * self.hazard
        passed[1:] += np.cumsum(self.hazard[:-1], axis=0)
        return passed, (1 - np.abs(lean)) * self.hazard + _TINY

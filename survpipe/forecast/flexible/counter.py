"""Plain counts by bin of tenure, from which terms and shapes are chosen before anything is fitted."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from survpipe.base.arrays import Floats, Ints
from survpipe.data.customers import Customers
from survpipe.forecast.flexible.phases import Phases
from survpipe.forecast.flexible.pieces import Period, Pieces
from survpipe.forecast.flexible.regression import Outcomes
from survpipe.forecast.flexible.terms import EVERYONE, Tally


@dataclass(frozen=True, eq=False)
class Counter:
    pieces: Pieces
    bins: int
    weight: Floats  # by row, as are the next two
    last_bin: Ints
    stays: Floats | None  # None with dates, where a pile of stayers is only a large cohort

    @classmethod
    def of(cls, customers: Customers, period: Period, pieces: Pieces, weight: Floats) -> Self:
        bins = int(pieces.bin.max(initial=1)) + 1
        last_bin = np.ceil(period.count(customers, customers.duration)).astype(np.intp).clip(0, bins - 1)
        stays = weight * (customers.is_latest() & ~customers.event) if customers.start_date is None else None
        return cls(pieces, bins, weight, last_bin, stays)

    @cached_property
    def outcomes(self) -> Outcomes:
        plain = np.zeros_like(self.pieces.bin)
        return Phases.learn(self.pieces, plain, np.array([False])).outcomes(self.pieces, plain, self.weight)

    def tally(self, source: int = EVERYONE, kind: Ints | None = None, kinds: int = 1) -> Tally:
        kind = np.zeros_like(self.last_bin) if kind is None else kind
        cell, outcomes, size = kind[self.pieces.row] * self.bins + self.pieces.bin, self.outcomes, kinds * self.bins
        sums = [np.bincount(cell, outcomes.weight * each, size) for each in (outcomes.event, outcomes.exposure)]
        if self.stays is not None:
            sums.append(np.bincount(kind * self.bins + self.last_bin, self.stays, size))
        return Tally(source, *(each.reshape(kinds, self.bins).astype(float) for each in sums))

    def without_a_lone_heap(self) -> Self:
        """One heap is a tenure that was filled in or capped, so nobody left then. Several are rounding of true ones."""
        heaps = self.tally().heaps(0)
        if self.stays is None or len(heaps) != 1:
            return self
        pieces = self.pieces.take(self.pieces.bin != heaps[0])
        return replace(self, pieces=pieces, stays=self.stays * (self.last_bin != heaps[0]))

"""Sums between rows and the consecutive time slots in which each row is at risk."""

from functools import cached_property

import numpy as np

from survpipe.base.arrays import Floats, Ints
from survpipe.stats.core.stretches import Stretches


class Spans:
    """Row i covers the slots first[i] to last[i] of one stratum; from the stratum's start if `first` is None.

    Late entry is quickest handled by adding a row to a running sum and later subtracting it, but that loses the small
    terms beside a huge one. So `per_slot` and `per_row` only add: each span is cut where the highest bit of its slot
    numbers changes, into the end of one aligned block and the start of the next (a disjoint sparse table).
    """

    def __init__(self, first: Ints | None, last: Ints, strata: Stretches) -> None:
        self.first = first
        self.last = last
        self.strata = strata
        self.slots = strata.size

    def take(self, rows: Ints) -> "Spans":
        """The spans of some rows, over the same slots."""
        return Spans(None if self.first is None else self.first[rows], self.last[rows], self.strata)

    def per_slot(self, weights: Floats | None = None) -> Floats:
        """For each slot, the total weight of the rows that cover it; their number if no weights are given."""
        if self.before is not None and weights is not None:
            return self._per_slot_by_blocks(weights)
        change = totals_by(self.last, weights, self.slots)
        if self.before is not None:
            change[:-1] -= totals_by(self.before, None, self.slots)[:-1]
        return self.strata.cumsum(change, reverse=True)

    def per_row(self, values: Floats) -> Floats:
        """For each row, the total of `values` over the slots that it covers."""
        return self.strata.cumsum(values).take(self.last) if self.first is None else self._per_row_by_blocks(values)

    @cached_property
    def before(self) -> Ints | None:
        """The slot before each span. One that opens its stratum gets the very last slot, which precedes nothing."""
        if self.first is None:
            return None
        previous = np.arange(-1, self.slots - 1)
        previous[self.strata.starts] = self.slots - 1
        return previous.take(self.first)

    @cached_property
    def _levels(self) -> list[tuple[int, Ints, Ints, Ints]]:
        """Block width, rows, first slots and last slots for each level of the table. Width 0 is a single slot."""
        assert self.first is not None
        level = np.frexp(self.first ^ self.last)[1].astype(np.uint8)
        groups = np.split(np.argsort(level, kind="stable"), np.cumsum(np.bincount(level))[:-1])
        return [(2**k // 2, rows, self.first[rows], self.last[rows]) for k, rows in enumerate(groups) if len(rows)]

    def _per_slot_by_blocks(self, weights: Floats) -> Floats:
        totals = np.zeros(self.slots)
        for width, rows, first, last in self._levels:
            chosen = weights[rows]
            totals += _block_cumsum(totals_by(last, chosen, self.slots), max(width, 1), step=-1)
            if width:
                totals += _block_cumsum(totals_by(first, chosen, self.slots), width, step=1)
        return totals

    def _per_row_by_blocks(self, values: Floats) -> Floats:
        totals = np.empty(len(self.last))
        for width, rows, first, last in self._levels:
            up_to_last = _block_cumsum(values, max(width, 1), step=1)[last]
            totals[rows] = up_to_last + _block_cumsum(values, width, step=-1)[first] if width else up_to_last
        return totals


def totals_by(group: Ints, weights: Floats | None, groups: int) -> Floats:
    """The total weight in each group."""
    return np.bincount(group, weights, groups).astype(float, copy=False)


def _block_cumsum(values: Floats, width: int, step: int) -> Floats:
    if width == 1:
        return values
    blocks = np.append(values, np.zeros(-len(values) % width)).reshape(-1, width)[:, ::step]
    return blocks.cumsum(axis=1)[:, ::step].ravel()[: len(values)]

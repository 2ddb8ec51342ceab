"""The one risk set behind every estimator: a row is at risk at t when entry < t <= duration."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.units import tolerance_among
from survpipe.stats.core.sorting import stable_order
from survpipe.stats.core.spans import Spans, totals_by
from survpipe.stats.core.stretches import Stretches


@dataclass(frozen=True, eq=False)
class RiskSet:
    """One slot for each distinct (stratum, exit time), in ascending order.

    `time`, `stratum`, `n_exit`, `n_event` and `n_risk` have an item for each slot. `event`, `slot` and all weights
    have one for each row, in the caller's order.
    """

    time: Floats
    stratum: np.ndarray
    event: Bools
    spans: Spans

    @classmethod
    def build(
        cls, duration: ArrayLike, event: ArrayLike, entry: ArrayLike | None = None, strata: ArrayLike | None = None
    ) -> "RiskSet":
        """Index valid rows (see `inputs`). `entry` may hold -inf; `strata` holds sortable labels, by default 0.

        Times that differ only by rounding noise count as the smallest of them.
        """
        times, slot, first = _index_times(np.asarray(duration, dtype=float), entry)
        if strata is None:
            stratum = np.zeros(len(times), dtype=np.intp)
            stretches = Stretches.of(stratum)
        else:
            labels, code = distinct(np.asarray(strata))
            offset = code * len(times)
            keys, slot = distinct(offset + slot)
            first = None if first is None else _count_below(keys, offset + first)
            slot_code, time_code = np.divmod(keys, max(len(times), 1))
            times, stratum, stretches = times[time_code], labels[slot_code], Stretches.of(slot_code)
        return cls(times, stratum, np.asarray(event, dtype=bool), Spans(first, slot, stretches))

    @property
    def slot(self) -> Ints:
        """The slot at which each row leaves."""
        return self.spans.last

    @property
    def strata(self) -> Stretches:
        """The slots of each stratum; `strata.cumsum(values)` is a running sum within strata."""
        return self.spans.strata

    @cached_property
    def n_exit(self) -> Ints:
        return np.bincount(self.slot, minlength=len(self.time))

    @cached_property
    def n_event(self) -> Ints:
        return np.bincount(self.slot.compress(self.event), minlength=len(self.time))

    @cached_property
    def n_risk(self) -> Ints:
        return self.spans.per_slot().astype(np.int64)

    def at_risk_sum(self, weights: ArrayLike) -> Floats:
        """For each slot, the total weight of the rows at risk. It only adds, so a huge weight harms no other slot."""
        return self.spans.per_slot(np.asarray(weights, dtype=float))

    def event_sum(self, weights: ArrayLike) -> Floats:
        """For each slot, the total weight of the rows that have their event there."""
        return totals_by(self.slot, np.where(self.event, weights, 0.0), len(self.time))


def distinct(values: np.ndarray) -> tuple[np.ndarray, Ints]:
    """The sorted distinct values, and the place of each value among them. Whole numbers need no sort."""
    if (whole := _small_whole_numbers(values)) is None:
        return _distinct_by_sorting(values)
    low, offsets = whole
    present = np.bincount(offsets) > 0
    places = offsets if present.all() else (np.cumsum(present) - 1).take(offsets)
    return (np.flatnonzero(present) + low).astype(values.dtype), places


def _distinct_by_sorting(values: np.ndarray) -> tuple[np.ndarray, Ints]:
    if values.dtype.kind not in "if" or not len(values) or np.isnan(values).any():
        return np.unique(values, return_inverse=True)
    order, ascending = stable_order(values)
    is_new = np.append(True, ascending[1:] != ascending[:-1])
    places = np.empty(len(values), dtype=np.intp)
    places[order] = np.cumsum(is_new) - 1
    return ascending.compress(is_new), places


def _small_whole_numbers(values: np.ndarray) -> tuple[int, Ints] | None:
    """The least value and each value's excess over it, if they are whole numbers in a range worth tabulating."""
    if values.dtype.kind not in "biuf" or not len(values):
        return None
    low, high = float(values.min()), float(values.max())
    if not (high - low <= 4 * len(values) + 4096 and abs(low) < 2**52 and low.is_integer() and high.is_integer()):
        return None
    offsets = values.astype(np.intp)
    if values.dtype.kind == "f" and not np.array_equal(offsets, values):
        return None
    offsets -= int(low)
    return int(low), offsets


def _index_times(duration: Floats, entry: ArrayLike | None) -> tuple[Floats, Ints, Ints | None]:
    """The distinct exit times, each row's place among them, and its first place at risk if anyone enters late."""
    exits, slot = distinct(duration)
    entries, entry_place = np.zeros(0), None
    if entry is not None and (late := np.isfinite(entry)).any():
        entries, entry_place = distinct(np.asarray(entry, dtype=float).compress(late))
    every = np.union1d(exits, entries) if len(entries) else exits
    gaps = np.diff(every)
    if len(gaps) and (near := gaps <= tolerance_among(every)).any():
        opens = np.append(True, ~near)
        merged = every.compress(opens).take(np.cumsum(opens) - 1)
        if len(entries):
            exits, entries = merged[np.searchsorted(every, exits)], merged[np.searchsorted(every, entries)]
        else:
            exits = merged
        is_new = np.append(True, exits[1:] > exits[:-1])
        exits, slot = exits[is_new], (np.cumsum(is_new) - 1).take(slot)
    if entry_place is None or entries[-1] < exits[0]:
        return exits, slot, None
    first = np.zeros(len(slot), dtype=np.intp)
    first[late] = np.searchsorted(exits, entries, side="right").take(entry_place)
    return exits, slot, np.minimum(first, slot)  # a row whose ends were merged is still at risk when it leaves


def _count_below(ascending: Ints, values: Ints) -> Ints:
    """How many of `ascending` are less than each value. Searching in order avoids a cache miss at every step."""
    sought, place = distinct(values)
    return np.searchsorted(ascending, sought).take(place)

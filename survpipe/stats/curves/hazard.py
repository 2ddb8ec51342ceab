"""Churn rates in bins of tenure: events over exposure, with exact Poisson limits (Garwood, 1936)."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.units import TIME_TOLERANCE, days_in, tolerance_among
from survpipe.stats.core.distributions import SIGNIFICANCE, chi_square_tail
from survpipe.stats.core.round_times import ABOUT_A_MONTH, multiples, round_step

_EVENTS_PER_BIN = 10
_MOST_BINS = 150

_NEIGHBOURS = 3
_SPIKE_RATIO = 1.5
_NO_PLATEAU = 0.01
_LEAST_SIDE = 0.1
_CHOSEN_Z = 2.8  # the stretch was chosen for its high rate, among many


@dataclass(frozen=True, eq=False)
class Bins:
    """Bins (start, end] of tenure. The first also holds tenure 0."""

    edges: Floats  # as shown
    cuts: Floats  # as applied: on tenures that can occur, so that events and exposure cover the same ones
    resolution: float  # the gap between tenures that can occur; 0 if any can

    @classmethod
    def choose(cls, duration: Floats, event: Bools, unit: str, *, from_dates: bool) -> Self:
        step = _resolution(duration)
        resolution = step or (1 / days_in(unit) if from_dates else 0.0)
        width, last = _round_width(duration, event, unit), float(duration.max())
        if step or width < resolution:
            width = math.ceil(width / resolution - TIME_TOLERANCE) * resolution
        needed = max(1, math.ceil(last / width - TIME_TOLERANCE))
        edges = multiples(width, min(needed, _MOST_BINS) + 1)
        if needed > _MOST_BINS:
            edges[-1] = last
        # Whole calendar months end on a day already. Narrower bins are trimmed to whole days.
        is_trimmed = from_dates and not step and width < ABOUT_A_MONTH[unit]
        cuts = np.floor(edges / resolution + 1e-6) * resolution if is_trimmed else edges.copy()
        cuts[0], cuts[-1] = 0, max(cuts[-1], last)
        return cls(edges, cuts, resolution)

    def with_opening(self, duration: Floats, event: Bools, entry: Floats | None, unit: str) -> Self:
        """The first month becomes a bin of its own where a wide first bin would hide its higher rate."""
        month = ABOUT_A_MONTH[unit]
        if step := _resolution(duration):
            month = math.ceil(month / step - TIME_TOLERANCE) * step
        if self.cuts[1] < 2 * month:
            return self
        finer = replace(self, edges=np.insert(self.edges, 1, month), cuts=np.insert(self.cuts, 1, month))
        _, lower, upper = poisson_rates(*finer.count(duration, event, entry))
        return finer if lower[0] > upper[1] else self

    def count(self, duration: Floats, event: Bools, entry: Floats | None) -> tuple[Ints, Floats]:
        """Events and exposure in each bin."""
        events, exposure = self.tally(duration, event), self._time_before(duration)
        if entry is not None:
            exposure -= self._time_before(np.maximum(entry, 0))
        if np.any(duration[event] == 0):
            # Tenure 0 is then a period in which people leave, and the first bin has one period more than the others.
            exposure[0] += self.resolution * (len(duration) if entry is None else np.count_nonzero(entry < 0))
        return events, np.where(exposure > tolerance_among(duration), exposure, 0.0)

    def tally(self, duration: Floats, counted: Bools) -> Ints:
        """How many of the counted tenures end in each bin."""
        inner = self.cuts[1:-1] + tolerance_among(duration)
        return np.bincount(np.searchsorted(inner, duration[counted]), minlength=len(inner) + 1)

    def _time_before(self, times: Floats) -> Floats:
        """The total part of [0, time] that lies in each bin."""
        bins = len(self.cuts) - 1
        place = np.searchsorted(self.cuts[1:-1], times)
        passing = len(times) - np.bincount(place, minlength=bins).cumsum()
        return passing * np.diff(self.cuts) + np.bincount(place, times - self.cuts[place], bins)


def pool_thin_tail(edges: Floats, events: Ints, exposure: Floats) -> tuple[Floats, Ints, Floats]:
    """Joins the last bins until they would hold one churn at the overall rate. Their limits would dwarf the rest."""
    if not events.any():
        return edges, events, exposure
    remaining = np.cumsum(exposure[::-1])[::-1]
    starts = np.flatnonzero(remaining * events.sum() >= remaining[0])
    return np.append(edges[starts], edges[-1]), np.add.reduceat(events, starts), np.add.reduceat(exposure, starts)


def poisson_rates(events: Ints, exposure: Floats) -> tuple[Floats, Floats, Floats]:
    """The rate and its exact 95% limits; NaN without exposure."""
    exposure = np.where(exposure > 0, exposure, np.nan)
    lower = np.where(events > 0, special.gammaincinv(np.maximum(events, 1), 0.025), 0.0)
    return events / exposure, lower / exposure, special.gammaincinv(events + 1, 0.975) / exposure


def find_spikes(events: Ints, exposure: Floats) -> tuple[Bools, Floats]:
    """Which bins stand out from their neighbours on both sides, and the rate on each bin's higher side.

    Each side gets an exact binomial test, with Bonferroni's correction for the number of bins. Asking for both
    sides means that no steady rise or fall is a spike, however many customers there are. A spike must also stand
    above the two bins that touch it, or the top of a hump between quiet stretches would be one.
    """
    other_events, other_exposure = _sides(events), _sides(exposure)
    testable = (other_exposure > 0).all(axis=0) & (exposure > 0)
    beside = (np.convolve(each, [1, 0, 1])[1:-1] for each in (events, exposure))
    touching = _tail(events, np.where(testable, exposure, np.nan), *beside)
    exposure, other_exposure = np.where(testable, exposure, np.nan), np.where(testable, other_exposure, np.nan)
    neighbour_rate = (other_events / other_exposure).max(axis=0)
    tails = _tail(events, exposure, other_events, other_exposure)
    is_clear = (events > 0) & (tails.max(axis=0) * testable.sum() < SIGNIFICANCE) & (touching < _NO_PLATEAU)
    return is_clear & (events / exposure >= _SPIKE_RATIO * neighbour_rate), neighbour_rate


def find_heaps(events: Ints, stayers: Ints, exposure: Floats) -> Bools:
    """Where those who stay pile up, and those who leave no more than they: a tenure that was filled in or rounded."""
    has_neighbours = (_sides(stayers) > 0).all(axis=0)
    return has_neighbours & find_spikes(stayers, exposure)[0] & ~find_spikes(events, stayers.astype(float))[0]


def peaks_at_start(events: Ints, exposure: Floats, stayers: Ints | None = None) -> bool:
    """Whether the first bin's rate is clearly above the second's and the rest's, and no later one is clearly above it.

    Given `stayers`, later bins count only if the share who churned bears them out.
    """
    rate, lower, upper = poisson_rates(events, exposure)
    if not (len(rate) > 1 and lower[0] > upper[1] and lower[0] * exposure[1:].sum() > events[1:].sum()):
        return False
    is_higher = lower > rate[0]
    if stayers is None or not is_higher.any():
        return not is_higher.any()
    counts = np.column_stack([events, stayers])
    return not is_borne_out(*counts[is_higher].sum(axis=0), *counts[~is_higher].sum(axis=0))


def clearest_step(events: Ints, exposure: Floats, *, falls: bool) -> int:
    """How many bins lie before the likeliest step from one steady rate to another. 0 if it may be chance.

    Each side needs a tenth of the time at risk or of the churn, so that a thin tail is never one. The likelihood-ratio
    test has Bonferroni's correction for the number of places.
    """
    share, due = (np.cumsum(each)[:-1] / (each.sum() or 1) for each in (events, exposure))
    gain = special.rel_entr(share, due) + special.rel_entr(1 - share, 1 - due)
    is_sizeable = (np.maximum(share, due) >= _LEAST_SIDE) & (np.minimum(share, due) <= 1 - _LEAST_SIDE)
    is_step = is_sizeable & (due > 0) & (due < 1) & (share > due if falls else share < due)
    best = int(np.where(is_step, gain, -1).argmax()) if is_step.any() else None
    if best is None or chi_square_tail(2 * events.sum() * gain[best], 1) * len(gain) >= SIGNIFICANCE:
        return 0
    return best + 1


def is_borne_out(left: float, stayed: float, others_left: float, others_stayed: float) -> bool:
    """Whether clearly more of those whose tenure ends in a stretch have left than of the others.

    Without dates, the hazard climbs towards the longest tenure even if the flag has nothing to do with tenure.
    """
    ended, others = left + stayed, others_left + others_stayed
    if not left or not others:
        return False
    shared = (left + others_left) / (ended + others)
    error = math.sqrt(shared * (1 - shared) * (1 / ended + 1 / others))
    is_material = left * others_stayed > _SPIKE_RATIO * others_left * stayed  # in odds
    return bool(is_material and left / ended - others_left / others > _CHOSEN_Z * error)


def _tail(events: Ints, exposure: Floats, other_events: Floats, other_exposure: Floats) -> Floats:
    """The chance of this many events or more, if the rates were the same."""
    return special.betainc(np.maximum(events, 1), other_events + 1, exposure / (exposure + other_exposure))


def _sides(values: Floats | Ints) -> Floats:
    """The totals of the neighbours before each bin, and of those after it."""
    totals = np.lib.stride_tricks.sliding_window_view(np.pad(values, _NEIGHBOURS), _NEIGHBOURS).sum(axis=1)
    return np.array([totals[: len(values)], totals[_NEIGHBOURS + 1 :]], dtype=float)


def _round_width(duration: Floats, event: Bools, unit: str) -> float:
    """As narrow as the churns can fill, but no less than a billing month once there are half a year's data."""
    last, churns = float(duration.max()), duration[event]
    span = (float(np.quantile(churns, 0.95)) if len(churns) else 0.0) or last or 1.0
    least = span / np.clip(len(churns) / _EVENTS_PER_BIN, 4, 100)
    month = ABOUT_A_MONTH[unit]
    return round_step(max(least, month) if last * days_in(unit) >= 180 else least, unit)


def _resolution(duration: Floats) -> float:
    """The largest step of which every tenure is a multiple, if they have two decimals at most; else 0."""
    hundredths = np.round(duration * 100)
    if hundredths.max() > 2**52 or np.abs(duration * 100 - hundredths).max() > 1e-6:
        return 0.0
    return int(np.gcd.reduce(hundredths.astype(np.int64))) / 100 or 1.0

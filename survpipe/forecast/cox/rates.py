"""The hazard where the baseline's steps give none: past the end of follow-up, and between two steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import special

from survpipe.base.arrays import Floats, Ints
from survpipe.forecast.cox.steps import ORIGIN, Steps
from survpipe.model.fitted import FittedModel

TAIL_SHARE = 0.25
TAIL_EVENTS = 20
PRIOR_EVENTS = 0.5
"""The churners with which a stretch is credited when it had none."""

_FEWER_EVENTS = (10, 5, 2, 0)
_CLEARLY_LOWER = 0.005  # a p-value
_MOST_LOG_RISK = 300.0  # its square, in a variance, still fits a float


def risk_of(linear_predictor: Floats) -> Floats:
    return np.exp(np.clip(linear_predictor, -_MOST_LOG_RISK, _MOST_LOG_RISK))


@dataclass(frozen=True, eq=False)
class Exposure:
    """The rows behind a baseline. `risk` has a column for each period."""

    model: FittedModel
    steps: Steps
    risk: Floats
    stratum: Ints
    entry: Floats
    duration: Floats

    def time_after(self, start: Floats) -> Floats:
        """By stratum: the time at risk after `start`, each row's weighted by its risk."""
        total = np.zeros(len(start))
        for stratum, risk, low, high in self._pieces(start):
            total += np.bincount(stratum, risk * (high - np.maximum(low, 0)), len(start))
        return total

    def events_after(self, start: Floats) -> Floats:
        """By stratum: the churners after `start`, as the steps count them: a little over the count, with ties."""
        total, steps = np.zeros(len(start)), self.steps
        for stratum, risk, low, high in self._pieces(start):
            hazard = steps.hazard[steps.row_at(stratum, high)] - steps.hazard[steps.row_at(stratum, low)]
            total += np.bincount(stratum, risk * hazard, len(start))
        return total

    def _pieces(self, start: Floats) -> Iterator[tuple[Ints, Floats, Floats, Floats]]:
        entry = np.maximum(self.entry, start[self.stratum])
        for period, (opens, closes) in enumerate(pairwise([ORIGIN, *self.model.design.period_starts[1:], np.inf])):
            low, high = np.maximum(entry, opens), np.minimum(self.duration, closes)
            rows = np.flatnonzero(high > low)
            yield self.stratum[rows], self.risk[rows, period], low[rows], high[rows]


@dataclass(frozen=True, eq=False)
class Tail:
    """By stratum: the constant hazard past follow-up, which is the mean hazard after `start`."""

    start: Floats
    rate: Floats

    @classmethod
    def learn(cls, exposure: Exposure) -> Self:
        steps = exposure.steps
        start = _start_of_tail(exposure)
        # Should every tenure be 0, the churn seen counts as that of one time unit.
        all_time = exposure.time_after(np.full(len(start), ORIGIN)).sum() or exposure.risk[:, 0].sum()
        prior_time = PRIOR_EVENTS * all_time / max(steps.events.sum(), PRIOR_EVENTS)
        return cls(start, (exposure.events_after(start) + PRIOR_EVENTS) / (exposure.time_after(start) + prior_time))


def _start_of_tail(exposure: Exposure) -> Floats:
    """The last part of follow-up, widened to hold enough churners, but not into a time of clearly more churn."""
    steps, follow_up = exposure.steps, exposure.model.follow_up
    later = steps.strata.cumsum(steps.events.astype(float), reverse=True) - steps.events

    def holding(events: int) -> Floats:
        enough = np.bincount(steps.stratum, later >= events).astype(np.intp)
        return np.minimum((1 - TAIL_SHARE) * follow_up, steps.time[steps.strata.starts + np.maximum(enough - 1, 0)])

    start = holding(TAIL_EVENTS)
    # A lull no longer than an earlier one may be only the wait for the next renewal.
    gaps = np.where(steps.is_step, np.diff(np.maximum(steps.time, 0), prepend=0.0), 0.0)
    longest_gap = np.maximum.reduceat(gaps, steps.strata.starts)
    for narrower in map(holding, _FEWER_EVENTS):
        if (is_open := (narrower > start) & (follow_up - narrower > longest_gap)).any():
            wide, narrow = (
                np.bincount(steps.stratum, steps.events * (steps.time > each[steps.stratum]))
                for each in (start, narrower)
            )
            share = exposure.time_after(narrower) / np.maximum(exposure.time_after(start), np.finfo(float).tiny)
            is_lower = special.bdtr(narrow, wide.astype(np.int64), share.clip(0, 1)) < _CLEARLY_LOWER
            start = np.where(is_open & is_lower, narrower, start)
    return start


def gap_rates(exposure: Exposure, tail: Tail) -> Floats:
    """By row of the steps: half a churner, spread over the quiet stretch that follows.

    Spreading the whole next step would count a renewal cliff twice. That is right only when the stretch is quiet
    because no tenure can fall in it, as between two whole months.
    """
    steps = exposure.steps
    gap = np.diff(np.maximum(steps.time, 0), append=0.0)
    resolution = np.diff(np.unique(exposure.model.baseline_time)).min(initial=np.inf)
    share = np.where(gap < 1.5 * resolution, 1.0, PRIOR_EVENTS / np.maximum(np.roll(steps.events, -1), 1))
    rate = np.divide(share * np.roll(steps.size, -1), gap, out=np.zeros(len(gap)), where=gap > 0)
    quiet_time = exposure.time_after(steps.time[steps.last])
    rate[steps.last] = PRIOR_EVENTS / np.maximum(quiet_time, PRIOR_EVENTS / tail.rate)
    return rate

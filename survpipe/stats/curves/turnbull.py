"""Turnbull's (1976) curve, for churn that is known only to lie between two sightings."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from survpipe.base.arrays import Floats, Ints
from survpipe.base.errors import NotEstimable
from survpipe.data.units import TIME_TOLERANCE, tolerance_at
from survpipe.stats.core.inputs import as_intervals, as_numbers
from survpipe.stats.core.risk_set import RiskSet, distinct
from survpipe.stats.curves.interval_likelihood import likeliest_shares
from survpipe.stats.curves.product_limit import Retention

REPLICATES = 200
_EXACT, _CLOSE = 1e-9, 1e-4  # tolerances for the estimate, and for a resample


@dataclass(frozen=True, eq=False)
class Turnbull:
    """`share` of the customers left in (start, end], or at `end` if that is `start`. The last may end at infinity.

    The data do not say when within an interval. So the estimate falls evenly across it, while the lower limit has it
    all at the start and the upper limit all at the end.
    """

    start: Floats
    end: Floats
    share: Floats
    _resampled: Floats = field(repr=False)  # replicates x intervals

    @property
    def survival(self) -> Floats:
        """After each interval."""
        return _remaining(self.share)[1:]

    @property
    def follow_up(self) -> float:
        return float(self.start[-1] if np.isinf(self.end[-1]) else self.end[-1])

    def at(self, times: ArrayLike) -> Retention:
        """Survival with bootstrap error and 95% limits, shaped as `times`; NaN past follow-up unless it is 0."""
        flat = as_numbers("times", np.ravel(times))
        passed = np.searchsorted(self.end, flat + tolerance_at(flat), side="right")
        begun = np.maximum(np.searchsorted(self.start, flat - tolerance_at(flat), side="left"), passed)
        place = np.minimum(passed, len(self.end) - 1)
        length = np.where(begun > passed, self.end[place] - self.start[place], np.inf)
        part = (flat - self.start[place]) / length

        def evenly(remaining: Floats) -> Floats:
            return (1 - part) * remaining[..., passed] + part * remaining[..., begun]

        error = lower = upper = np.full(len(flat), np.nan)
        if len(self._resampled):
            error, lower, upper = (
                evenly(_remaining(self._resampled)).std(axis=0),
                self._bands[0, begun],
                self._bands[1, passed],
            )
        is_known = (begun == passed) | np.isfinite(length)
        found = np.where(is_known, [evenly(_remaining(self.share)), error, lower, upper], np.nan)
        return Retention(*(values.reshape(np.shape(times))[()] for values in found))

    @property
    def median(self) -> float:
        return self._halfway(_remaining(self.share), None)

    @property
    def median_lower(self) -> float:
        return self._halfway(self._bands[0], 0.0) if len(self._resampled) else np.nan

    @property
    def median_upper(self) -> float:
        return self._halfway(self._bands[1], 1.0) if len(self._resampled) else np.nan

    @cached_property
    def _bands(self) -> Floats:
        return np.quantile(_remaining(self._resampled), [0.025, 0.975], axis=0)

    def _halfway(self, remaining: Floats, part: float | None) -> float:
        """When a curve reaches one half; the midpoint if it rests there. `part` of an interval passes first."""
        times = []
        for level in (0.5 + TIME_TOLERANCE, 0.5 - TIME_TOLERANCE):
            place = int(np.argmax(remaining <= level)) - 1
            if np.isfinite(self.end[place]):
                even = min(max((remaining[place] - 0.5) / (remaining[place] - remaining[place + 1]), 0), 1)
                times.append(np.interp(even if part is None else part, [0, 1], [self.start[place], self.end[place]]))
        return float(np.mean(times)) if times else np.nan


def turnbull(duration: ArrayLike, gone_by: ArrayLike, *, replicates: int = REPLICATES, seed: int = 0) -> Turnbull:
    """The maximum-likelihood curve, with `replicates` resamples of the rows for its limits.

    Churn lies in (duration, gone_by], or at that time if they are equal. `gone_by` is NaN for an active customer.
    """
    last_seen, gone = as_intervals(duration, gone_by)
    if not len(last_seen):
        raise NotEstimable("There are no rows.")
    start, end, first, stop = _innermost(last_seen, gone)
    # Rows that cover the same intervals are one observation with a weight.
    runs, run = distinct(first * (len(end) + 1) + stop)
    (first, stop), counts = np.divmod(runs, len(end) + 1), np.bincount(run)
    share = likeliest_shares(first, stop, counts.astype(float), np.full(len(end), 1 / len(end)), _EXACT)

    rng, resampled = np.random.default_rng(seed), np.empty((replicates, len(end)))
    for replicate in resampled:
        drawn = rng.multinomial(len(run), counts / len(run)).astype(float)
        replicate[:] = likeliest_shares(first[drawn > 0], stop[drawn > 0], drawn[drawn > 0], share, _CLOSE)
    kept = (share > 0) | resampled.any(axis=0)
    return Turnbull(start[kept], end[kept], share[kept], resampled[:, kept])


def _innermost(last_seen: Floats, gone: Floats) -> tuple[Floats, Floats, Ints, Ints]:
    """The only intervals that can hold churn: from a row's opening to a closing with no other bound between.

    Gives their starts and ends, and for each row the first of them that it covers and the one after its last.
    """
    rows, has_left = len(gone), np.isfinite(gone)
    bounds = np.append(last_seen, gone[has_left])
    merged = RiskSet.build(bounds, np.zeros(len(bounds), dtype=bool))
    times, closes = np.append(merged.time, np.inf), np.full(rows, len(merged.time))
    opens, closes[has_left] = merged.slot[:rows], merged.slot[rows:]
    # Position 2k is the k-th time itself, and 2k + 1 the gap after it.
    low, high = 2 * opens + (opens < closes), 2 * closes
    lows, highs = distinct(low)[0], distinct(high)[0]
    following = highs[np.searchsorted(highs, lows)]
    is_innermost = np.append(lows[1:] > following[:-1], True)
    starts, ends = lows[is_innermost], following[is_innermost]
    return times[starts // 2], times[ends // 2], np.searchsorted(starts, low), np.searchsorted(ends, high, side="right")


def _remaining(shares: Floats) -> Floats:
    """Survival before the first interval and after each."""
    after = np.cumsum(shares[..., ::-1], axis=-1)[..., ::-1]
    return np.concatenate([after / after[..., :1], np.zeros_like(after[..., :1])], axis=-1)

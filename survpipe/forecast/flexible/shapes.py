"""Risk by tenure: one shape for everyone, and each kind of customer's departure from it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from survpipe.base.arrays import Floats, Ints
from survpipe.forecast.flexible.regression import Family
from survpipe.forecast.flexible.terms import EVERYONE, Tally, Terms

BINS_PAST_FOLLOW_UP = 120  # then the hazard stays level
_KNOTS = np.array([2, 3, 4, 6, 9, 13, 18, 26, 38, 56, 84, 126])
_STRETCHES = np.array([0, 2, 3, 4, 5, 7, 10, 14, 20, 30])
_MOST_SHAPES = 2  # besides everyone's and the contracts'
_DAMPING = 0.8  # a falling hazard may go on falling, or level off
_ROUGH_BINS = 26
_FEWEST_CHURNERS = 10
_LULL_SD = 3.0  # credits a stretch without churn with about half a churner


def shaped_tallies(tallies: Sequence[Tally], terms: Terms) -> list[Tally]:
    """Everyone's, the contracts', and those of the columns whose kinds most clearly differ in shape."""
    chosen = [tally for tally in tallies if tally.source in (EVERYONE, terms.source)]
    others = sorted((tally for tally in tallies if tally not in chosen), key=lambda tally: -_difference(tally))
    return chosen + [tally for tally in others[:_MOST_SHAPES] if _difference(tally) > 4]


def last_known_bin(everyone: Tally) -> int:
    """The last with enough churners at or after it to show a slope."""
    later = np.cumsum(everyone.churners[0, ::-1])[::-1]
    return max(int(np.count_nonzero(later >= _FEWEST_CHURNERS)) - 1, 1)


def shape_families(tally: Tally, terms: Terms, known: int) -> list[Family]:
    """With a row for each kind and bin. Smooth in the logarithm of tenure, but for the bins that stand out.

    Everyone's first coefficient is the slope past the known bins, which `tail_slope` must supply.
    """
    kinds, seen = tally.churners.shape
    bins = np.arange(seen + BINS_PAST_FOLLOW_UP).clip(min=1)[:, None]
    seen_bins, middle = np.minimum(bins, known), min(known, 6)
    line, power = _aged(seen_bins) - _aged(middle), np.log(seen_bins / middle)
    bends = np.minimum(_aged(seen_bins) - _aged(_KNOTS[known / 1.3 > _KNOTS]), 0)
    bends, families = bends - bends[middle], []
    if tally.source == EVERYONE:
        families += [Family(_aged(bins) - _aged(seen_bins), 0.3, learnt=False), Family(line, 1.5), Family(power, 1.0)]
        families += [Family(bends, 1.5), Family(1.0 * (bins == np.arange(1, min(known, _ROUGH_BINS) + 1)), 0.5)]
        # Few churners show no slope, but long time at risk with so few shows that churn has all but stopped.
        if (last := tally.last_before_a_lull(known, _renewal_bins(terms, seen))) is not None:
            families.append(Family(1.0 * (bins > last), _LULL_SD, learnt=False))
    for kind in range(kinds - (tally.source != EVERYONE)):
        own = np.eye(kinds)[:, [kind]]
        if tally.source != EVERYONE:
            families += [Family(np.kron(own, line), 1.0), Family(np.kron(own, bends), 1.0)]
        spikes = _spikes(tally, terms, kind)
        # Past the known bins a peak rests on a handful of the oldest customers, and everyone else has yet to pass it.
        spikes = spikes[spikes <= known]
        # Later bins follow the last known one, so a fall there lasts. A peak does not.
        lasts = known in spikes and tally.standing_out(kind, np.array([known]))[0] < 1
        families += [Family(np.kron(own, (seen_bins if lasts else bins) == spike), 2.0) for spike in spikes]
    return [family for family in families if family.columns.size]


def tail_slope(shape: Floats, known: int) -> float:
    """The fickle leave first, so a hazard that was still falling goes on as a power of tenure. A rise stops."""
    start = max(known // 2, 1)
    slope = (shape[known] - shape[start]) / (_aged(known) - _aged(start)) if known > 1 else 0.0
    return _DAMPING * float(np.clip(slope, -1, 0))


def _aged(bins: Ints | int) -> Floats:
    """The scale on which the log hazard of a mix of steady customers is about straight (Fader and Hardie 2007)."""
    return np.log(np.add(bins, 3))


def _renewal_bins(terms: Terms, seen: int) -> Ints:
    has_term = terms.length > 0
    return np.flatnonzero((-np.arange(seen)[:, None] % terms.length[has_term] <= terms.notices[has_term]).any(axis=1))


def _spikes(tally: Tally, terms: Terms, kind: int) -> Ints:
    """The bins that stand out, unless renewals explain them."""
    odd = tally.odd_bins(kind)
    kinds = [kind] if tally.source == terms.source else range(len(terms.length))
    for term, notice in ((terms.length[each], terms.notices[each]) for each in kinds if terms.length[each]):
        odd = odd[(-odd % term > notice) & ((term < 6) | ((odd + 2) % term > 4) | (odd <= 2))]
    return odd[odd > 0]


def _difference(tally: Tally) -> float:
    """A z-score for kinds having different shapes, against one shape at different levels."""
    starts = _STRETCHES[tally.churners.shape[1] > _STRETCHES]
    churners, exposure = (np.add.reduceat(each, starts, axis=1) for each in (tally.churners, tally.exposure))
    expected = exposure + 1e-12
    for axis in (0, 1) * 5:
        expected = expected * (churners.sum(axis, keepdims=True) + 1e-9) / expected.sum(axis, keepdims=True)
    kinds, stretches = (int(np.count_nonzero(churners.sum(axis))) for axis in (1, 0))
    freedom = max((kinds - 1) * (stretches - 1), 1)
    return float((2 * xlogy(churners, churners / expected).sum() - freedom) / np.sqrt(2 * freedom))

"""Efron's (1977) treatment of ties: the d events of a slot happen in d steps, with a fraction f = k/d of their weight
gone before step k.
"""

import numpy as np

from survpipe.base.arrays import Floats, Ints
from survpipe.stats.core.threads import in_parallel

_STEPS_PER_GROUP = 32_768


class TiedSteps:
    """The steps of slots with the given numbers of tied events, in groups that fit in the cache."""

    def __init__(self, counts: Ints) -> None:
        self._steps = int(counts.sum())
        cuts = np.flatnonzero(np.diff(np.cumsum(counts) // _STEPS_PER_GROUP)) + 1
        self._groups = []
        for first, sizes in zip(np.append(0, cuts), np.split(counts, cuts), strict=True):
            starts = np.cumsum(sizes) - sizes
            fraction = (np.arange(sizes.sum()) - np.repeat(starts, sizes)) / np.repeat(sizes, sizes)
            self._groups.append((slice(first, first + len(sizes)), sizes, starts, fraction))

    def sums(self, share: Floats) -> tuple[float, Floats, Floats]:
        """With r = 1 / (1 - f x the tied events' `share` of the risk set): the sum of all log r; each slot's sums of
        f r and of (f r)^2.
        """
        fr, f2r2 = np.empty(len(share)), np.empty(len(share))

        def add_up(group: tuple[slice, Ints, Ints, Floats]) -> float:
            slots, sizes, starts, fraction = group
            remaining = 1 - np.repeat(share[slots], sizes) * fraction
            ratio = fraction / remaining
            fr[slots], f2r2[slots] = np.add.reduceat(ratio, starts), np.add.reduceat(ratio * ratio, starts)
            return -float(np.log(remaining).sum())

        return sum(in_parallel(add_up, self._groups, rows=self._steps)), fr, f2r2

"""Running sums that start again in each stretch of an array, such as each stratum."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from survpipe.base.arrays import Floats, Ints
from survpipe.stats.core.threads import slices

# A stretch this long repays a NumPy call of its own.
_LONG = 2048
# Up to this length, adding whole rows of a table beats a running sum down each column.
_FEW = 32
_RUN = 16
_UP_TO = np.triu(np.ones((_RUN, _RUN)))
_MOST_RUNS = 2048  # at a time, to stay in the cache


class Stretches:
    """Consecutive parts of an array of `size` items, beginning at `starts`.

    Each is summed on its own. One running sum less its value at each start would let a large stretch wipe out the
    digits of the next.
    """

    def __init__(self, starts: Ints, size: int) -> None:
        self.starts = starts
        self.size = size
        self.lengths = np.diff(starts, append=size)

    @classmethod
    def of(cls, labels: np.ndarray) -> "Stretches":
        """The runs of equal labels."""
        changes = np.flatnonzero(labels[1:] != labels[:-1]) + 1
        return cls(np.concatenate([[0], changes]) if len(labels) else changes, len(labels))

    @cached_property
    def index(self) -> Ints:
        """The stretch of each item."""
        return np.repeat(np.arange(len(self.starts)), self.lengths)

    def cumsum(self, values: Floats, *, reverse: bool = False, quick: bool = False) -> Floats:
        """Inclusive running sums within stretches; from each stretch's end if `reverse`.

        `quick` is for finite floats. It is as exact, but adding 0 may then change a sum's last digit.
        """
        step = -1 if reverse else 1
        sums = np.empty(self.size + 1, dtype=values.dtype)
        for part in self._long:
            if quick and part.stop - part.start >= _RUN * _MOST_RUNS:
                _cumsum_in_runs(values[part], sums[part], reverse)
            else:
                np.cumsum(values[part][::step], out=sums[part][::step])
        if self._short:
            padded = np.append(values, values.dtype.type(0))
            for items in self._short:
                sums[items[::step]] = _cumsum_down(padded.take(items)[::step])
        return sums[:-1]

    @cached_property
    def _is_long(self) -> np.ndarray:
        return (self.lengths >= _LONG) | (len(self.starts) <= 8)

    @cached_property
    def _long(self) -> list[slice]:
        starts, lengths = self.starts[self._is_long], self.lengths[self._is_long]
        return [slice(start, start + length) for start, length in zip(starts, lengths, strict=True)]

    @cached_property
    def _short(self) -> list[Ints]:
        """Short stretches of like length as the columns of a table of positions, padded with one past the end."""
        starts, lengths = self.starts[~self._is_long], self.lengths[~self._is_long]
        size_class = np.ceil(2 * np.log2(lengths))
        tables = []
        for chosen in (size_class == value for value in np.unique(size_class)):
            offsets = np.arange(lengths[chosen].max())[:, None]
            tables.append(np.where(offsets < lengths[chosen], starts[chosen] + offsets, self.size))
        return tables


def _cumsum_in_runs(values: Floats, sums: Floats, reverse: bool) -> None:
    """In a plain running sum, each addition waits for the one before. Short runs are one product of matrices."""
    step, whole = -1 if reverse else 1, len(values) // _RUN * _RUN
    runs, rest = (slice(-whole, None), slice(-whole)) if reverse else (slice(whole), slice(whole, None))
    table, out, so_far = values[runs].reshape(-1, _RUN), sums[runs].reshape(-1, _RUN), 0.0
    for part in slices(slice(0, len(table)), _MOST_RUNS)[::step]:
        rows = table[part].copy()
        totals = np.cumsum(np.append(so_far, np.dot(rows, _UP_TO[0])[::step]))
        rows[::step, -1 if reverse else 0] += totals[:-1]
        np.dot(rows, _UP_TO.T if reverse else _UP_TO, out=out[part])
        so_far = totals[-1]
    sums[rest][::step] = so_far + np.cumsum(values[rest][::step])


def _cumsum_down(table: Floats) -> Floats:
    if len(table) > _FEW:
        return table.cumsum(axis=0)
    for above, row in pairwise(table):
        row += above
    return table

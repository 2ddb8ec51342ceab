"""Running sums that start again in each stretch of an array, such as each stratum."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from survpipe.base.arrays import Floats, Ints

# A stretch this long repays a NumPy call of its own.
_LONG = 2048
# Up to this length, adding whole rows of a table beats a running sum down each column.
_FEW = 32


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

    def cumsum(self, values: Floats, *, reverse: bool = False) -> Floats:
        """Inclusive running sums within stretches; from each stretch's end if `reverse`."""
        step = -1 if reverse else 1
        sums = np.empty(self.size + 1, dtype=values.dtype)
        for part in self._long:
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


def _cumsum_down(table: Floats) -> Floats:
    if len(table) > _FEW:
        return table.cumsum(axis=0)
    for above, row in pairwise(table):
        row += above
    return table

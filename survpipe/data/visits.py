"""The days on which the customers of a log of activity were seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from survpipe.base.arrays import Bools, Ints


@dataclass(frozen=True, eq=False)
class Visits:
    """Each spell's distinct days in order, one spell after another by number, whichever rows a table keeps."""

    counts: Ints
    days: np.ndarray  # datetime64[D]
    grace: int  # the longest silence that is no churn, in days

    def last(self, spells: Ints) -> Ints:
        """The place in `days` of each of these spells' latest visit."""
        return np.cumsum(self.counts)[spells] - 1

    def until(self, day: np.datetime64) -> Self:
        is_known = self.days <= day
        known = np.r_[0, np.cumsum(is_known)][np.r_[0, np.cumsum(self.counts)]]
        return type(self)(np.diff(known), self.days[is_known], self.grace)

    def places(self, spells: Ints) -> tuple[Ints, Ints]:
        """Of all the visits of these spells: their places in `days`, and how many of the spell's came before each."""
        counts = self.counts[spells]
        earlier = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        return np.repeat(self.last(spells) + 1 - counts, counts) + earlier, earlier

    def as_column(self, spell: Ints, is_latest: Bools) -> pa.Array:
        """A list for each row of a table. A spell's days are on its last row."""
        offsets = np.r_[0, np.cumsum(self.counts[spell] * is_latest)]
        return pa.LargeListArray.from_arrays(offsets, self.days[self.places(spell[is_latest])[0]])

    @classmethod
    def from_column(cls, column: pa.ChunkedArray, spell: Ints, grace: int) -> Self:
        lists = column.take(np.argsort(spell, kind="stable")).combine_chunks()
        counts = np.bincount(np.sort(spell), np.diff(lists.offsets)).astype(np.int64)
        return cls(counts, lists.flatten().to_numpy(zero_copy_only=False), grace)

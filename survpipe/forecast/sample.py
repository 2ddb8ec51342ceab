"""The active customers on whom errors and comparisons are worked out: all of them, unless they are very many."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.customers import Customers

SAMPLE_ROWS = 20_000
_ROWS_PER_LEVEL = 500


@dataclass(frozen=True, eq=False)
class Sample:
    """Places among the active customers, and how many customers each stands for."""

    rows: Ints
    weight: Floats

    @classmethod
    def of(cls, active: Customers, scored: Bools, seed: int) -> Self:
        """Seeded. Small levels and unscored customers are drawn more often, so that none goes missing."""
        chance = np.full(len(active), SAMPLE_ROWS / max(len(active), 1))
        for codes in (
            scored.astype(np.intp),
            *(labels.codes.astype(np.intp) + 1 for labels in active.labels.values()),
        ):
            sizes = np.bincount(codes)
            wanted = min(_ROWS_PER_LEVEL, SAMPLE_ROWS / max(int(np.count_nonzero(sizes)), 1))
            chance = np.maximum(chance, (wanted / np.maximum(sizes, 1))[codes])
        rows = np.flatnonzero(np.random.default_rng(seed).random(len(active)) < chance)
        return cls(rows, 1 / np.minimum(chance[rows], 1))

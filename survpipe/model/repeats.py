"""Facts that several columns repeat, as "No internet service" does in the column of each add-on."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from survpipe.data.customers import Customers

_FEWEST_ROWS = 5  # fewer can share two levels by chance


class Repeat(NamedTuple):
    """A level that exactly the rows of an earlier column's level have."""

    variable: str
    level: str
    same_as_variable: str
    same_as_level: str


def repeated_facts(customers: Customers, names: Sequence[str]) -> list[Repeat]:
    """Among the named columns that hold levels. The first to state a fact is its home, as it is in a Cox model."""
    # Levels with the same rows have the same sum of random tickets, so no two columns need be compared in full.
    tickets = np.random.default_rng(0).integers(2**30, size=len(customers)).astype(float)
    alike = defaultdict(list)
    for name in (name for name in names if name not in customers.numbers):
        labels = customers.labels[name]
        codes = labels.codes.astype(np.intp) + 1
        sizes, sums = np.bincount(codes)[1:], np.bincount(codes, tickets)[1:]
        for code in np.flatnonzero((sizes >= _FEWEST_ROWS) & (sizes < len(customers))):
            alike[sizes[code], sums[code]].append((name, labels.categories[code]))
    return [
        Repeat(name, level, home, fact)
        for (home, fact), *others in alike.values()
        for name, level in others
        if np.array_equal(customers.labels[name] == level, customers.labels[home] == fact)
    ]

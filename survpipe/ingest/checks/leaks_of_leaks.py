"""Covariates that pass by themselves, but only sort a leak into bands."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats
from survpipe.data.customers import Customers
from survpipe.model.covariates import values_of

_FEWEST_ROWS = 20
_MOST_BANDS = 30


def find_bands(customers: Customers, names: Sequence[str], leaks: Iterable[str]) -> dict[str, str]:
    """The evidence against each column whose levels are ranges of one of the `leaks`."""
    columns, found = values_of(customers), {}
    for leak in (it for it in leaks if it in customers.numbers):
        source = customers.numbers[leak]
        most = min(_MOST_BANDS, pd.Series(source).nunique() - 1)
        for name in (it for it in names if it in columns):
            codes, levels = pd.factorize(columns[name])
            if len(levels) <= most and are_bands(parts_of(source, (codes == it for it in range(len(levels))))):
                found[name] = f"is '{leak}' in bands, which contains it too"
    return found


def parts_of(values: Floats, levels: Iterable[Bools]) -> list[Floats]:
    """Each level's values, the lowest first. Empty if there are too few to judge."""
    parts = sorted((values[known] for rows in levels if (known := rows & ~np.isnan(values)).any()), key=np.min)
    sizes = list(map(len, parts))
    return parts if sum(sizes) >= _FEWEST_ROWS and sum(sizes) - max(sizes) >= 5 else []


def are_bands(parts: Sequence[Floats]) -> bool:
    return bool(parts) and all(low.max() < high.min() for low, high in pairwise(parts))

"""Columns that pass the leak check one by one, but that the file's other columns show to be known only later."""

from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from survpipe.data.customers import Customers
from survpipe.ingest.propose.money import grows_with
from survpipe.ingest.propose.profile import Profile, share

_FEWEST_ROWS = 20


def is_total(profile: Profile, customers: Customers) -> bool:
    """By its name, or because it rises in step with tenure among those who have any, whom the zeros hide."""
    values = customers.numbers.get(profile.name)
    if values is None or not grows_with(values, customers.duration):
        return False
    if profile.hint("total"):
        return True
    ranks = pd.DataFrame({"value": values, "tenure": customers.duration})[values > 0].rank()
    return share(values == 0) > 0.2 and bool(ranks.corr().to_numpy()[0, 1] > 0.6)


def source_among(profile: Profile, leaks: Collection[Profile]) -> Profile | None:
    """The leak that this column sorts into bands, or from which its numbered clusters were made."""
    levels = [rows for level, rows in profile.levels.items() if level]
    for leak in (it for it in leaks if it.kind == "number" and it.distinct > len(levels) > 1):
        bands = sorted((leak.values[known] for rows in levels if (known := rows & leak.filled).any()), key=np.min)
        every = np.concatenate([[], *bands])
        if len(every) < _FEWEST_ROWS or len(every) - max(map(len, bands)) < 5:
            continue
        if all(low.max() < high.min() for low, high in pairwise(bands)):
            return leak
        within = sum(len(it) * it.var() for it in bands) / len(every)
        if profile.is_whole and profile.hint("cluster") and within < 0.75 * every.var():
            return leak
    return None


def later_date_of(profile: Profile, dates: Sequence[Profile], start: Profile) -> Profile | None:
    """The day of something that only some customers lived to see, if the column is filled in just for them."""
    for day in dates:
        is_later = share(day.values > start.values, day.filled) > 0.9
        if (
            is_later
            and _FEWEST_ROWS <= day.filled.sum() <= 0.9 * len(day)
            and np.array_equal(profile.filled, day.filled)
        ):
            return day
    return None

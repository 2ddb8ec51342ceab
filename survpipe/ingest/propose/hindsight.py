"""Columns that pass the leak check one by one, but that the file's other columns show to be known only later."""

from collections.abc import Collection, Sequence

import numpy as np

from survpipe.data.customers import Customers
from survpipe.ingest.checks.leaks_of_leaks import are_bands, parts_of
from survpipe.ingest.propose.money import grows_with
from survpipe.ingest.propose.profile import Profile, share

_FEWEST_ROWS = 20


def is_total(profile: Profile, customers: Customers) -> bool:
    """By its name, which makes do with less evidence than the leak check needs."""
    values = customers.numbers.get(profile.name)
    return values is not None and profile.hint("total") > 0 and grows_with(values, customers.duration)


def source_among(profile: Profile, leaks: Collection[Profile]) -> Profile | None:
    """The leak that this column sorts into bands, or from which its numbered clusters were made."""
    levels = [rows for level, rows in profile.levels.items() if level]
    for leak in (it for it in leaks if it.kind == "number" and it.distinct > len(levels) > 1):
        if not (parts := parts_of(leak.values, levels)):
            continue
        if are_bands(parts):
            return leak
        every = np.concatenate(parts)
        within = sum(len(it) * it.var() for it in parts) / len(every)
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

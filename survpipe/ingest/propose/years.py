"""A start and an end that are given as years, with or without columns of months and days."""

from collections.abc import Sequence

import numpy as np

from survpipe.base.names import words_of
from survpipe.ingest.formats.date_parts import date_of
from survpipe.ingest.propose.profile import Profile, best_named, share
from survpipe.ingest.propose.tenures import named_tenures
from survpipe.ingest.propose.vocabulary import hint, period_in


def dates_in_parts(profiles: Sequence[Profile]) -> list[str]:
    """Their names in a config. A tenure or a whole date is finer, and needs none."""
    if any(share(it.filled) > 0.9 and not it.hint("start") + it.hint("end") for it in named_tenures(profiles)):
        return []
    years = [it for it in profiles if _holds_years(it) and "," not in it.name and not it.hint("aside")]
    whole = [it for it in profiles if it.kind == "date" and not it.hint("aside")]
    found = []
    for role in ("start", "end"):
        if not best_named(whole, role):
            if not (named := best_named(years, role)):
                return []
            found.append(_parts(named[0], profiles))
    # A year alone would put an end before a start of the same year that has its day.
    is_even = len(found) == 2 and len(found[0]) == len(found[1])
    return [date_of(it) for it in found] if is_even or all(len(it) == 3 for it in found) else []


def _holds_years(profile: Profile) -> bool:
    values = profile.values[profile.values > 0]
    return profile.is_whole and share((values >= 1890) & (values < 2100)) > 0.99


def _parts(year: Profile, profiles: Sequence[Profile]) -> list[str]:
    parts = [year.name]
    for period, most in (("month", 12), ("day", 31)):
        alike = (it for it in profiles if period_in(it.name) == period and _stem(it) == _stem(year))
        fitting = (it for it in alike if it.kind != "date" and it.distinct <= most + 1 and not np.any(it.values > most))
        if not (part := next(fitting, None)):
            break
        parts.append(part.name)
    return parts


def _stem(profile: Profile) -> list[str]:
    return [
        word for word in words_of(profile.name).split() if not any(hint(word, it) for it in ("year", "month", "day"))
    ]

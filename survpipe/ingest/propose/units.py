"""The unit of a tenure."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from survpipe.data.periods import months_in
from survpipe.data.units import days_in
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.profile import Profile, share
from survpipe.ingest.propose.vocabulary import PERIODS, period_in

_LONGEST_LIFE, _LONGEST_POLICY, _CHILDHOOD = 80, 30, 14  # years
_DIVISORS = {"month": (30, 365 / 12, 365.25 / 12, 30.44), "year": (365, 365.25)}


def longest_of(duration: Profile) -> float:
    return float(np.nanmax(duration.values[:-1]))  # the last row may hold totals


def find_unit(draft: Draft, duration: Profile, profiles: Sequence[Profile]) -> None:
    """Where nothing shows the unit, the report names none. Retention and the model do not depend on it."""
    longest = longest_of(duration)
    monthly = [it for it in profiles if _speaks_of_months(it)]
    if period := duration.unit:
        why = "From the tenure's cells."
    elif period := period_in(duration.name):
        why = "From the tenure's name."
    elif period := _period_by_dates(duration, profiles):
        why = "The unit in which the tenure agrees with the file's dates."
    elif period := _period_by_fractions(duration):
        why = "In this unit, each tenure is a whole number of days."
    elif _accumulates(duration, monthly, profiles):
        period, why = "month", "A total in the file is the tenure times a monthly amount."
    elif age := next((it for it in profiles if it.hint("age") and _is_bounded_by(duration, it)), None):
        period, why = "year", f"It never reaches back into childhood by {quoted(age.name)}, as by chance it would."
    elif duration.is_whole and np.nanquantile(duration.values, 0.99) / 12 > _LONGEST_LIFE:
        period, why = "day", "In any longer unit, the tenure would be too long."
    elif len({it.kind for it in monthly}) == 2 and _LONGEST_POLICY < longest <= 130:
        # A policy is paid by the month and lasts for years, so a price alone says nothing.
        period, why = "month", f"It runs up to {longest:g}, and both the price and the contract count in months."
    else:
        period = "period"
        why = (
            f"Nothing shows the unit of {quoted(duration.name)}, which runs up to {longest:g}, so the report counts in "
            "periods. If you know it, write days, weeks, months, quarters or years."
        )
    draft.set("time_unit", f"{period}s", why)


def _is_bounded_by(duration: Profile, age: Profile) -> bool:
    """Only in years does a tenure run up against the age. In a shorter unit, the two pass each other freely."""
    known = duration.filled & age.filled
    years, tenure = age.values[known], duration.values[known]
    if len(years) < 100 or np.quantile(years, 0.01) < _CHILDHOOD:
        return False
    youngest = np.quantile(years - tenure, 0.001)  # the age at which they joined
    by_chance = np.mean(np.searchsorted(np.sort(years), tenure + youngest)) / len(years)
    return bool(youngest >= _CHILDHOOD and by_chance > 0.03 and by_chance * len(years) >= 15)


def _speaks_of_months(profile: Profile) -> bool:
    if profile.kind == "number":
        return period_in(profile.name) == "month" and profile.hint("revenue") > 0
    return any(months_in(level) == 1 for level in profile.levels)


def _accumulates(duration: Profile, monthly: Sequence[Profile], profiles: Sequence[Profile]) -> bool:
    """Whether some total is a monthly amount times the tenure."""
    products = [it.values * duration.values for it in monthly]
    pairs = ((it.values, total) for it in profiles for total in products)
    return any(share(np.abs(one - total) < 0.2 * total, (one > 0) & (total > 0)) > 0.7 for one, total in pairs)


def _period_by_dates(duration: Profile, profiles: Sequence[Profile]) -> str | None:
    """A tenure runs from one date to another, or to the same last day for most customers."""
    dates = [it.values for it in profiles if it.kind == "date" and it.filled.any()][:6]
    spans = [end - start for start, end in permutations(dates, 2)] + [np.nanmax(start) - start for start in dates]
    for span in spans:
        known = (span > 0) & (duration.values > 0)
        for period in PERIODS:
            error = np.abs(span / days_in(period) - duration.values)
            if known.sum() >= 20 and share(error <= 1 + 0.1 * duration.values, known) > 0.6:
                return period
    return None


def _period_by_fractions(duration: Profile) -> str | None:
    """A tenure with many decimals was a count of days, divided by the length of its unit."""
    values = np.unique(duration.values[duration.filled])
    if len(np.unique(np.round(values % 1, 2))) <= 20:
        return None
    for period, divisors in _DIVISORS.items():
        if any(share(np.abs(values * it - np.round(values * it)) < 0.16) > 0.98 for it in divisors):
            return period
    return None

"""A file that gives each customer's tenure and says who left."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools
from survpipe.data.units import days_in
from survpipe.ingest.histories.intervals import months_in
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.customers import Successions, is_id_like
from survpipe.ingest.propose.draft import DeadEnd, Draft
from survpipe.ingest.propose.profile import Profile, best_named, share, unlike
from survpipe.ingest.propose.sightings import find_last_sighting
from survpipe.ingest.propose.statuses import find_cause, find_status, write_status
from survpipe.ingest.propose.vocabulary import PERIODS, period_in

NO_TIME = (
    "Nothing says how long each customer stayed. Export a sign-up and a cancellation date, or a tenure and a "
    "churn flag, or a log with a customer and a date in each row."
)
_MOST_OFFERED = 8
_LONGEST_LIFE = 80  # years
_LONGEST_CAREER = 45  # years
_TERMS = (1, 2, 3, 6, 12, 18, 24, 36, 48, 60, 7, 14, 30, 90, 180, 365, 730)  # of contracts, in months or days
_DIVISORS = {"month": (30, 365 / 12, 365.25 / 12, 30.44), "year": (365, 365.25)}


def named_tenures(profiles: Sequence[Profile]) -> list[Profile]:
    possible = [it for it in profiles if _could_be_time(it) and not _is_term(it)]
    # A column that is called `month` and runs from 1 to 12 is more likely the calendar's.
    return unlike(best_named((it for it in possible if it.hint("tenure") > 1 or not _is_calendar(it)), "tenure"))


def propose_tenures(draft: Draft, profiles: Sequence[Profile], ids: Profile | None) -> Profile:
    profiles = [it for it in profiles if it is not ids]
    if seen := find_last_sighting(draft, profiles, [it for it in profiles if _could_be_time(it)]):
        _find_unit(draft, seen, [it for it in profiles if it.name not in draft.columns()])
        if ids is None:
            _find_count(draft, profiles)
        return seen
    duration = _find_duration(draft, profiles)
    others = [it for it in profiles if it is not duration]
    times = duration.values
    below = (it for it in others if it.kind == "number" and share(it.values < times) > 0.9)
    if entries := best_named(below, "entry"):
        draft.set("entry", entries[0].name, "Named like the tenure at first sight, and below the duration.")
    elif ids and _rises_evenly(Successions.of(ids, times), duration):
        draft.set("rows", "snapshots", "Each customer has a row for each step of tenure.")
    lacking = f"No column says who left. Export one beside {quoted(duration.name)}, with former customers included."
    status = find_status(draft, others, _witnesses(duration, others), lacking)
    write_status(draft, status, "Says who left.")
    _find_unit(draft, duration, others)
    if ids is None:
        _find_count(draft, profiles)
    elif not status.profile.filled[-1] and ids.share_like(r"\d") > 0.9 and (last := _last_word(ids)):
        draft.ignore(ids.name, [last], "The last row is no customer: it has a word for an id, and no status.")
    if not {"entry", "rows"} & set(draft.keys):
        find_cause(draft, others, status.rows("churned"))
    return duration


def _could_be_time(profile: Profile) -> bool:
    is_year = share((profile.values > 1900) & (profile.values < 2100), profile.filled) == 1
    return profile.kind == "number" and profile.distinct > 2 and share(profile.values >= 0) > 0.5 and not is_year


def _is_term(profile: Profile) -> bool:
    """A length that is always one of 1, 6, 12 and 24 is the contract's."""
    values = profile.values[profile.filled]
    return bool(profile.distinct <= 8 and values.max() >= 12 and np.isin(values, _TERMS).all())


def _is_calendar(profile: Profile) -> bool:
    return (period_in(profile.name), np.nanmax(profile.values)) in (("month", 12), ("day", 31), ("quarter", 4))


def _find_duration(draft: Draft, profiles: Sequence[Profile]) -> Profile:
    if len(named := named_tenures(profiles)) == 1:
        draft.set("duration", named[0].name, f"Named like a tenure, and runs up to {_longest(named[0]):g}.")
        return named[0]
    possible = [it for it in profiles if _could_be_time(it) and not is_id_like(it) and not it.hint("revenue")]
    if not (candidates := named or sorted(possible, key=lambda it: not period_in(it.name))[:_MOST_OFFERED]):
        raise DeadEnd("duration", NO_TIME)
    answers: dict[str, Profile | None] = {f"{quoted(it.name)}, up to {_longest(it):g}": it for it in candidates}
    text = "Which column says how long each customer had been one, on leaving or at the export?"
    if not (duration := draft.ask("duration", text, answers | {"none of these": None})):
        raise DeadEnd("duration", NO_TIME)
    draft.set("duration", duration.name, "The tenure.")
    return duration


def _longest(duration: Profile) -> float:
    return float(np.nanmax(duration.values[:-1]))  # the last row may hold totals


def _last_word(ids: Profile) -> str | None:
    text = ids.column.text[-1].as_py()
    return text if text and not any(map(str.isdigit, text)) else None


def _rises_evenly(pairs: Successions, duration: Profile) -> bool:
    steps = pairs.steps(duration.values)
    return len(steps) > 0.3 * len(duration) and share(np.abs(steps - np.median(steps)) < 0.1 * np.median(steps)) > 0.8


def _witnesses(duration: Profile, profiles: Sequence[Profile]) -> list[Bools]:
    """Those who left have a reason or a date for it. When a study ends, all the others have the longest time."""
    found = [it.filled for it in profiles if it.hint("reason") or (it.kind == "date" and it.hint("end"))]
    early = duration.values < _longest(duration)
    return [rows for rows in (*found, early) if min(rows.sum(), (~rows).sum()) >= 20]


def _find_unit(draft: Draft, duration: Profile, profiles: Sequence[Profile]) -> None:
    longest = _longest(duration)
    monthly = [it for it in profiles if _speaks_of_months(it)]
    # A policy is paid by the month and lasts for years. It takes both a price and a contract to rule years out.
    shortest = 12 if len({it.kind for it in monthly}) == 2 else _LONGEST_CAREER
    if period := period_in(duration.name):
        why = "From the tenure's name."
    elif period := _period_by_dates(duration, profiles):
        why = "The unit in which the tenure agrees with the file's dates."
    elif period := _period_by_fractions(duration):
        why = "In this unit, each tenure is a whole number of days."
    elif longest / 12 > _LONGEST_LIFE:
        period, why = "day", "In any longer unit, the tenure would be too long."
    elif monthly and (shortest < longest <= 130 or _accumulates(duration, monthly, profiles)):
        period, why = "month", f"It runs up to {longest:g}, and {quoted(monthly[0].name)} counts in months."
    else:
        periods = [it for it in ("month", "year", "week", "day") if longest * days_in(it) <= 365 * _LONGEST_LIFE]
        answers = {f"{it}s, so up to {longest * days_in(it) / days_in('year'):.2g} years": it for it in periods}
        text = f"In which unit is {quoted(duration.name)}, which runs up to {longest:g}?"
        period, why = draft.ask("time_unit", text, answers), "The unit of the tenure."
    draft.set("time_unit", f"{period}s", why)


def _speaks_of_months(profile: Profile) -> bool:
    if profile.kind == "number":
        return period_in(profile.name) == "month" and profile.hint("revenue") > 0
    return any(months_in(level) == 1 for level in profile.levels)


def _accumulates(duration: Profile, monthly: Sequence[Profile], profiles: Sequence[Profile]) -> bool:
    """Whether some total is a monthly amount times the tenure."""
    products = [it.values * duration.values for it in monthly]
    return any(share(np.abs(it.values - total) < 0.2 * total) > 0.8 for it in profiles for total in products)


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


def _find_count(draft: Draft, profiles: Sequence[Profile]) -> None:
    """In an aggregated file, no two rows agree in all the other columns, although chance would have many agree."""
    usable = [it for it in profiles if it.kind != "unusable"]
    for count in (it for it in usable if it.is_whole and it.name not in draft.columns() and (it.values >= 0).all()):
        keys = [it for it in usable if it is not count and (it.levels or it.name in draft.columns())]
        is_grid = np.prod([float(it.distinct) for it in keys]) < len(count) ** 2 / 10
        if count.distinct < 2 or is_id_like(count) or not (count.hint("count") or is_grid):
            continue
        is_aggregated = not pd.DataFrame({it.name: it.column.codes for it in keys}).duplicated().any()
        if not (is_aggregated or (count.hint("count") and len(keys) == len(usable) - 1)):
            continue
        answers = {"each row stands for that many customers": True, "each row is one customer": False}
        text = f"Does {quoted(count.name)} count customers?"
        if (is_aggregated and is_grid and count.hint("count")) or draft.ask("count", text, answers):
            draft.set("count", count.name, "Each row stands for this many customers.")
            return

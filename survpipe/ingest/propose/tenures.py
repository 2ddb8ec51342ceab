"""A file that gives each customer's tenure and says who left."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools
from survpipe.data.units import days_in
from survpipe.ingest.checks.giveaways_of_rows import rises_of, sign_of_sightings
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.customers import Successions, is_id_like
from survpipe.ingest.propose.draft import DeadEnd, Draft
from survpipe.ingest.propose.non_paying import ignore_non_paying
from survpipe.ingest.propose.profile import Profile, best_named, share, unlike
from survpipe.ingest.propose.sightings import find_last_sighting
from survpipe.ingest.propose.spans import FIRST_PERIOD
from survpipe.ingest.propose.statuses import find_cause, find_status, write_status
from survpipe.ingest.propose.tenure_doubts import TERMS, is_year, question_tenure
from survpipe.ingest.propose.units import find_unit, longest_of
from survpipe.ingest.propose.vocabulary import PERIODS, is_made_of, period_in
from survpipe.ingest.propose.windows import find_window

NO_TIME = (
    "Nothing says how long each customer stayed. Export a sign-up and a cancellation date, or a tenure and a "
    "churn flag, or a log of payments, of visits, or of sign-ups and cancellations."
)
_MOST_OFFERED = 8


def named_tenures(profiles: Sequence[Profile]) -> list[Profile]:
    """Of the same tenure in several units, only the finest that names its own."""
    ranks = {it: _rank(it) for it in profiles if _could_be_time(it) and not _is_term(it)}
    named = [it for it, rank in ranks.items() if rank and rank == max(ranks.values())]
    named.sort(key=lambda it: (not period_in(it.name), -it.distinct))
    return named[:1] if all(_rise_together(named[0], it) for it in named[1:]) else unlike(named)


def _rank(profile: Profile) -> float:
    """A name of nothing but words for time and for being a customer, as `months_with_us` is, outranks its like."""
    name, strength = profile.name, profile.hint("tenure")
    is_plain = is_made_of(name, "tenure_word", "length", "belonging", "filler", *PERIODS)
    is_composed = is_plain and profile.hint("belonging") and (profile.hint("length") or period_in(name))
    if strength < 4 and (_is_calendar(profile) if strength == 1 else _is_window(profile)):
        return 0
    return max(strength, 2 if is_composed and not _is_birthday(profile) else 0) + 0.5 * bool(is_plain and strength)


def _rise_together(one: Profile, other: Profile) -> bool:
    return bool(pd.Series(one.values).corr(pd.Series(other.values)) > 0.97)


def counted_from_starts(profiles: Sequence[Profile]) -> list[Profile]:
    """Whatever their names, the numbers that count the time since a sign-up date."""
    starts = best_named((it for it in profiles if it.kind == "date" and it.distinct > 2), "start")
    times = (it for it in profiles if _could_be_time(it) and not is_id_like(it) and not it.hint("revenue"))
    return [it for it in times if any(_rise_together(replace(day, values=-day.values), it) for day in starts)]


def propose_tenures(draft: Draft, profiles: Sequence[Profile], ids: Profile | None) -> Profile:
    profiles = [it for it in profiles if it is not ids]
    if seen := find_last_sighting(draft, profiles, [it for it in profiles if _could_be_time(it)]):
        find_unit(draft, seen, [it for it in profiles if it.name not in draft.columns()])
        if ids is None:
            _find_count(draft, profiles)
        return seen
    duration = _find_duration(draft, profiles, ids)
    others = [it for it in profiles if it is not duration]
    duration = _without_placeholders(draft, duration)
    times = duration.values
    below = (it for it in others if it.kind == "number" and share(it.values < times) > 0.9)
    if entries := best_named(below, "entry"):
        draft.set("entry", entries[0].name, "Named like the tenure at first sight, and below the duration.")
    lacking = f"No column says who left. Export one beside {quoted(duration.name)}, with former customers included."
    status = find_status(draft, others, _witnesses(duration, others), lacking)
    if ids and not entries:
        named = ids.filled
        if sign := sign_of_sightings(*rises_of(ids.column.codes[named], times[named], status.rows("churned")[named])):
            draft.set("rows", "snapshots", f"Each customer has several rows, with the tenure rising {sign}.")
    write_status(draft, status, "Says who left.")
    if not {"entry", "rows"} & set(draft.keys):
        draft.leavers = status.rows("churned")
        find_cause(draft, others, draft.leavers)
    find_unit(draft, duration, others)
    if not {"entry", "rows"} & set(draft.keys):
        find_window(draft, status, duration, others)
    first_period = 1.5 if (unit := draft.keys["time_unit"]) == "periods" else FIRST_PERIOD / days_in(unit)
    ignore_non_paying(draft, others, status.rows("churned"), times > first_period)
    if share(duration.values > 0, status.rows("active")) < 0.01 and status.rows("active").any():
        raise DeadEnd("duration", f"{quoted(duration.name)} gives no tenure for the active customers. Export that too.")
    if "window" not in draft.keys:
        question_tenure(draft, duration, others, status)
    if ids is None:
        _find_count(draft, profiles)
    elif not status.profile.filled[-1] and ids.share_like(r"\d") > 0.9 and (last := _last_word(ids)):
        draft.ignore(ids.name, [last], "The last row is no customer: it has a word for an id, and no status.")
    return duration


def _could_be_time(profile: Profile) -> bool:
    is_amount = profile.kind == "number" and profile.distinct > 2 and share(profile.values >= 0) > 0.5
    return is_amount and not is_year(profile)


def _is_term(profile: Profile) -> bool:
    """A length that is always one of 1, 6, 12 and 24 is the contract's."""
    values = profile.values[profile.filled]
    return bool(profile.distinct <= 8 and values.max() >= 12 and (np.isin(values, TERMS) | (values % 5 == 0)).all())


def _is_window(profile: Profile) -> bool:
    """Active days that never exceed a month's are the use in one month."""
    return period_in(profile.name) == "day" and bool(np.nanmax(profile.values) <= 31)


def _is_birthday(profile: Profile) -> bool:
    """An account's age is a tenure, and a customer's age is not, unless it is counted in days."""
    return profile.hint("age") > 0 and not profile.hint("contract") and period_in(profile.name) in (None, "year")


def _is_calendar(profile: Profile) -> bool:
    """A column that is called `month` and runs from 1 to 12 is more likely the calendar's."""
    last = np.nanmax(profile.values)
    is_end_of_study = share(profile.values == last) > 0.4
    return (period_in(profile.name), last) in (("month", 12), ("day", 31), ("quarter", 4)) and not is_end_of_study


def _counts_periods(profile: Profile, ids: Profile) -> bool:
    """Each customer's rows are numbered from the same first period on, however like a calendar's month it looks."""
    pairs, firsts = Successions.of(ids, profile.values), pd.Series(profile.values).groupby(ids.column.codes).min()
    is_numbered = len(pairs) > 0.5 * len(ids) and share(pairs.steps(profile.values) == 1) > 0.95
    return is_numbered and share((firsts == firsts.min()).to_numpy()) > 0.95


def _find_duration(draft: Draft, profiles: Sequence[Profile], ids: Profile | None) -> Profile:
    counters = (it for it in profiles if ids and it.is_whole and it.hint("tenure") and _counts_periods(it, ids))
    if len(named := named_tenures(profiles) or list(counters)) == 1:
        draft.set("duration", named[0].name, f"Named like a tenure, and runs up to {longest_of(named[0]):g}.")
        return named[0]
    if not named and len(counted := counted_from_starts(profiles)) == 1:
        draft.set("duration", counted[0].name, "It falls in step with the day of signing up.")
        return counted[0]
    possible = [it for it in profiles if _could_be_time(it) and not is_id_like(it) and not it.hint("revenue")]
    possible = [it for it in possible if not (it.hint("not_a_time") or it.hint("code"))]
    possible.sort(key=lambda it: (it.hint("silence"), not period_in(it.name)))
    if not (candidates := named or possible[:_MOST_OFFERED]):
        raise DeadEnd("duration", NO_TIME)
    answers: dict[str, Profile | None] = {f"{quoted(it.name)}, up to {longest_of(it):g}": it for it in candidates}
    text = "Which column says how long each customer had been one, on leaving or at the export?"
    if not (duration := draft.ask("duration", text, answers | {"none of these": None})):
        raise DeadEnd("duration", NO_TIME)
    draft.set("duration", duration.name, "The tenure.")
    return duration


def _without_placeholders(draft: Draft, duration: Profile) -> Profile:
    """Words among the numbers, and nines such as 999 far above all the others, stand for an unknown tenure."""
    *_, second, top = np.unique(duration.values[duration.filled])
    nines = (duration.values == top) & (top in (99, 999, 9999) and top > 3 * second)
    if texts := [*duration.column.missing, *duration.texts_at(nines)]:
        draft.add("missing", texts, f"Written where {quoted(duration.name)} is not known.")
    return replace(duration, values=np.where(nines, np.nan, duration.values))


def _last_word(ids: Profile) -> str | None:
    text = ids.column.text[-1].as_py()
    return text if text and not any(map(str.isdigit, text)) else None


def _witnesses(duration: Profile, profiles: Sequence[Profile]) -> list[Bools]:
    """Those who left have a reason or a date for it. When a study ends, all the others have the longest time."""
    found = [it.filled for it in profiles if it.hint("reason") or (it.kind == "date" and it.hint("end"))]
    early = duration.values < longest_of(duration)
    return [rows for rows in (*found, early) if min(rows.sum(), (~rows).sum()) >= 20]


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

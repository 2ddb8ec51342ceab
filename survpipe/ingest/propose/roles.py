"""Guesses which columns hold the id, the times, the event and the revenue. Names suggest; values must agree."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date

import numpy as np

from survpipe.config import Data
from survpipe.errors import Refusal
from survpipe.ingest.dates import read_dates
from survpipe.ingest.events import NO, YES, event_key, read_events, says_active
from survpipe.ingest.propose.draft import Setting, chosen
from survpipe.ingest.propose.profile import Profile, words_of

# For each role, patterns for its name from the most telling to the least.
_PERSON = "customer|cust|client|account|user|member|subscriber|employee|patient|kunden?"
_KEY = "id|key|number|no|nr|num|uuid|ref"
_ID = (rf"^(?:{_PERSON}) ?(?:{_KEY})$", r"^id$", rf"^(?:{_PERSON})$", r"id$|uuid", r"e ?mail|^phone(?: number)?$")
_START = (
    r"sign(?:ed)? ?up|join(?:ed)?|hired?|subscribed|(?:customer|member) since",
    r"start(?:ed)?|begin|beginn|activat\w+",
    r"created|registered|registration|open(?:ed)?|from|since",
)
_LEAVING = r"churn\w*|cancel\w*|attrition|terminat\w+|exit(?:ed)?|left|unsubscribed|deactivat\w+|\w*kündig\w+"
_END = (_LEAVING, r"end(?:ed|e)?|closed?|stop(?:ped)?|until|to")
_UNITS = "days?|weeks?|months?|years?"
_DURATION = (
    "tenure",
    rf"(?:{_UNITS}) (?:at|with|as) (?:company|customer|us)|(?:account|subscription|membership) (?:length|age)",
    rf"^(?:duration|lifetime|survival|follow ?up)(?: time)?(?: in)?(?: (?:{_UNITS}))?$",
    rf"^(?:{_UNITS}) (?:active|subscribed)$|^(?:time|t|t?stop|futime|{_UNITS})$",
)
_ENTRY = (r"^(?:entry|from|t?start|first seen)(?: time| tenure)?$",)
_EVENT = (_LEAVING, r"^(?:event|observed|dead|died|(?:is )?(?:active|retained|censored))$", r"status$|^state$")
_REVENUE = (
    r"mrr|(?:monthly|recurring) ?(?:charges?|fee|revenue|price|amount|bill|spend)",
    r"arr|revenue|fee|price|(?:subscription|plan) (?:cost|amount)|^(?:cost|amount|charges)$",
)
_NOT_RECURRING = r"total|lifetime|ltv|cumulative|setup|late"
_CHURNED = rf"{_LEAVING}|attrited|inactive|not active|closed|lost|ended|expired|former|lapsed|dead"
_ACTIVE = r"active|current|stayed|joined|existing|retained|open|live|alive|subscribed|trial\w*|past due|not? churn\w*"
_MAX_STATUSES = 12
_OPEN_AS_OF = Setting("as_of", None, "CHOOSE the day of the export, as YYYY-MM-DD.")


def _best(profiles: Sequence[Profile], patterns: Sequence[str], fits: Callable[[Profile], bool]) -> list[Profile]:
    """The columns with fitting values under the most telling name."""
    for pattern in patterns:
        if found := [profile for profile in profiles if profile.named(pattern) and fits(profile)]:
            return found
    return []


def _open_choice(key: str, what: str, candidates: Sequence[Profile]) -> Setting:
    names = ", ".join(profile.name for profile in candidates[:30]) or "none found"
    return Setting(key, None, f"CHOOSE {what}. Candidates: {names}.")


def is_id_like(profile: Profile) -> bool:
    if profile.kind == "number" and profile.values is not None:
        counts_rows = profile.distinct == len(profile.values) == np.ptp(profile.values) + 1
        return bool(counts_rows) or profile.named(r"id$|uuid|^(?:\w+ )+(?:number|no|nr)$")
    return profile.kind == "text" and profile.distinct > max(20, 0.9 * len(profile.column))


def guess_id(profiles: Sequence[Profile]) -> Setting:
    def fits(profile: Profile) -> bool:
        needed = 0.05 if profile.named(f"{_ID[0]}|{_ID[1]}") else 0.8
        return profile.kind in ("text", "number") and profile.distinct > needed * len(profile.column)

    if found := _best(profiles, _ID, fits):
        best = max(found, key=lambda profile: profile.distinct)
        return Setting("id", best.name, f"Named like an id: {best.distinct:,} values in {len(best.column):,} rows.")
    return Setting("id", "COLUMN", "No column looks like a customer id, so rows are numbered.", offered=True)


def guess_outcomes(profiles: Sequence[Profile]) -> Iterator[list[Setting]]:
    """Each way to describe time and churn, the most informative first. The last may leave choices open."""
    dates = [profile for profile in profiles if profile.kind == "date"]
    starts = _best(dates, _START, lambda profile: not profile.named(f"{_LEAVING}|trial|period|birth"))
    ends = _best(dates, _END, lambda profile: profile not in starts and not profile.named("trial|period"))
    durations = _best(profiles, _DURATION, _could_be_time)
    if len(starts) == len(ends) == 1:
        event = _event(profiles, None)
        yield _dates(starts[0], ends[0]) + (event if all(setting.value for setting in event) else [])
    if len(durations) == 1:
        yield _duration(durations[0], profiles) + _event(profiles, durations[0])
    elif len(dates) >= 2:
        yield [
            _open_choice("start_date", "the sign-up date", dates),
            _open_choice("end_date", "the cancellation date, empty for active customers", dates),
            _OPEN_AS_OF,
        ]
    else:
        candidates = durations or [profile for profile in profiles if _could_be_time(profile)]
        yield [_open_choice("duration", "the tenure at churn or at last sight", candidates), *_event(profiles, None)]


def _could_be_time(profile: Profile) -> bool:
    values = profile.values
    return values is not None and profile.distinct > 2 and (values >= 0).mean() > 0.5


def _dates(start: Profile, end: Profile) -> list[Setting]:
    settings = [
        Setting("start_date", start.name, "Dates, named like a sign-up."),
        Setting("end_date", end.name, "Dates, named like a cancellation. An empty cell or a later date means active."),
    ]
    today = date.today()
    try:
        days = read_dates(start.column, end.column, today, None).start
    except Refusal as refusal:
        return [*settings, Setting("date_format", None, f"CHOOSE how dates are written: {refusal}"), _OPEN_AS_OF]
    days = np.sort(days[~np.isnat(days)])
    past = days[days <= np.datetime64(today)]
    latest = (past if len(past) >= 0.99 * len(days) else days)[-1]  # a few starts may be scheduled or mistyped
    why = "The latest start date. Replace it with the day of the export, since later cancellations count as active."
    unit = "days" if latest - days[0] < np.timedelta64(90, "D") else "months"
    return [*settings, Setting("as_of", str(latest), why), Setting("time_unit", unit, "The unit of the report.")]


def _duration(duration: Profile, profiles: Sequence[Profile]) -> list[Setting]:
    times = duration.values
    assert times is not None
    longest = np.nanmax(times)
    settings = [Setting("duration", duration.name, f"Named like a tenure, and runs up to {longest:g}.")]
    for entry in _best(profiles, _ENTRY, lambda it: it.values is not None and (it.values < times).mean() > 0.9)[:1]:
        settings.append(Setting("entry", entry.name, "Named like the tenure at first sight, and below the duration."))
    if named := re.search(rf"\b({_UNITS})\b", duration.words):
        return [*settings, Setting("time_unit", named[1].removesuffix("s") + "s", "From the duration's name.")]
    why = "A guess from the range: check it. One of days, weeks, months and years."
    return [*settings, Setting("time_unit", "days" if longest > 200 else "months", why)]


def _event(profiles: Sequence[Profile], duration: Profile | None) -> list[Setting]:
    statuses = [it for it in profiles if it.kind in ("text", "number") and it.distinct <= _MAX_STATUSES]
    flags = [it for it in statuses if it.distinct > 1 and _coding(it) is not None]
    found, why = _best(flags, _EVENT, lambda it: not it.named("marital|payment")), "Named like the outcome."
    if not found and duration:
        found = [flag for flag in flags if _ends_the_study(flag, duration)]
        why = "Every row without it has the longest duration, as when a study ends."
    codings = [[Setting("event", flag.name, why), *(_coding(flag) or [])] for flag in found]
    outcomes = [_outcome(flag, coding) for flag, coding in zip(found, codings, strict=True)]
    if outcomes and all(np.array_equal(outcomes[0], other, equal_nan=True) for other in outcomes):
        return codings[0]
    if not found and len(named := _best(statuses, _EVENT, lambda it: not it.named("marital|reason"))) == 1:
        values = ", ".join(sorted(named[0].column.distinct.to_pylist()))
        return [
            Setting("event", named[0].name, why),
            Setting("churned", None, f"CHOOSE the values that mean churn, as a list. Candidates: {values}."),
            Setting("active", None, "CHOOSE the values that mean still a customer: all of the others."),
        ]
    return [_open_choice("event", "the column that says who churned", found or flags or statuses)]


def _outcome(flag: Profile, coding: list[Setting]) -> np.ndarray:
    return read_events(flag.column, Data(**chosen(coding)))[0]


def _ends_the_study(flag: Profile, duration: Profile) -> bool:
    if flag.values is None or duration.values is None:
        return False
    others = duration.values[flag.values == 0]
    return len(others) >= 20 and bool((others == np.nanmax(duration.values)).all())


def _coding(profile: Profile) -> list[Setting] | None:
    """The lists that the column needs, if any. None: its values do not say what they mean."""
    column = profile.column
    texts = {
        event_key(text): text for text in column.distinct.filter(~column.is_null_word(column.distinct)).to_pylist()
    }
    inverted = says_active(profile.name)
    if set(texts) <= {*YES, *NO} and not inverted:
        return []
    lists: dict[bool, list[str]] = {True: [], False: []}
    for key, text in sorted(texts.items()):
        if (word := key.rstrip(".")) in (*YES, "y", "t", "ja", *NO, "n", "f", "nein"):
            lists[(word in (*YES, "y", "t", "ja")) != inverted].append(text)
        elif meaning := re.match(rf"(?:(?P<active>{_ACTIVE})|{_CHURNED})\b", words_of(text)):
            lists[not meaning["active"]].append(text)
        else:
            return None
    if not all(lists.values()):
        return None
    return [
        Setting("churned", lists[True], "The values that seem to mean churn. Check them."),
        Setting("active", lists[False], "The values that seem to mean still a customer."),
    ]


def guess_revenue(profiles: Sequence[Profile]) -> list[Setting]:
    found = _best(profiles, _REVENUE, lambda it: it.kind == "number" and not it.named(_NOT_RECURRING))
    if len(found) != 1:
        candidates = f" Candidates: {', '.join(profile.name for profile in found)}." if found else ""
        return [Setting("revenue", "COLUMN", f"Recurring revenue adds money to the report.{candidates}", offered=True)]
    name = found[0].name
    periods = {_period(found[0].words)} - {None}
    for cycle in _best(profiles, [r"interval|billing (?:period|cycle|frequency)"], lambda it: it.kind == "text"):
        periods = periods or {_period(words_of(text)) for text in cycle.column.distinct[:_MAX_STATUSES].to_pylist()}
    if len(periods) > 1 or None in periods:
        why = "Named like revenue, but the billing period differs between rows. Convert it to one period first."
        return [Setting("revenue", name, why, offered=True)]
    return [
        Setting("revenue", name, "Named like recurring revenue."),
        Setting("revenue_per", next(iter(periods), "month"), "The period that it covers: day, week, month or year."),
    ]


def _period(words: str) -> str | None:
    patterns = {"month": "month(ly)?|mrr", "year": "year(ly)?|annual(ly)?|arr", "week": "week(ly)?", "day": "daily"}
    return next((period for period, pattern in patterns.items() if re.search(rf"\b({pattern})\b", words)), None)

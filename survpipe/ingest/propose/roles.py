"""Guesses which columns hold the id, the times and the revenue. Names suggest; values must agree."""

import re
from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from survpipe.base.errors import Refusal
from survpipe.ingest.parsing.dates import read_dates
from survpipe.ingest.parsing.events import words_of
from survpipe.ingest.propose.churn import LEAVING, guess_event
from survpipe.ingest.propose.draft import Setting, open_choice
from survpipe.ingest.propose.profile import Profile, best_named

# For each role, patterns for its name from the most telling to the least.
_PERSON = "(?:customer|cust|client|account|user|member|subscriber|employee|emp|patient|kunden?)s?"
_KEY = "id|key|number|no|nr|num|nummer|uuid|ref"
_ID = (rf"^(?:{_PERSON}) ?(?:{_KEY})$", r"^id$", rf"^(?:{_PERSON})$", r"id$|uuid", r"e ?mail|^phone(?: number)?$")
_START = (
    r"sign(?:ed)? ?up|join(?:ed)?|hired?|subscribed|(?:customer|member) since",
    r"start(?:ed)?|begin|\w*beginn|startdatum|début",
    r"activat\w+",
    r"created|registered|registration|open(?:ed)?|from|since",
)
_END = (LEAVING, r"end(?:ed|e|datum)?|vertragsende|fin|closed?|stop(?:ped)?|until|to")
_ASIDE = "trial|period|term|schedule\\w*"
_UNITS = "days?|weeks?|months?|years?"
_DURATION = (
    "tenure|ancienneté",
    rf"(?:{_UNITS}) (?:at|with|as) (?:company|customer|us)|(?:account|subscription|membership) (?:length|age)",
    rf"^(?:duration|lifetime|survival|follow ?up)(?: time)?(?: in)?(?: (?:{_UNITS}))?$",
    rf"^(?:{_UNITS}) (?:active|subscribed)$|^(?:time|t|t?stop|futime|{_UNITS})$",
)
_ENTRY = (r"^(?:entry|from|t?start|first seen)(?: time| tenure)?$",)
_REVENUE = (
    r"mrr|monatsbeitrag|(?:monthly|recurring) ?(?:charges?|fee|revenue|price|amount|bill|spend)",
    r"arr|revenue|fee|price|(?:subscription|plan) (?:cost|amount)|^(?:cost|amount|charges)$",
)
_NOT_RECURRING = r"total|lifetime|ltv|cumulative|setup|late"
_UNIX_DAY_ZERO = np.datetime64("1970-01-01")
_OPEN_AS_OF = Setting("as_of", None, "CHOOSE the day of the export, as YYYY-MM-DD.")


def is_id_like(profile: Profile) -> bool:
    if profile.kind == "number" and profile.values is not None:
        counts_rows = profile.distinct == len(profile.values) == np.ptp(profile.values) + 1
        return bool(counts_rows) or profile.named(r"id$|uuid|^(?:\w+ )+(?:number|no|nr)$")
    return profile.kind == "text" and profile.distinct > max(20, 0.9 * len(profile.column))


def guess_id(profiles: Sequence[Profile]) -> Setting:
    def fits(profile: Profile) -> bool:
        needed = 0.05 if profile.named(f"{_ID[0]}|{_ID[1]}") else 0.8
        return profile.kind in ("text", "number") and profile.distinct > needed * len(profile.column)

    if found := best_named(profiles, _ID, fits):
        best = max(found, key=lambda profile: profile.distinct)
        return Setting("id", best.name, f"Named like an id: {best.distinct:,} values in {len(best.column):,} rows.")
    return Setting("id", "COLUMN", "No column looks like a customer id, so rows are numbered.", offered=True)


def guess_outcomes(profiles: Sequence[Profile]) -> Iterator[list[Setting]]:
    """Each way to describe time and churn, the most informative first. The last may leave choices open."""
    dates = [profile for profile in profiles if profile.kind == "date"]
    starts = _unlike(best_named(dates, _START, lambda it: not it.named(f"{LEAVING}|{_ASIDE}|birth")))
    ends = _unlike(best_named(dates, _END, lambda it: it not in starts and not it.named(_ASIDE)))
    durations = best_named(profiles, _DURATION, _could_be_time)
    if len(starts) == len(ends) == 1:
        event = guess_event(profiles, None)
        # Where every row has an end date, only a status that is still unclear can tell who is active.
        needed = event[0].value and ends[0].missing_share == 0
        yield _dates(starts[0], ends[0]) + (event if needed or all(setting.value for setting in event) else [])
    if len(durations) == 1:
        yield _duration(durations[0], profiles) + guess_event(profiles, durations[0])
    elif len(dates) >= 2:
        yield [
            open_choice("start_date", "the sign-up date", starts or dates),
            open_choice("end_date", "the cancellation date, empty for active customers", ends or dates),
            _OPEN_AS_OF,
        ]
    else:
        candidates = durations or [profile for profile in profiles if _could_be_time(profile)]
        yield [
            open_choice("duration", "the tenure at churn or at last sight", candidates),
            *guess_event(profiles, None),
        ]


def _unlike(profiles: Sequence[Profile]) -> list[Profile]:
    """The first of each set of equal columns."""
    texts = [profile.column.text for profile in profiles]
    return [profile for place, profile in enumerate(profiles) if not any(map(texts[place].equals, texts[:place]))]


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
        starts, ends = read_dates([start.column, end.column], today, None)[0]
    except Refusal as refusal:
        return [*settings, Setting("date_format", None, f"CHOOSE how dates are written: {refusal}"), _OPEN_AS_OF]
    if not len(days := np.sort(starts[~np.isnat(starts)])):
        return [*settings, _OPEN_AS_OF]
    if len(early := np.flatnonzero((ends <= _UNIX_DAY_ZERO) & (ends < days[0]))):
        texts = sorted(end.column.text.take(early).unique().to_pylist())
        settings.append(Setting("missing", texts, "End dates before every start, which seem to stand for no end."))
    past = days[days <= np.datetime64(today)]
    latest = (past if len(past) >= 0.99 * len(days) else days)[-1]  # a few starts may be scheduled or mistyped
    why = "The latest start date. Replace it with the day of the export, since later cancellations count as active."
    unit = "days" if latest - days[0] < np.timedelta64(90, "D") else "months"
    return [*settings, Setting("as_of", str(latest), why), Setting("time_unit", unit, "The unit of the report.")]


def _duration(duration: Profile, profiles: Sequence[Profile]) -> list[Setting]:
    times = duration.values
    assert times is not None
    longest = np.nanmax(times)
    usual = np.nanmax(times[:-1])  # the last row may hold totals
    settings = [Setting("duration", duration.name, f"Named like a tenure, and runs up to {longest:g}.")]
    for entry in best_named(profiles, _ENTRY, lambda it: it.values is not None and (it.values < times).mean() > 0.9)[
        :1
    ]:
        settings.append(Setting("entry", entry.name, "Named like the tenure at first sight, and below the duration."))
    if named := re.search(rf"\b({_UNITS})\b", duration.words):
        return [*settings, Setting("time_unit", named[1].removesuffix("s") + "s", "From the duration's name.")]
    why = "A guess from the range: check it. One of days, weeks, months and years."
    return [*settings, Setting("time_unit", "days" if usual > 200 else "months", why)]


def guess_revenue(profiles: Sequence[Profile]) -> list[Setting]:
    found = best_named(profiles, _REVENUE, lambda it: it.kind == "number" and not it.named(_NOT_RECURRING))
    if len(found) != 1:
        candidates = f" Candidates: {', '.join(profile.name for profile in found)}." if found else ""
        return [Setting("revenue", "COLUMN", f"Recurring revenue adds money to the report.{candidates}", offered=True)]
    name = found[0].name
    periods = {_period(found[0].words)} - {None}
    for cycle in best_named(profiles, [r"interval|billing (?:period|cycle|frequency)"], lambda it: it.kind == "text"):
        periods = periods or {_period(words_of(text)) for text in cycle.column.distinct[:20].to_pylist()}
    currencies = [it for it in profiles if it.kind == "text" and it.named("currency(?: code)?$") and it.distinct > 1]
    if len(periods) > 1 or None in periods or currencies:
        what = "currency" if currencies else "billing period"
        why = f"Named like revenue, but the {what} differs between rows. Convert it to one {what} first."
        return [Setting("revenue", name, why, offered=True)]
    return [
        Setting("revenue", name, "Named like recurring revenue."),
        Setting("revenue_per", next(iter(periods), "month"), "The period that it covers: day, week, month or year."),
    ]


def _period(words: str) -> str | None:
    patterns = {"month": "month(ly)?|mrr", "year": "year(ly)?|annual(ly)?|arr", "week": "week(ly)?", "day": "daily"}
    return next((period for period, pattern in patterns.items() if re.search(rf"\b({pattern})\b", words)), None)

"""What the days of a log's bills say: how late a payment may come, and how far the record runs."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from survpipe.base.arrays import Bools, Floats
from survpipe.data.periods import months_in
from survpipe.data.units import days_in
from survpipe.ingest.propose.as_of import latest_past, today, write_as_of
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.profile import Profile, iso, share
from survpipe.ingest.propose.vocabulary import PERIODS, meaning

# Each billing period, and by how many days a wait may differ from it.
_SLACKS = {"week": 1, "month": 10, "2 months": 4, "quarter": 10, "4 months": 4, "6 months": 10, "year": 10}
_SLACKS |= {"2 years": 4, "3 years": 4}
BILLING_PERIODS = tuple(_SLACKS)
_UNITS = tuple(it for it in _SLACKS if it in PERIODS)  # those that `revenue_per` can name
_FEWEST_RENEWALS, _FEWEST_LATE = 500, 5
_FEWEST_DUES = 50
_SHORT_GRACE = 5  # days, which the lengths of months need


def days_of(period: str) -> float:
    return (months_in(period) or 0) * days_in("month")


def are_about(days: Floats, period: str) -> Bools:
    return np.abs(days - days_of(period)) <= _SLACKS[period] + 1e-9


def near_periods(days: Floats) -> dict[str, Bools]:
    return {it: are_about(days, it) for it in _UNITS}


def is_a_period(days: Floats) -> Bools:
    return np.logical_or.reduce([are_about(days, it) for it in BILLING_PERIODS])


def shared_period(days: Floats) -> str | None:
    return next((period for period, near in near_periods(days).items() if share(near) > 0.98), None)


def due_days(profiles: Sequence[Profile], ids: Profile, day: Profile, paid: Bools) -> Profile:
    """Dues that are paid once in each calendar month, on any day of it, keep the time of the months' first days."""
    months = day.values.astype("datetime64[D]").astype("datetime64[M]")
    firsts = np.where(day.filled, months.astype("datetime64[D]").astype(float), np.nan)
    kinds = (rows for it in profiles if it.kind == "text" for rows in it.levels.values() if share(rows, paid) > 0.5)
    for pairs in (Successions.of(ids, day.values, rows & paid) for rows in (paid, *kinds)):
        by_day, by_month = (share(are_about(pairs.steps(it), "month")) for it in (day.values, firsts))
        if len(pairs) >= _FEWEST_DUES and by_month > 0.9 > by_day + 0.2:
            return replace(day, values=firsts)
    return day


def settle_grace(draft: Draft, day: Profile, paid: Successions) -> None:
    """With the usual 30 days, a missed bill would be churn in July and none in June."""
    gaps = paid.steps(day.values)
    missed = ((gaps >= 59) & (gaps <= 62)).sum()
    monthly = near_periods(gaps)["month"].sum()
    if missed >= _FEWEST_LATE and monthly > missed:
        draft.set("grace_days", 31, f"{missed:,} times a customer misses one month and pays again. That is no churn.")
    elif any(meaning(value, "unsettled") for values in draft.keys.get("ignore", {}).values() for value in values):
        return  # a bill that is still open may yet be paid
    elif monthly >= _FEWEST_RENEWALS and np.ptp(day.values[day.filled]) > 180 and _late(gaps).sum() < _FEWEST_LATE:
        draft.set("grace_days", _SHORT_GRACE, "Renewals come on time, so a customer whose bill is missing has left.")


def _late(gaps: Floats) -> Bools:
    past_due = [gaps - days_in(period) for period in _UNITS[1:]]
    return np.logical_or.reduce([(it > 2) & (it < 32) for it in past_due])


def settle_last_day(draft: Draft, day: Profile, end: Profile | None) -> None:
    """Bills that are all dated on the 1st stand for their months."""
    last, why = latest_past(day.values), "The log's last day."
    days = day.values[day.filled].astype("datetime64[D]")
    if draft.keys["rows"] == "payments" and share(days == days.astype("datetime64[M]")) > 0.99:
        following = (np.datetime64(int(last), "D").astype("datetime64[M]") + 1).astype("datetime64[D]")
        due = float(following.astype(np.int64))
        due -= bool(end and (end.values == due - 1).any())  # a period may state its own last day
        if following <= np.datetime64(date.today()):
            last, why = due - 1, "The bills are dated on the 1st. This is the eve of the day when the last run out."
    if last > today():
        text = f"The log runs until {iso(last)}, which is after today. What are those later rows?"
        if draft.ask("as_of", text, {"true: the file's dates are shifted": False, "planned, and not yet real": True}):
            last, why = today(), "Today."
            draft.set("backdated", True, "What is dated later counts as unknown.")
    write_as_of(draft, last, float(np.nanmin(day.values)), why)

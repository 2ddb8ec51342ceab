"""Payments on top of a customer's regular ones. Some pay for a longer period, and have not had to be renewed yet."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools
from survpipe.ingest.propose.as_of import latest_past
from survpipe.ingest.propose.billing_days import BILLING_PERIODS, are_about, days_of, is_a_period
from survpipe.ingest.propose.cadence import Waits, days_named
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.profile import Profile, share
from survpipe.ingest.propose.spans import FIRST_PERIOD

_FEWEST_DUE = 5
_USUAL = ("year", "6 months", "quarter")


def are_on_top(ids: Profile, day: Profile, regular: Bools) -> Bools:
    """Rows on the day of a regular payment, or before one that needs no row to explain its wait or is not yet due.

    A discounted month leaves a hole among the regular payments, and a change to a yearly plan ends them.
    """
    gaps = Successions.of(ids, day.values, regular).steps(day.values)
    if share(is_a_period(gaps), gaps > 0) <= 0.6:
        return np.zeros(len(day), bool)
    order, usual = np.lexsort((~regular, day.values)), np.median(gaps[gaps > 0])
    days = pd.Series(np.where(regular, day.values, np.nan)[order], order).groupby(ids.column.codes[order])
    before, after = (it.sort_index().to_numpy() for it in (days.ffill(), days.bfill()))
    is_early = np.isnan(before) & (after - day.values < 0.5 * usual)
    # A row near the day of the next payment may be that payment, at a new price.
    is_running = (latest_past(day.values[regular]) - before <= usual) & (day.values - before < 0.8 * usual)
    return (before == day.values) | (after - before < 1.5 * usual) | is_early | is_running


def days_paid_for(
    draft: Draft, profiles: Sequence[Profile], ids: Profile, day: Profile, rows: Bools, regular: Bools, label: str
) -> float | None:
    """By each of these rows on top: 0 for a one-off, and None if they prove to be regular payments after all.

    Only a buyer who stayed for a period can show a renewal.
    """
    last_paid, may_be_a_change = _last_paid(ids, day, regular), _are_unfollowed(ids, day, rows, regular)
    gaps = Waits.of(day, Successions.of(ids, day.values, rows)).gaps
    due = {it: rows & (last_paid >= day.values + days_of(it)) for it in BILLING_PERIODS}
    renewed = {it: share(are_about(gaps, it), due[it]) for it in due if due[it].sum() >= _FEWEST_DUE}
    if period := next((it for it in renewed if renewed[it] > 0.5), None):
        return days_of(period)
    lapsed = [it for it in renewed if renewed[it] < 0.2]
    possible, sign = [it for it in _USUAL if it not in lapsed], "The log does not show if they recur"
    if named := _days_in_name(profiles, rows, _of_buyers(ids, rows, regular)):
        if named in map(days_of, possible):
            return named
        # Nobody subscribes to a day pass or a six-week course.
        possible = [it for it in BILLING_PERIODS if days_of(it) == named > FIRST_PERIOD]
        if not possible and not (may_be_a_change and named == days_of("month")):
            return 0
        if set(possible) & set(lapsed):
            sign = "They name a period, but are seldom renewed"
    elif "year" in lapsed:
        return 0
    text = f"The {label} come on top of the regular payments. {sign}. What are they?"
    answers = {"one-off charges": 0.0} | {f"an add-on that is paid every {it}": days_of(it) for it in possible}
    return draft.ask("ignore", text, answers | ({"a change of plan": None} if may_be_a_change else {}))


def days_stated(ids: Profile, day: Profile, end: Profile, rows: Bools, regular: Bools) -> float | None:
    """The same where each row has an end. A one-off may bear the period of the invoice that it is on."""
    lengths, usual = np.nan_to_num(end.values - day.values), _of_buyers(ids, rows, regular)
    days = float(np.median(lengths[rows]))
    if days > max(FIRST_PERIOD, 1.5 * np.median(lengths[usual])):
        return days
    return None if share(is_a_period(lengths), rows) > 0.5 and _are_unfollowed(ids, day, rows, regular) else 0


def _last_paid(ids: Profile, day: Profile, regular: Bools) -> np.ndarray:
    return pd.Series(np.where(regular, day.values, np.nan)).groupby(ids.column.codes).transform("max").to_numpy()


def _are_unfollowed(ids: Profile, day: Profile, rows: Bools, regular: Bools) -> bool:
    """Nothing shows that the regular payments go on, so these rows may be a change of plan."""
    return not (rows & (_last_paid(ids, day, regular) >= day.values)).any()


def _of_buyers(ids: Profile, rows: Bools, regular: Bools) -> Bools:
    return regular & np.isin(ids.column.codes, ids.column.codes[rows])


def _days_in_name(profiles: Sequence[Profile], rows: Bools, of_buyers: Bools) -> float:
    """A period that the buyers' regular payments name as well is their plan's."""
    for days in (days_named(it) for it in profiles if it.kind == "text" and it.levels):
        if (named := float(np.median(days[rows]))) and share(days == named, of_buyers) < 0.5:
            return named
    return 0

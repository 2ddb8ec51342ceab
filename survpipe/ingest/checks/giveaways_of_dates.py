"""What the starts and ends of subscriptions give away. Each check returns its evidence and remedy, or None."""

import math

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.config.source import Data
from survpipe.data.customers import Customers
from survpipe.ingest.histories.exclusions import Tally
from survpipe.ingest.problems import Doubt, counted

_FEWEST_SPELLS = 20
_LAST_WEEKS = 35  # days
_CROWDED = 5  # times the busiest other day
_CHURNS_DUE = 15  # none of so many happens by chance once in three million times
_NO_QUIET_SPELL = 100  # churns due. Whether they were purged or barred, only the rates seen since hold today.
_STATUS_REMEDY = "name the column that says who left in data.event, with data.confirmed: [active_past_end]"


def nobody_active(customers: Customers, data: Data) -> str | None:
    latest = customers.is_latest()
    if data.event or customers.is_active().any() or latest.sum() < _FEWEST_SPELLS:
        return None
    ends = customers.date_at(customers.duration)[latest]
    if data.rows != "subscriptions":
        return f"nobody is active on {data.as_of}: the last customer ends on {ends.max()}. Check data.as_of."
    last = np.sort(ends)[int(0.99 * len(ends))]
    if (rows := np.count_nonzero(ends == last)) >= max(_FEWEST_SPELLS, 0.2 * len(ends)):
        return (
            f"every row has an end in column '{data.end_date}', and {rows:,} of {len(ends):,} end on {last}. If those "
            f"are still active, list that date in data.missing as it is written, or {_STATUS_REMEDY}."
        )
    return (
        f"nobody is active: all {len(ends):,} customers have an end in column '{data.end_date}' by {data.as_of}. If "
        f"the file holds leavers only, export the active customers too. If that date is a contract's end or a last "
        f"visit, {_STATUS_REMEDY}."
    )


def recent_ends(customers: Customers, data: Data) -> str | None:
    """Most of those who were customers a few weeks ago have ended since, which never happened before."""
    if data.event or data.rows != "subscriptions" or not customers.is_active().any():
        return None
    assert customers.start_date is not None
    latest = customers.is_latest()
    start, end = customers.start_date[latest], customers.date_at(customers.duration)[latest]
    ended = customers.event[latest]
    present, gone = [], []
    for weeks_back in range(1, 7):
        day = np.datetime64(str(data.as_of)) - weeks_back * _LAST_WEEKS
        there = (start <= day) & (end > day)
        present.append(np.count_nonzero(there))
        gone.append(np.count_nonzero(there & ended & (end <= day + _LAST_WEEKS)))
    usual = sum(gone[1:]) / sum(present[1:]) if sum(present[1:]) else 1.0
    if present[0] < _FEWEST_SPELLS or gone[0] / present[0] <= max(0.5, 2 * usual):
        return None
    return (
        f"{gone[0]:,} of {present[0]:,} active customers end in the last five weeks by column '{data.end_date}', "
        f"against {usual:.0%} in such a time before. If that date is a last visit or the end of a paid period, name "
        f"the cancellation date in data.end_date, or {_STATUS_REMEDY}."
    )


def crowded_last_day(customers: Customers, data: Data) -> str | None:
    """Far more leave on the export's day than on any other, as when it stands in for later or unknown ends."""
    if data.rows != "subscriptions":
        return None
    days, counts = np.unique(customers.date_at(customers.duration)[customers.event], return_counts=True)
    if len(days) == 1 and counts[0] >= _FEWEST_SPELLS and _may_be_a_stamp(days[0], customers):
        return (
            f"all {counts[0]:,} churns fall on {days[0]} in column '{data.end_date}', whenever those customers joined. "
            "If that day only stands for the export's, name the day of each cancellation in data.end_date."
        )
    if len(days) < 2 or days[-1] != np.datetime64(str(data.as_of)):
        return None
    if counts[-1] < max(2 * _CROWDED, 0.1 * counts.sum(), _CROWDED * counts[:-1].max()):
        return None
    eve = days[-1] - 1
    return Doubt(
        f"{counts[-1]:,} of {counts.sum():,} churns fall on {days[-1]}, the export's day, in column '{data.end_date}', "
        f"and at most {counts[:-1].max():,} on any other day. If that day stands for a later or an unknown end, report "
        f"on the day before: set data.as_of: {eve} and data.backdated: true.",
        as_of=eve.item(),
        backdated=True,
    )


def _may_be_a_stamp(day: np.datetime64, customers: Customers) -> bool:
    """One cohort may end together. So may all contracts at a year's end, and then sign-ups go on after it."""
    assert customers.start_date is not None
    ends_month = day.astype("datetime64[M]") != (day + 1).astype("datetime64[M]")
    closes_books = ends_month and np.count_nonzero(customers.start_date > day) >= _FEWEST_SPELLS
    return not closes_books and bool(np.ptp(customers.tenure_on(day, customers.event)))


def purged_history(customers: Customers, data: Data) -> str | None:
    """Nobody left before some day, although at the rates seen since then many would have."""
    if data.rows != "subscriptions" or data.entry or not customers.event.any():
        return None
    assert customers.start_date is not None
    days = np.unique(customers.date_at(customers.duration)[customers.event])
    eve = days[0] - 1
    opened = max(customers.start_date.min(), np.datetime64(data.observed_from or customers.start_date.min()))
    # Some systems record ends only once a month, or once a year.
    if eve - opened <= max(np.timedelta64(31, "D"), 2 * np.median(np.diff(days)) if len(days) > 1 else eve - opened):
        return None
    then = customers.tenure_on(eve)
    entry = np.full(len(customers), -np.inf) if customers.entry is None else customers.entry
    times, hazard = _cumulative_hazard(customers, np.maximum(entry, np.where(then >= 0, then, -np.inf)))
    until = np.minimum(customers.duration, then)
    before = until > np.maximum(entry, 0)
    at_entry, at_eve = (hazard[np.searchsorted(times, time[before], "right")] for time in (entry, until))
    if (due := -np.expm1(at_entry - at_eve).sum()) < _CHURNS_DUE:
        return None
    return Doubt(
        f"no customer ends before {days[0]} in column '{data.end_date}', although about {due:,.0f} would have at "
        f"the rates seen since. If older cancellations were purged, set data.observed_from: {eve}.",
        is_settled=due >= _NO_QUIET_SPELL and len(days) >= _FEWEST_SPELLS,
        observed_from=eve.item(),
    )


def _cumulative_hazard(customers: Customers, entry: Floats) -> tuple[Floats, Floats]:
    """Nelson-Aalen from 0, where a handful at risk count as more, so that one churn among them proves nothing."""
    seen = entry < customers.duration
    times, events = np.unique(customers.duration[customers.event], return_counts=True)
    at_risk = np.searchsorted(np.sort(entry[seen]), times) - np.searchsorted(np.sort(customers.duration[seen]), times)
    return times, np.r_[0.0, np.cumsum(events / np.maximum(at_risk, _FEWEST_SPELLS))]


def placeholder_start(customers: Customers, tally: Tally, data: Data) -> str | None:
    """Many starts on one day long before all others, or any on a day from which computers count."""
    assert customers.start_date is not None
    days, counts = np.unique(customers.start_date[customers.is_latest()], return_counts=True)
    if len(days) < 10:
        return None
    gaps = np.diff(days).astype(np.int64)
    is_origin = np.isin(days[:-1].astype(str), ["0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "1970-01-01"])
    stands_apart = (gaps > max(366, 3 * np.median(gaps))) & ((counts[:-1] >= 10) | is_origin)
    if not len(suspects := np.flatnonzero(stands_apart[:3])):
        return None
    listed, rows = ", ".join(days[suspects].astype(str)), int(counts[suspects].sum())
    column = data.start_date or data.date
    share = (
        0.0 if data.is_log and data.start_date else (rows + len(tally.excluded)) / (tally.used + len(tally.excluded))
    )
    allowance = f" and data.max_excluded: {math.ceil(100 * share + 0.5) / 100:g}" * (share > data.max_excluded)
    return (
        f"column '{column}' starts {counted(rows, 'customer')} on {listed}, and nobody else until "
        f"{days[suspects[-1] + 1]}. If that day stands for an unknown start, fill in the real ones, or do without "
        f"them: list it in data.missing as it is written{allowance}."
    )

"""What the days of a log give away."""

import numpy as np

from survpipe.base.arrays import Ints
from survpipe.config.source import Data
from survpipe.ingest.histories.joining import Joined

_FEWEST = 20


def doubts_about_log(joined: Joined, customer: Ints, data: Data) -> dict[str, str]:
    """`customer` says whose each spell is."""
    found = {}
    if data.rows in ("payments", "activity") and not data.backdated:
        found["recent_ends"] = _stops_early(joined, data)
    if data.rows == "snapshots" or (data.rows == "payments" and not data.end_date and not data.interval):
        found["mixed_periods"] = _returns_like_clockwork(joined, customer, data)
    return {name: evidence for name, evidence in found.items() if evidence}


def _stops_early(joined: Joined, data: Data) -> str | None:
    """Whoever was due between the log's last day and `as_of` would seem to have left."""
    days = joined.days
    if len(days) < _FEWEST or joined.tally.used < 10 * _FEWEST:
        return None
    silence = int((np.datetime64(str(data.as_of)) - days[-1]).astype(np.int64))
    if silence <= max(7, data.grace / 2, 2 * np.diff(days[-_FEWEST:]).astype(np.int64).max()):
        return None
    return (
        f"the last day in column '{data.date}' is {days[-1]}, {silence:,} days before data.as_of, so active "
        f"customers seem to end there. If the export is that old, set data.as_of: {days[-1]}."
    )


def _returns_like_clockwork(joined: Joined, customer: Ints, data: Data) -> str | None:
    """Customers on a longer period than the config says seem to leave after each row, and to return with the next."""
    order = np.lexsort((joined.spells["starts"], customer))
    start, rows = joined.spells["starts"][order], joined.spells["periods"][order]
    returns = np.diff(customer[order]) == 0
    gaps = np.diff(start).astype(np.int64)[returns & (rows[:-1] == 1)]
    for months in (1, 3, 6, 12):
        regular = np.count_nonzero(np.abs(gaps - months * 30.4) <= 10)
        if regular >= max(_FEWEST, 0.4 * returns.sum()) and (data.rows == "payments" or regular > 0.5 * len(start)):
            return (
                f"{regular:,} times a customer leaves after one row, and returns about {months * 30.4:.0f} days "
                "later. If those rows pay for that long, use data.rows: payments with the column of billing periods "
                "in data.interval, or the period's end in data.end_date, or one period for all in data.revenue_per."
            )
    return None

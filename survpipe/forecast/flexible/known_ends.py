"""Churn that has shown itself already: scheduled ends, and payments that have run out.

Both are part of the churn that was due anyway, so they are not added on top of it.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from survpipe.base.arrays import Floats, Ints
from survpipe.data.customers import Customers
from survpipe.forecast.flexible.calendar import LEADS

_LEAST_UNANNOUNCED = 0.03
_MOST_LAPSED = 0.98
_CLEAR_Z = 3.0


@dataclass(frozen=True, eq=False)
class KnownEnds:
    """Tables have a row for each period ahead, and a column each for ordinary bins and for renewals."""

    unannounced: Floats = field(default_factory=lambda: np.ones((LEADS, 2)))
    variance: Floats = field(default_factory=lambda: np.zeros((LEADS, 2)))
    lapsed: float = 0.0  # the chance that a payment which has run out is the last
    lapsed_by_day: Floats | None = None  # the same by the days since, where the log's delays are known

    @classmethod
    def of(cls, due: Floats, scheduled: Floats, overdue: float, active: Customers) -> Self:
        """From the churn that is due and that is scheduled, and the churn that was due since estimates stopped."""
        announced = np.minimum(scheduled / np.maximum(due, 1e-9), 1 - _LEAST_UNANNOUNCED)
        lapsing = 0 if active.lapsing is None else int(active.lapsing.sum())
        lapsed = float(np.clip(overdue / lapsing, 0, _MOST_LAPSED)) if lapsing else 0.0
        by_day = _lapsed_by_day(active, overdue) if any(active.facts.delays) else None
        return cls(1 - announced, announced / np.maximum(due, 1), lapsed, by_day)

    def gone(self, customers: Customers) -> Floats:
        """Each customer's chance of having left already, unseen."""
        if customers.lapsing is None:
            return np.zeros(len(customers))
        if self.lapsed_by_day is None:
            return self.lapsed * customers.lapsing
        return self.lapsed_by_day.take(days_overdue(customers), mode="clip") * customers.lapsing


def days_overdue(customers: Customers) -> Ints:
    """0 for those who owe nothing, and for a payment that falls due on the day of the export."""
    if customers.overdue_since is None or customers.lapsing is None:
        return np.zeros(len(customers), dtype=np.intp)
    days = (np.datetime64(str(customers.facts.as_of)) - customers.overdue_since).astype(np.intp)
    return np.where(customers.lapsing, days, 0)


def _lapsed_by_day(active: Customers, overdue: float) -> Floats:
    """Of the past bills that were still unpaid after so many days, the share that ended in churn."""
    *paid, never = active.facts.delays
    later = sum(paid) - np.cumsum(paid)
    later[0] = sum(paid)  # the export may come before the day's payments
    log_odds, days = np.log((never + 0.5) / (later + 0.5)), days_overdue(active)[active.lapsing]

    def surplus(shift: float) -> float:
        return float(expit(log_odds.take(days, mode="clip") - shift).sum() - max(overdue, 0.5))

    # An invoice that is dated by its period leaves no gap when it is paid late. Then too many would seem gone.
    if surplus(0) > _CLEAR_Z * np.sqrt(max(overdue, 1)):
        log_odds -= brentq(surplus, 0, 100)
    return np.minimum(expit(log_odds), _MOST_LAPSED)


def ends_in(customers: Customers) -> Floats:
    """The time to each scheduled end, and infinity where there is none."""
    if customers.scheduled_end is None:
        return np.full(len(customers), np.inf)
    return np.nan_to_num(customers.tenure_on(customers.scheduled_end) - customers.duration, nan=np.inf)

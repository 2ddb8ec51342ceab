"""Churn that has shown itself already: scheduled ends, and payments that have run out.

Both are part of the churn that was due anyway, so they are not added on top of it.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.data.customers import Customers
from survpipe.forecast.flexible.calendar import LEADS

_LEAST_UNANNOUNCED = 0.03
_MOST_LAPSED = 0.98


@dataclass(frozen=True, eq=False)
class KnownEnds:
    """Tables have a row for each period ahead, and a column each for ordinary bins and for renewals."""

    unannounced: Floats = field(default_factory=lambda: np.ones((LEADS, 2)))
    variance: Floats = field(default_factory=lambda: np.zeros((LEADS, 2)))
    lapsed: float = 0.0  # the chance that a payment which has run out is the last

    @classmethod
    def of(cls, due: Floats, scheduled: Floats, overdue: float, lapsing: int) -> Self:
        """From the churn that is due and that is scheduled, and the churn that was due since estimates stopped."""
        announced = np.minimum(scheduled / np.maximum(due, 1e-9), 1 - _LEAST_UNANNOUNCED)
        lapsed = float(np.clip(overdue / lapsing, 0, _MOST_LAPSED)) if lapsing else 0.0
        return cls(1 - announced, announced / np.maximum(due, 1), lapsed)


def ends_in(customers: Customers) -> Floats:
    """The time to each scheduled end, and infinity where there is none."""
    if customers.scheduled_end is None:
        return np.full(len(customers), np.inf)
    return np.nan_to_num(customers.tenure_on(customers.scheduled_end) - customers.duration, nan=np.inf)

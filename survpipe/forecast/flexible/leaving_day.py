"""One day of the month on which many leave, whenever they joined, as where bills follow the calendar."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survpipe.base.arrays import Floats, Ints
from survpipe.data.customers import Customers
from survpipe.data.units import days_in

_LAST = 0  # stands for a month's last day, whatever its number
_LEAST_SHARE, _MOST_SHARE = 0.2, 0.98
_FEWEST_CHURNERS = 15


@dataclass(frozen=True)
class LeavingDay:
    """`share` of all churn falls on `day`, on top of an even spread."""

    day: int
    share: float

    @classmethod
    def find(cls, seen: Customers) -> Self | None:
        if seen.start_date is None or not seen.event.any():
            return None
        left = seen.take(seen.event)
        ends = left.date_at(left.duration)
        days = _day_of_month(ends)
        day = int(np.bincount(days).argmax())
        crowd = ends[days == day]
        share = len(crowd) / len(ends)
        if share < _LEAST_SHARE or len(crowd) < _FEWEST_CHURNERS:
            return None
        # One mass exit is no habit. And where they also joined on one day of the month, tenure tells the day already.
        alike = np.unique(crowd, return_counts=True)[1], np.bincount(_day_of_month(seen.start_date[seen.event]))
        if max(each.max() for each in alike) > len(crowd) / 2:
            return None
        return cls(day, min(share - (1 - share) / (days_in("month") - 1), _MOST_SHARE))

    def weight(self, after: np.ndarray, until: np.ndarray) -> Floats:
        """How much churn the days of each (after, until] hold, against as many ordinary days."""
        days = np.arange(after.min(), max(until.max(), after.max()) + 1)
        passed = np.cumsum(_day_of_month(days) == self.day)
        first, last = ((each - days[0]).astype(np.intp) for each in (after, np.maximum(until, after)))
        crowded = (passed[last] - passed[first]) * days_in("month") / np.maximum(last - first, 1)
        return 1 - self.share + self.share * crowded


def _day_of_month(dates: np.ndarray) -> Ints:
    month = dates.astype("datetime64[M]")
    return np.where((dates + 1).astype("datetime64[M]") > month, _LAST, (dates - month).astype(np.intp) + 1)

"""Time at risk, cut into pieces that each lie in one period of tenure and one of the calendar.

Times here are in periods. Tenure in (k - 1, k] is in bin k, and its phase runs from 0 to 1.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.customers import Customers
from survpipe.data.units import add_months, days_in

CALENDAR_PERIODS = 60  # all earlier ones count as one more
SLACK = 1e-7
_FEWEST_PERIODS = 3
_MOST_PERIODS = 150


@dataclass(frozen=True)
class Period:
    """A month, unless the history is too short or too coarse for months. Without dates, `name` may be empty."""

    name: str
    length: float  # in the run's time unit

    @classmethod
    def of(cls, customers: Customers, unit: str) -> Self:
        longest, is_dated = float(np.quantile(customers.duration, 0.99)), customers.start_date is not None
        lengths = {name: days_in(name) / days_in(unit) for name in ("month", "week", "day")}
        name = next((name for name, length in lengths.items() if longest >= _FEWEST_PERIODS * length), "day")
        if is_dated:
            ends = cls("month", lengths["month"]).count(customers, customers.duration)[customers.event]
            is_monthly = customers.facts.month_ends or np.count_nonzero((ends > 0) & (ends % 1 == 0)) > len(ends) / 4
            return cls("month", lengths["month"]) if is_monthly else cls(name, lengths[name])
        # Without dates the unit may be only a label.
        length = max(lengths[name], 1.0) if _are_whole(customers.duration) else lengths[name]
        length *= max(np.ceil(longest / length / _MOST_PERIODS), 1)
        return cls(next((name for name in lengths if lengths[name] == length and unit != "periods"), ""), float(length))

    def count(self, customers: Customers, tenure: Floats) -> Floats:
        """Each customer's tenure in periods. With dates, months are the calendar's even where the unit is not."""
        if customers.start_date is None or not self.counts_by_date(customers):
            return snapped(tenure / self.length)
        known = np.isfinite(tenure)
        days = np.floor(np.where(known, tenure, 0) * days_in(customers.facts.time_unit) + 0.5 + SLACK).astype(np.int64)
        return np.where(known, _in_months(customers).tenure_on(customers.start_date + days), tenure)

    def tenure(self, customers: Customers, periods: Ints) -> Floats:
        """The inverse of `count`."""
        if not self.counts_by_date(customers):
            return periods * self.length
        return customers.tenure_on(_in_months(customers).date_at(periods))

    def counts_by_date(self, customers: Customers) -> bool:
        has_anniversaries = customers.start_date is not None and not customers.facts.even_months
        return self.name == "month" and self.length > 1 and has_anniversaries

    def days_from(self, since: np.datetime64 | str, periods: Ints | int) -> np.ndarray:
        """So many periods after the day. From a month's last day, months end on their last days."""
        day = np.datetime64(str(since), "D")
        if self.name != "month":
            return day + np.asarray(periods) * int(days_in(self.name))
        is_last = int((day + 1).astype("datetime64[M]") != day.astype("datetime64[M]"))
        return add_months(day + is_last, periods) - is_last


@dataclass(frozen=True, eq=False)
class Pieces:
    row: Ints  # of the customers
    bin: Ints
    opens: Floats  # phases
    closes: Floats
    ago: Ints  # calendar periods before the day of the export: 0 is the one that ends on it
    event: Bools

    @classmethod
    def of(cls, entry: Floats, duration: Floats, event: Bools, age: Floats | None) -> Self:
        """`age` is the tenure that each row would have on the day of the export. Churn at time 0 has no piece."""
        entry, duration = snapped(np.maximum(entry, 0)), snapped(duration)
        first = np.floor(entry).astype(np.intp) + 1
        counts = np.where(duration > entry, np.ceil(duration).astype(np.intp) - first + 1, 0)
        row = np.repeat(np.arange(len(counts)), counts)
        bins = np.arange(len(row)) - (np.cumsum(counts) - counts - first)[row]
        opens, closes = np.maximum(entry[row] - bins + 1, 0), np.minimum(duration[row] - bins + 1, 1)
        left = event[row] & (bins >= duration[row])
        if age is None:
            return cls(row, bins, opens, closes, np.zeros_like(row), left)
        whole, phase = np.divmod(snapped(age), 1)
        # A calendar period ends wherever the phase is that of the day of the export.
        ago, cut = whole.astype(np.intp)[row] - bins, phase[row]
        is_late = closes > cut + SLACK
        early, late = np.flatnonzero(opens < cut - SLACK), np.flatnonzero(is_late)
        both = np.r_[early, late]
        return cls(
            row[both],
            bins[both],
            np.r_[opens[early], np.maximum(opens, cut)[late]],
            np.r_[np.minimum(closes, cut)[early], closes[late]],
            np.r_[ago[early] + 1, ago[late]].clip(0, CALENDAR_PERIODS),
            np.r_[(left & ~is_late)[early], left[late]],
        )

    def take(self, rows: Ints | Bools) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def snapped(times: Floats) -> Floats:
    """A time that is whole but for rounding is made whole."""
    whole = np.round(times)
    return np.where((times > whole - SLACK) & (times < whole + SLACK), whole, times)


def _in_months(customers: Customers) -> Customers:
    return replace(customers, facts=replace(customers.facts, time_unit="months"))


def _are_whole(times: Floats) -> bool:
    return bool((snapped(times) % 1 == 0).all())

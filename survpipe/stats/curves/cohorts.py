"""Retention by sign-up cohort, and churn by calendar month."""

from dataclasses import dataclass

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.stats.core.risk_set import distinct
from survpipe.stats.core.round_times import ABOUT_A_MONTH, round_times
from survpipe.stats.curves.product_limit import Curves

_MOST_COHORTS = 36
_MOST_TIMES = 37


@dataclass(frozen=True, eq=False)
class CohortRetention:
    """`survival` has a row for each cohort and a column for each time, with NaN in cells not yet observed."""

    names: list[str]
    cohort: Ints  # by row
    times: Floats
    survival: Floats


@dataclass(frozen=True, eq=False)
class CalendarChurn:
    """By calendar month. `exposure` is in customer-months."""

    months: np.ndarray
    active_at_start: Ints
    new: Ints
    churned: Ints
    exposure: Floats


def cohort_retention(
    start: np.ndarray, duration: Floats, event: Bools, entry: Floats | None, age: Floats, unit: str
) -> CohortRetention:
    """For customers observed from sign-up, whose tenure would by now be `age`.

    A cell counts as observed once the cohort's last sign-up has reached it.
    """
    month = start.astype("datetime64[M]").astype(np.int64)
    present = distinct(month)[0]
    length = next((each for each in (1, 3) if len(np.unique(present // each)) <= _MOST_COHORTS), 12)
    periods, cohort = distinct(month // length)
    reached = np.full(len(periods), np.inf)
    np.minimum.at(reached, cohort, age)

    # The oldest cohort sets the steps, unless it is a straggler such as a placeholder date.
    longest = float(np.quantile(reached[cohort], 0.999, method="higher"))
    times = round_times(longest, unit, min(_MOST_TIMES, int(longest / ABOUT_A_MONTH[unit]) + 1))
    curves = Curves.fit(duration, event, entry, cohort)
    survival = np.where(times <= reached[:, None] + curves.tolerance, curves.at(times).survival, np.nan)
    return CohortRetention([_cohort_name(period, length) for period in periods], cohort, times, survival)


def calendar_churn(
    entry: Floats, entered: np.ndarray, left: np.ndarray, event: Bools, is_new: Bools, as_of: np.datetime64
) -> CalendarChurn:
    """A row is exposed on each day from sign-up, or from the day after it `entered` late, to the day that it `left`."""
    months = np.arange(entered.min().astype("datetime64[M]"), max(as_of, left.max()).astype("datetime64[M]") + 1)
    firsts = np.append(months, months[-1] + 1).astype("datetime64[D]")
    offsets = (firsts - firsts[0]).astype(np.int64)

    def by_day(dates: np.ndarray) -> Ints:
        return np.bincount((dates - firsts[0]).astype(np.int64), minlength=offsets[-1])

    def by_month(daily: Ints) -> Ints:
        return np.add.reduceat(daily, offsets[:-1])

    from_day_before = np.append(0, np.cumsum(by_day(entered) - by_day(left))[:-1])
    active = from_day_before[offsets[:-1]]
    active[0] = np.count_nonzero((entry > 0) & (entered == entered.min()))
    exposure = by_month(from_day_before + by_day(entered[entry < 0])) / np.diff(offsets)
    return CalendarChurn(months, active, by_month(by_day(entered[is_new])), by_month(by_day(left[event])), exposure)


def _cohort_name(period: int, length: int) -> str:
    year, month = divmod(int(period) * length, 12)
    return f"{1970 + year}" + {1: f"-{month + 1:02}", 3: f" Q{month // 3 + 1}", 12: ""}[length]

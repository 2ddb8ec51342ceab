"""Time units, calendar months, and the tolerance within which two times are the same."""

import numpy as np
from numpy.typing import ArrayLike

from survpipe.base.arrays import Floats

DAYS_IN = {"day": 1.0, "week": 7.0, "month": 30.4375, "quarter": 91.3125, "year": 365.25}
# A period's length is unknown. This only sizes bins and axes, and no result is converted by it.
DAYS_IN["period"] = DAYS_IN["month"]
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_DAY = np.timedelta64(1, "D")
TIME_TOLERANCE = 1.5e-8


def days_in(unit: str) -> float:
    """The mean length of a unit, singular or plural, in days. It converts rates; for dates, see `tenure_between`."""
    return DAYS_IN[unit.removesuffix("s")]


def add_months(start: ArrayLike, months: ArrayLike) -> np.ndarray:
    """The same day of a later month, or that month's last day."""
    start = np.asarray(start, "datetime64[D]")
    month = start.astype("datetime64[M]")
    later = month + np.asarray(months, np.int64)
    return np.minimum(_first_day(later) + (start - _first_day(month)), _first_day(later + 1) - 1)


def _first_day(month: np.ndarray) -> np.ndarray:
    """NumPy converts months one by one, which is slow. Many dates share few months, so those are looked up."""
    number = month.view(np.int64)
    if number.size < 1000 or np.isnat(month).any():
        return month.astype("datetime64[D]")
    first = number.min()
    return np.arange(first, number.max() + 1).astype("datetime64[M]").astype("datetime64[D]")[number - first]


def tenure_between(start: ArrayLike, end: ArrayLike, unit: str) -> Floats:
    """Whole monthly anniversaries plus the share of the days to the next, in `unit`. NaN where a date is missing."""
    start, end = np.asarray(start, "datetime64[D]"), np.asarray(end, "datetime64[D]")
    if (months := _MONTHS_IN.get(unit.removesuffix("s"))) is None:
        return (end - start) / _DAY / days_in(unit)
    apart = end.astype("datetime64[M]") - start.astype("datetime64[M]")
    whole = np.where(np.isnat(apart), 0, apart.astype(np.int64))
    whole = whole - (add_months(start, whole) > end)
    last, following = add_months(start, whole), add_months(start, whole + 1)
    return (whole + (end - last) / (following - last)) / months


def date_at(start: ArrayLike, tenure: ArrayLike, unit: str) -> np.ndarray:
    """The nearest day to this tenure: the inverse of `tenure_between`. NaT where the tenure is not finite."""
    start, known = np.asarray(start, "datetime64[D]"), np.isfinite(tenure)
    time = np.where(known, tenure, 0.0)
    if (months := _MONTHS_IN.get(unit.removesuffix("s"))) is None:
        last, days = start, time * days_in(unit)
    else:
        whole, share = np.divmod(time * months, 1)
        last = add_months(start, whole)
        days = share * (add_months(start, whole + 1) - last).astype(np.int64)
    return np.where(known, last + np.round(days).astype(np.int64), np.datetime64("NaT", "D"))


def tolerance_among(times: Floats) -> float:
    """How close two of these times may lie and still be the same, as in R's `survival::aeqSurv`."""
    return TIME_TOLERANCE * max(1.0, float(abs(times).mean()))


def tolerance_at(times: Floats) -> Floats:
    """How far from each time another may lie and still be the same."""
    return TIME_TOLERANCE * abs(times).clip(min=1.0)

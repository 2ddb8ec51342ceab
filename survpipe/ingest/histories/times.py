"""Near-equal times, and round ones."""

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.data.units import days_in, tolerance_among

_ROUND_TIMES: dict[str, list[float]] = {
    "days": [1, 7, 30, 90, 180, 365, 730, 1825, 3650],
    "weeks": [1, 2, 4, 8, 13, 26, 52, 104, 260, 520],
    "months": [1, 3, 6, 12, 24, 60, 120],
    "quarters": [1, 2, 4, 8, 12, 20, 40],
    "years": [0.25, 0.5, 1, 2, 5, 10, 20],
    "periods": [1, 2, 3, 6, 12, 24, 60, 120],
}


def merge_near_ties(times: Floats) -> Floats:
    """Times within the tolerance of each other become the smaller one, as in R's `survival::aeqSurv`."""
    known = np.isfinite(times)
    distinct = np.unique(times[known])
    if len(distinct) < 2:
        return times
    apart = np.diff(distinct) > tolerance_among(distinct)
    if apart.all():
        return times
    kept = distinct[np.r_[True, apart]]
    moved = np.isin(times, distinct[1:][~apart])
    merged = times.copy()
    merged[moved] = kept[np.searchsorted(kept, times[moved]) - 1]
    return merged


def default_ahead(horizons: list[float], unit: str) -> float:
    """The first horizon of four weeks or more, or else the last. Less than a billing month holds too little churn."""
    return next((time for time in horizons if time * days_in(unit) >= 28), horizons[-1])


def default_horizons(duration: Floats, unit: str) -> list[float]:
    """Up to three round times that a tenth of the rows reach."""
    reach = float(np.quantile(duration, 0.9, method="lower")) or float(duration.max())
    usual = _ROUND_TIMES[unit]
    if reach == 0:
        return [1.0]
    if usual[0] <= reach <= 3 * usual[-1]:
        return [float(time) for time in usual if time <= reach][-3:]
    power = int(np.floor(np.log10(reach)))
    times = [float(f"{digit}e{exponent}") for exponent in (power - 1, power) for digit in (1, 2, 5)]
    return [time for time in times if time <= reach][-3:]

"""Round times for axes and bins."""

import math

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.data.units import TIME_TOLERANCE

ABOUT_A_MONTH = {"days": 30.0, "weeks": 4.0, "months": 1.0, "quarters": 1.0, "years": 0.25, "periods": 1.0}
"""The round step in each unit that stands in for a billing month."""

# Steps that people use for each unit; outside them, 1, 2 and 5 times a power of ten.
_CALENDAR_STEPS = {
    "months": (1, 2, 3, 6, 12, 24, 36, 60, 120),
    "quarters": (1, 2, 4, 8, 12, 20, 40),
    "years": (0.25, 0.5, 1, 2, 5, 10),
    "weeks": (1, 2, 4, 8, 13, 26, 52, 104, 156, 260, 520),
    "days": (1, 2, 5, 7, 14, 30, 60, 90, 180, 365, 730, 1095, 1825, 3650),
    "periods": (1, 2, 5, 10),
}


def round_step(least: float, unit: str) -> float:
    """The smallest round step of at least `least`, which is positive."""
    steps = _CALENDAR_STEPS[unit]
    if not steps[0] / 2 < least <= steps[-1]:
        power = math.floor(math.log10(least))
        return next(step for digit in (1, 2, 5, 10) if (step := float(f"{digit}e{power}")) >= least)
    return float(next(step for step in steps if step >= least))


def multiples(step: float, count: int) -> Floats:
    """0, step, 2 x step, ..., with 0.3 in place of 0.30000000000000004."""
    return np.round(np.arange(count) * step, max(0, 9 - math.floor(math.log10(step))))


def round_times(last: float, unit: str, most: int) -> Floats:
    """At most `most` evenly spaced round times from 0, none of them after `last`."""
    if last <= 0:
        return np.zeros(1)
    step = round_step(last / (most - 0.001), unit)
    return multiples(step, math.floor(last / step + TIME_TOLERANCE) + 1)

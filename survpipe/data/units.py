"""Time units, and the tolerance within which two times are the same."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from survpipe.base.arrays import Floats

DAYS_IN = {"day": 1.0, "week": 7.0, "month": 30.4375, "year": 365.25}
TIME_TOLERANCE = 1.5e-8


def days_in(unit: str) -> float:
    """The length of a unit, singular or plural, in days."""
    return DAYS_IN[unit.removesuffix("s")]


def tolerance_among(times: "Floats") -> float:
    """How close two of these times may lie and still be the same, as in R's `survival::aeqSurv`."""
    return TIME_TOLERANCE * max(1.0, float(abs(times).mean()))


def tolerance_at(times: "Floats") -> "Floats":
    """How far from each time another may lie and still be the same."""
    return TIME_TOLERANCE * abs(times).clip(min=1.0)

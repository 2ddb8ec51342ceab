"""Time units, and the tolerance within which two times are the same."""

DAYS_IN = {"day": 1.0, "week": 7.0, "month": 30.4375, "year": 365.25}
TIME_TOLERANCE = 1.5e-8


def days_in(unit: str) -> float:
    """The length of a unit, singular or plural, in days."""
    return DAYS_IN[unit.removesuffix("s")]

"""A recommendation in words: what to do, for whom, why, when, and the trial that would test it."""

from typing import Any

from survpipe.data.wording import count, is_missing, number, percent, plural
from survpipe.report.measures import Measures


def what(row: Any) -> str:
    return "Try a retention offer."


def whom(row: Any) -> str:
    return f"{plural(row.active, 'customer')} with {row.variable} “{row.level}”."


def why(row: Any, horizon: float, measures: Measures) -> str:
    chance, others = percent(row.churn_probability, 0), percent(row.others_probability, 0)
    return f"{chance} are expected to leave within {measures.span(horizon)}, against {others} of the others."


def when(row: Any, measures: Measures) -> str:
    end = measures.span(row.window_end)
    if row.window_basis == "spike":
        return f"Before tenure reaches {end}."
    if row.window_start < row.window_end:
        return f"Start with those at a tenure of {number(row.window_start)} to {end}."
    return f"Start with those at a tenure of {end}."


def trial(row: Any) -> str:
    if row.large_enough:
        fall = percent(row.churn_probability * (1 - row.reduction), 0)
        return f"Treat a random half. With {count(row.per_arm)} in each half, a fall to {fall} would show."
    if is_missing(row.smallest_reduction):
        return "They are too few for a test of their own."
    fall = percent(row.churn_probability * (1 - row.smallest_reduction), 0)
    return f"Treat a random half. Only a fall to {fall} or less would show."

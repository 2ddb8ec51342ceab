"""A recommendation in words: what to do, for whom, why, when, and the trial that would test it."""

from typing import Any

from survpipe.data.tables import Tables
from survpipe.data.wording import count, is_missing, number, percent, plural
from survpipe.report.measures import Measures

_SMALL = 0.06  # below this, whole percents could hide the difference from the others


def what(row: Any) -> str:
    if row.window_basis == "spike":
        return "Reach customers before the spike."
    return {
        "fix_payments": "Prevent failed payments.",
        "win_back": "Win back those on their way out.",
        "renewal": "Reach customers before they renew.",
        "onboarding": "Help new customers get started.",
        "offer": "Try a retention offer.",
    }[row.action]


def whom(row: Any, measures: Measures) -> str:
    customers = plural(row.active, "customer")
    if row.variable and row.taken:
        return (
            f"{customers} with {row.variable} “{row.level}”, besides the {count(row.taken)} in another recommendation."
        )
    if row.variable:
        return f"{customers} with {row.variable} “{row.level}”."
    return {
        "payment": f"All {customers}.",
        "notice": f"{customers} who have given notice, or whose payment is overdue.",
        "silence": f"{customers} who are over halfway to {measures.silence}.",
        "renewal": f"{customers} with a renewal coming up.",
        "spike": f"{customers} about to reach a tenure of {measures.span(row.window_end)}.",
        "start": f"{customers} with a tenure under {measures.span(row.window_end)}.",
    }.get(row.window_basis, f"{customers}.")


def why(row: Any, tables: Tables, measures: Measures) -> str:
    digits = int(row.churn_probability < _SMALL)
    leavers, chance = count(row.expected_churners), percent(row.churn_probability, digits)
    ahead = measures.span(tables.first("forecast_summary").horizon)
    if row.action == "fix_payments":
        own = f"About {leavers} ({chance}) will be lost to a failed payment within {ahead}."
    elif row.action != "win_back" and tables.first("causes", kind="payment"):
        own = f"Failed payments aside, about {leavers} ({chance}) will leave within {ahead}."
    else:
        own = f"About {leavers} ({chance}) will leave within {ahead}."
    if not row.others_probability < row.churn_probability:
        return own
    others = percent(row.others_probability, digits)
    if row.others_taken:
        return (
            f"{own} So will {others} of the others, leaving aside {count(row.others_taken)} in another recommendation."
        )
    return f"{own} So will {others} of the others."


def when(row: Any, measures: Measures) -> str:
    end = measures.span(row.window_end)
    if row.window_basis == "tenure" and row.window_start == row.window_end:
        return f"First to those at a tenure of {end}."
    if row.window_basis == "tenure" and row.window_share == 1:
        return "Now, whatever their tenure."
    if row.window_basis == "renewal" and row.window_start < 0:
        return f"From {measures.about(-row.window_start)} before each one’s renewal date, since some leave that early."
    return {
        "payment": "Before their next payment: update cards, and retry.",
        "notice": "Now, before their service ends.",
        "silence": "Now, before their silence counts as leaving.",
        "renewal": "Before each one’s renewal date.",
        "spike": f"Before their tenure reaches {end}.",
        "start": "Now, while their risk is highest.",
        "tenure": f"First to those at a tenure of {number(row.window_start)} to {end}.",
    }[row.window_basis]


def trial(row: Any) -> str:
    if row.large_enough:
        fall = percent(row.churn_probability * (1 - row.reduction), 0)
        return f"Treat a random half. With {count(row.per_arm)} in each half, a fall to {fall} would show."
    if is_missing(row.smallest_reduction):
        return "They are too few for a test of their own."
    fall = percent(row.churn_probability * (1 - row.smallest_reduction), 0)
    return f"Treat a random half. Only a fall to {fall} or less would show."

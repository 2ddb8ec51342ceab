"""For which causes do customers leave, and does a covariate matter more for one of them?"""

import math
from typing import Any

import pandas as pd

from survpipe.data.tables import Tables
from survpipe.data.wording import contrast, is_missing, percent, ratio
from survpipe.report.measures import Measures
from survpipe.stats.core.distributions import Z_95

# Upper limit over lower, for a ratio between two levels with ten leavers each.
_WIDEST = math.exp(2 * Z_95 * math.sqrt(2 / 10))


def commonest(tables: Tables) -> str:
    causes = tables.records("causes")
    first = next((cause for cause in causes if not cause.pooled), causes[0])
    share, failed = percent(first.share, 0), sum(cause.share for cause in causes if cause.kind == "payment")
    if first.cause == "unknown":
        return f"No cause is on record for {share} of the churn so far."
    second = next((cause for cause in causes if cause.cause != first.cause and not cause.pooled), None)
    if second and first.events - second.events <= Z_95 * math.sqrt(first.events + second.events):
        return (
            f"No cause clearly leads: “{first.cause}” has {share} of the churn so far, "
            f"and “{second.cause}” {percent(second.share, 0)}."
        )
    if failed and first.kind != "payment":
        payments = percent(failed, 0)
        return f"“{first.cause}” leads with {share} of the churn so far, and failed payments make up {payments}."
    return f"“{first.cause}” leads with {share} of the churn so far."


def most_different(tables: Tables) -> list[Any]:
    """The ratios, largest first, of the widest gap in the term that differs most clearly between causes.

    A ratio that rests on a handful of leavers is passed over, and the others must then still lie apart.
    """
    for test in sorted(
        tables.records("cause_contrasts", verdict="clear"), key=lambda row: (row.p_value, -row.chi_square)
    ):
        ratios = tables.rows("cause_coefficients", variable=test.variable, status="ok").query("kind != 'spline'")
        firm = ratios[ratios["upper"] <= _WIDEST * ratios["lower"]]
        comparisons = (rows for _, rows in firm.groupby(["level", "period_start"], dropna=False))
        if apart := [rows for rows in comparisons if _gap(rows) > 1]:
            return list(max(apart, key=_gap).sort_values("hazard_ratio", ascending=False, kind="stable").itertuples())
    return []


def _gap(ratios: pd.DataFrame) -> float:
    return float(ratios["lower"].max() / ratios["upper"].min())


def difference(ratios: list[Any], measures: Measures) -> str:
    most, *_, least = ratios
    if most.kind == "level" and most.reference and is_missing(most.period_start):
        return (
            f"Against “{most.reference}”, “{most.level}” goes with {ratio(most.hazard_ratio)} times the churn "
            f"for “{most.cause}”, but {ratio(least.hazard_ratio)} times for “{least.cause}”."
        )
    return (
        f"The ratio for {most.variable} ({contrast(most, measures.unit)}) is {ratio(most.hazard_ratio)} "
        f"for “{most.cause}”, but {ratio(least.hazard_ratio)} for “{least.cause}”."
    )

"""For which causes do customers leave, and does a covariate matter more for one of them?"""

from typing import Any

from survpipe.data.tables import Tables
from survpipe.data.wording import contrast, is_missing, percent, ratio
from survpipe.report.measures import Measures


def commonest(tables: Tables) -> str:
    causes = tables.records("causes")
    first = next((cause for cause in causes if not cause.pooled), causes[0])
    share, failed = percent(first.share, 0), sum(cause.share for cause in causes if cause.kind == "payment")
    if first.cause == "unknown":
        return f"No cause is on record for {share} of the churn so far."
    if failed and first.kind != "payment":
        payments = percent(failed, 0)
        return f"“{first.cause}” leads with {share} of the churn so far, and failed payments make up {payments}."
    return f"“{first.cause}” leads with {share} of the churn so far."


def most_different(tables: Tables) -> list[Any]:
    """The ratios, largest first, of the widest gap in the term that differs most clearly between causes."""
    if not (clear := tables.records("cause_contrasts", verdict="clear")):
        return []
    variable = min(clear, key=lambda row: (row.p_value, -row.chi_square)).variable
    ratios = tables.rows("cause_coefficients", variable=variable, status="ok").query("kind != 'spline'")
    comparisons = [rows for _, rows in ratios.groupby(["level", "period_start"], dropna=False) if len(rows) > 1]
    if not comparisons:
        return []
    widest = max(comparisons, key=lambda rows: rows["lower"].max() / rows["upper"].min())
    return list(widest.sort_values("hazard_ratio", ascending=False, kind="stable").itertuples())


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

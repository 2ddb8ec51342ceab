"""Why do customers leave?"""

from typing import Any

from survpipe.data.tables import Tables
from survpipe.data.wording import contrast, count, is_missing, listing, number, p_clause, percent, plural, ratio
from survpipe.report.findings.outlook import FEWEST_TO_NAME
from survpipe.report.measures import Measures
from survpipe.report.selection import MOST_LEVELS, distance_from_a_year

_MOST_DRIVERS = 5


def group(tables: Tables, variable: str, measures: Measures) -> str:
    test = tables.first("logrank", variable=variable)
    verdict = test.verdict if test else "untested"
    if verdict in ("unclear", "borderline") and tables.first("drivers", variable=variable, verdict="clear"):
        return f"The link with {variable} is clear only when all else is equal, and not in these curves."
    if verdict == "unclear":
        return f"Retention shows no clear difference by {variable}."
    if verdict == "borderline":
        return f"The difference in retention by {variable} may be chance."
    if not (extremes := _extremes(tables, variable, measures.unit)):
        return f"Retention differs by {variable}." if verdict == "clear" else f"Retention by {variable} was not tested."
    worst, best = extremes
    return (
        f"After {measures.span(best.time)}, {percent(best.survival, 0)} remain for “{best.level}” "
        f"and {percent(worst.survival, 0)} for “{worst.level}”."
    )


def group_test(tables: Tables, variable: str) -> str:
    """The caption of a group's curves."""
    test, levels = tables.first("logrank", variable=variable), len(tables.rows("survival_summary", variable=variable))
    sentences = [] if test is None or is_missing(test.p_value) else [f"Log-rank {p_clause(test.p_value)}."]
    if test and test.verdict == "borderline":
        sentences.append("Among this many groups, one such p-value is no surprise.")
    if levels > MOST_LEVELS:
        sentences.append(f"These are the {MOST_LEVELS} largest of {count(levels)} levels.")
    return " ".join(sentences)


def _extremes(tables: Tables, variable: str, unit: str) -> tuple[Any, Any] | None:
    """The worst and best sizeable level, at the horizon nearest to a year of those that they all reach."""
    sizeable = [row.level for row in tables.records("survival_summary", variable=variable) if row.n >= FEWEST_TO_NAME]
    retention = tables.rows("retention", variable=variable)
    retention = retention[retention["level"].isin(sizeable)].dropna(subset="survival")
    apart = retention.groupby("time")["survival"].transform(lambda shares: shares.round(2).nunique() > 1)
    reached = retention[apart.astype(bool)].groupby("time").size()
    if reached.empty:
        return None
    time = min(reached.index[reached == reached.max()], key=lambda time: distance_from_a_year(time, unit))
    worst, *_, best = retention[retention["time"] == time].sort_values("survival", kind="stable").itertuples()
    return worst, best


def tenure(tables: Tables, measures: Measures) -> str:
    if spikes := tables.records("hazard_by_tenure", spike=True):
        *others, last = (row.end for row in spikes)
        if len(others) < 4:
            return f"Churn spikes as tenure reaches {listing([*map(number, others), measures.span(last)])}."
        return f"Churn spikes at {len(spikes)} tenures, the first at {measures.span(others[0])}."
    bins = tables["hazard_by_tenure"]
    overall = bins["events"].sum() / bins["exposure"].sum()
    if first := tables.first("hazard_by_tenure", early_peak=True):
        return f"Churn peaks at the very start, at {number(first.hazard / overall, 2)} times its average rate."
    return f"Churn averages {measures.rate(overall)} a {measures.period}, with no clear spike at any tenure."


def named_drivers(tables: Tables) -> list[Any]:
    """The clear ones or, where a wide model that beats chance allows no test, the largest."""
    if has_untested_drivers(tables) and tables.first("model_verdict").ranking not in ("chance", "untested"):
        return [row for row in tables.records("drivers", verdict="untested") if row.time_lost > 0][:_MOST_DRIVERS]
    return tables.records("drivers", verdict="clear")[:_MOST_DRIVERS]


def has_untested_drivers(tables: Tables) -> bool:
    return bool(tables.first("drivers", verdict="untested")) and not tables.first("drivers", verdict="clear")


def drivers(tables: Tables, measures: Measures) -> str:
    if not (named := named_drivers(tables)):
        model = tables.first("cox_summary")
        if not model.coefficients and not is_missing(model.strength):
            return "The penalty left no covariate in the model."
        if has_untested_drivers(tables):
            return "There are too few churners to test this many covariates."
        if tangled := tables.first("drivers", verdict="entangled"):
            return f"The link of {tangled.variable} with churn cannot be told from that of {tangled.entangled_with}."
        return "None of the columns in the model has a clear link with churn."
    first = named[0]
    if not first.excess_churners >= 1:
        (riskier, safer), lost = compared(first), measures.about(first.time_lost)
        return f"All else equal, customers with {first.variable} {riskier} stay {lost} less than those with {safer}."
    leavers = plural(round(first.excess_churners), "extra leaver")
    if first.level:
        return f"Against “{first.other_level}”, {first.variable} “{first.level}” goes with about {leavers}."
    if first.value < first.other_value:
        return f"Lower {first.variable} goes with about {leavers}."
    return f"Higher {first.variable} goes with about {leavers}."


def compared(driver: Any) -> tuple[str, str]:
    """The riskier value and the safer one."""
    if driver.level:
        return f"“{driver.level}”", f"“{driver.other_level}”"
    return number(driver.value, 6), number(driver.other_value, 6)


def hazard_ratios(tables: Tables, measures: Measures) -> str:
    """Of the clear drivers' ratios, names the one whose nearer limit is furthest from 1."""
    ratios = tables["cox_coefficients"].query("kind != 'spline' and hazard_ratio > 0")
    ratios = ratios[ratios["variable"].isin([row.variable for row in tables.records("drivers", verdict="clear")])]
    distance = (1 / ratios["upper"]).combine(ratios["lower"], max)
    if not distance.max() > 1:
        return "Ratios to the right of 1 go with more churn."
    top = next(ratios.loc[[distance.idxmax()]].itertuples())
    times = ratio(top.hazard_ratio)
    if top.kind == "level" and top.reference and is_missing(top.period_start):
        return f"With {top.variable} “{top.level}”, customers leave at {times} times the rate of “{top.reference}”."
    return f"The largest effect is a ratio of {times}, for {top.variable} ({contrast(top, measures.unit)})."


def listed_coefficients(tables: Tables, rows: list[Any]) -> list[Any]:
    """Without those of a spline, those that a penalty removed, and those that only repeat another column's fact."""
    return [
        row
        for row in without_repeats(tables, rows, "hazard_ratio")
        if row.kind != "spline" and not (row.coef == 0 and is_missing(row.std_error))
    ]


def without_repeats(tables: Tables, rows: list[Any], column: str) -> list[Any]:
    """Leaves out the levels that have nothing in `column` because they repeat another column's fact."""
    repeats = {(row.variable, row.level) for row in tables.records("repeated_facts")}
    return [row for row in rows if (row.variable, row.level) not in repeats or not is_missing(getattr(row, column))]

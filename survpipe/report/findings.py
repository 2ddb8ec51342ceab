"""The findings in plain sentences, each derived from a table. They speak of association, never of cause."""

from collections.abc import Iterator

from survpipe.data.tables import Tables
from survpipe.data.wording import count, is_missing, listing, number, p_clause, percent, span
from survpipe.stats.core.distributions import SIGNIFICANCE

_MOST_GROUPS = 2
_FEWEST_TO_NAME = 10  # customers in a level


def findings(tables: Tables, unit: str) -> list[str]:
    return [*_overall(tables, unit), *_groups(tables, unit), *_spikes(tables, unit)]


def _overall(tables: Tables, unit: str) -> Iterator[str]:
    data, overall = tables.first("data_summary"), tables.first("survival_summary", variable="")
    noun = "subscriptions" if data.repeats == "subscriptions" else "customers"
    opening = f"{count(data.events)} of {count(data.subscriptions)} {noun} churned."
    if is_missing(overall.median):
        yield f"{opening} More than half stay for all {span(overall.follow_up, unit)} observed: median not reached."
    else:
        upper = "or more" if is_missing(overall.median_upper) else f"to {number(overall.median_upper)}"
        is_range = not is_missing(overall.median_lower) and number(overall.median_lower) != number(overall.median_upper)
        limits = f" (95% limits: {number(overall.median_lower)} {upper})" if is_range else ""
        yield f"{opening} Half have left by a tenure of {span(overall.median, unit)}{limits}."


def _groups(tables: Tables, unit: str) -> Iterator[str]:
    tests = [test for test in tables.records("logrank") if not is_missing(test.p_value)]
    clear = [test for test in tests if test.p_value * len(tests) < SIGNIFICANCE]
    for test in sorted(clear, key=lambda test: (test.p_value, -test.chi_square))[:_MOST_GROUPS]:
        evidence = f"log-rank {p_clause(test.p_value)}"
        yield f"Retention differs by {test.variable} ({evidence}){_extremes(tables, test.variable, unit)}."
    if tests and not clear:
        names = listing([test.variable for test in tests])
        yield f"The data show no clear difference in retention by {names}. That does not prove that there is none."


def _extremes(tables: Tables, variable: str, unit: str) -> str:
    """The best and worst sizeable level, at the middle one of the horizons that they all reach."""
    sizeable = [row.level for row in tables.records("survival_summary", variable=variable) if row.n >= _FEWEST_TO_NAME]
    retention = tables.rows("retention", variable=variable)
    retention = retention[retention["level"].isin(sizeable)].dropna(subset="survival")
    reached = retention.groupby("time").size()
    if len(reached) == 0 or reached.max() < 2:
        return ""
    times = reached.index[reached == reached.max()]
    time = times[(len(times) - 1) // 2]
    worst, *_, best = retention[retention["time"] == time].sort_values("survival", kind="stable").itertuples()
    return (
        f": after {span(time, unit)}, {percent(best.survival, 0)} remain for “{best.level}” "
        f"and {percent(worst.survival, 0)} for “{worst.level}”"
    )


def _spikes(tables: Tables, unit: str) -> Iterator[str]:
    first, *later = tables.records("hazard_by_tenure")
    if later and first.lower > later[0].upper and not any(row.lower > first.hazard for row in later):
        times = f", at {number(first.hazard / later[0].hazard, 2)} times the rate just after" if later[0].events else ""
        yield f"Churn peaks at the very start, up to a tenure of {span(first.end, unit)}{times}."
    if ends := [number(row.end) for row in tables.records("hazard_by_tenure", spike=True)]:
        yield f"Churn spikes as tenure reaches {listing(ends)} {unit}."

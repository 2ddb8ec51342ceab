"""What comes next, and whom do we call?"""

from typing import Any

from survpipe.data.tables import Tables
from survpipe.data.wording import count, day, is_missing, percent, plural
from survpipe.report.measures import Measures

FEWEST_TO_NAME = 10  # customers in a level
_MOST_BARS = 6


def path(tables: Tables, measures: Measures) -> str:
    today, *_, last = tables.records("forecast_path")
    staying, now = count(last.customers), count(today.customers)
    if last.date_text:
        return f"About {staying} of today’s {now} customers should still be here on {day(last.date_text)}."
    return f"About {staying} of today’s {now} customers should still be here in {measures.span(last.time)}."


def largest_levels(tables: Tables, name: str, variables: list[str], size: str) -> list[Any]:
    """The rows of a table by group for the first of the variables that has any: its largest levels, in their order."""
    for variable in variables:
        rows = tables.rows(name, variable=variable)
        if len(rows) and len(rows := rows[rows[size] >= FEWEST_TO_NAME]) > 1:
            return list(rows.nlargest(_MOST_BARS, size).sort_index().itertuples())
    return []


def leavers_by_level(levels: list[Any], forecast: Any) -> str:
    worst = max(levels, key=lambda row: row.expected_churners)
    if not forecast.expected_churners:
        return "No group is expected to lose customers."
    return (
        f"“{worst.level}” has {percent(worst.active / forecast.active, 0)} of active customers "
        f"and {percent(worst.expected_churners / forecast.expected_churners, 0)} of the expected leavers."
    )


def renewals(tables: Tables, measures: Measures) -> str:
    peak = max(tables.records("forecast_renewals"), key=lambda row: row.renewals)
    due, lost = plural(peak.renewals, "contract"), count(peak.expected_churners)
    if peak.date_text:
        return f"Renewals peak in the month to {day(peak.date_text)}, with {due} due and about {lost} expected to end."
    return f"Renewals peak {measures.span(peak.time)} from now, with {due} due and about {lost} expected to end."


def lifetime_value(tables: Tables, measures: Measures) -> str:
    overall = tables.first("lifetime_value", variable="")
    stay, horizon = measures.span(overall.expected_lifetime), measures.span(overall.horizon)
    if is_missing(value := getattr(overall, "lifetime_value", None)):
        return f"A new customer is expected to stay {stay} of the first {horizon}."
    return f"A new customer is worth {measures.money(value)} over the first {horizon}."


def action_list(forecast: Any) -> str:
    if is_missing(forecast.top_decile_share):
        return f"The action list ranks {plural(forecast.active, 'active customer')}."
    return f"The riskiest tenth of customers holds {percent(forecast.top_decile_share, 0)} of the expected leavers."

"""What comes next, and whom do we call?"""

from typing import Any

from survpipe.data.tables import Tables
from survpipe.data.units import TIME_TOLERANCE
from survpipe.data.wording import count, day, is_missing, percent, plural, stretch
from survpipe.report.measures import Measures

FEWEST_TO_NAME = 10  # customers in a level
_MOST_BARS = 6
_NOTICEABLE = 0.1  # of the mean stay
_EVEN = 0.12  # of the expected leavers, in a tenth of the customers


def path(tables: Tables, measures: Measures) -> str:
    """No further ahead than anyone has been followed, unless the horizon or the first step is."""
    today, first, *later = tables.records("forecast_path")
    reach = max(tables.first("data_summary").max_time, tables.first("forecast_summary").horizon)
    *_, last = first, *(row for row in later if row.time <= reach + TIME_TOLERANCE)
    gone = round(last.churners)
    left, remain = count(gone), count(today.customers - gone)
    if last.date_text:
        return f"By {day(last.date_text)}, expect {left} of today’s customers to have left and {remain} to remain."
    return f"In {measures.about(last.time)}, expect {left} of today’s customers to have left and {remain} to remain."


def largest_levels(tables: Tables, name: str, variables: list[str], size: str) -> list[list[Any]]:
    """From a table by group, the largest levels of the first variables that differ clearly, until a card is full."""
    shown: list[list[Any]] = []
    clear = {test.variable for test in tables.records("logrank", verdict="clear")} if name in tables else set()
    for variable in (variable for variable in variables if variable in clear):
        rows = tables.rows(name, variable=variable)
        rows = rows[rows[size] >= FEWEST_TO_NAME].nlargest(_MOST_BARS, size).sort_index()
        if len(rows) > 1 and sum(map(len, shown)) + len(rows) <= _MOST_BARS:
            shown.append(list(rows.itertuples()))
    return shown[:2]


def leavers_by_cause(tables: Tables) -> str:
    pooled = {row.cause for row in tables.records("causes") if row.pooled}
    first = max(tables.records("forecast_causes"), key=lambda row: (row.cause not in pooled, row.expected_churners))
    return f"“{first.cause}” accounts for {percent(first.share, 0)} of the expected leavers."


def leavers_by_level(levels: list[Any], forecast: Any) -> str:
    worst = max(levels, key=lambda row: row.expected_churners - row.active * forecast.churn_probability)
    if round(forecast.expected_churners) == 0:
        return "No group is expected to lose customers."
    return (
        f"{worst.variable} “{worst.level}” has {percent(worst.active / forecast.active, 0)} of active customers "
        f"and {percent(worst.expected_churners / forecast.expected_churners, 0)} of the expected leavers."
    )


def renewals(tables: Tables, measures: Measures) -> str:
    peak = max(tables.records("forecast_renewals"), key=lambda row: row.renewals)
    due, lost = plural(peak.renewals, "contract"), count(peak.expected_churners)
    if peak.date_text:
        return f"Renewals peak in the month to {day(peak.date_text)}, with {due} due and about {lost} expected to end."
    return f"Renewals peak {measures.about(peak.time)} from now, with {due} due and about {lost} expected to end."


def lifetime_value(tables: Tables, measures: Measures) -> str:
    overall = tables.first("lifetime_value", variable="")
    stay, horizon = measures.about(overall.expected_lifetime), stretch(overall.horizon, measures.unit)
    if is_missing(value := getattr(overall, "lifetime_value", None)):
        if overall.horizon <= measures.first_exit:
            return f"It takes {measures.silence} to leave, so the first {horizon} say little of a new customer’s stay."
        if measures.silence:
            return f"A new customer counts as active for {stay} of the first {horizon}, their last silence included."
        return f"A new customer is expected to stay {stay} of the first {horizon}."
    return f"A new customer is worth {measures.money(value)} over the first {horizon}."


def lifetime_basis(tables: Tables, measures: Measures) -> str:
    """Why a new customer's stay is not that of the retention curve."""
    new, past = (tables.first(name, variable="") for name in ("lifetime_value", "survival_summary"))
    if past.rmst_horizon != new.horizon or not abs(new.expected_lifetime - past.rmst) > _NOTICEABLE * past.rmst:
        return "At today’s level of churn, which past customers may not have had."
    stay, before = measures.about(new.expected_lifetime), measures.about(past.rmst)
    level = "higher" if new.expected_lifetime < past.rmst else "lower"
    return (
        f"A new customer stays {stay}, where past customers stayed {before}. The retention curve averages all "
        f"of history, and this is for customers like the latest sign-ups, at their {level} churn."
    )


def action_list(forecast: Any) -> str:
    if is_missing(forecast.top_decile_share) or forecast.active < 10 * FEWEST_TO_NAME:
        return "The action list gives each active customer’s chance of leaving."
    share = percent(forecast.top_decile_share, 0)
    if round(forecast.top_decile_share, 2) <= _EVEN:
        return f"Risk is spread evenly: the riskiest tenth of customers holds only {share} of the expected leavers."
    return f"The riskiest tenth of customers holds {share} of the expected leavers."

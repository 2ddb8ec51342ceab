"""What changed since the last export, and what did a campaign do?"""

from collections.abc import Iterator
from typing import Any

from survpipe.data.tables import Tables
from survpipe.data.wording import count, day, fixed, is_missing, listing, percent, term
from survpipe.report.findings.trust import Verdict, forecast_check
from survpipe.report.measures import Measures

_MOST_NAMED = 2


def since(previous_as_of: str | None) -> str:
    return f"Since {day(previous_as_of)}" if previous_as_of else "Since the last run"


def finding(tables: Tables, measures: Measures) -> str:
    if "changes/method" in tables:
        return "The method of counting customers changed, so the two runs’ figures cannot be compared."
    if check := tables.first("changes/forecast_check_summary"):
        return forecast_check(check).text
    if (first := next(movements(tables, measures), None)) is not None:
        return first.text
    if "changes/retention" in tables:
        return "Nothing moved by more than noise."
    if same := tables.first("changes/skipped", part="estimates"):
        return same.reason
    return "The two runs could not be compared."


def details(tables: Tables, measures: Measures) -> list[Verdict]:
    """What the finding leaves to be said."""
    said = finding(tables, measures)
    return [
        verdict
        for verdict in (*_method(tables), *_active(tables), *movements(tables, measures))
        if verdict.text != said
    ]


def movements(tables: Tables, measures: Measures) -> Iterator[Verdict]:
    """Each is more than noise, and says which way it went."""
    moved = tables.records("changes/retention", verdict="moved")
    if row := max(moved, key=lambda row: abs(row.change), default=None):
        span, before, now = measures.span(row.time), percent(row.previous), percent(row.current)
        if row.change < 0:
            yield Verdict("fail", f"Retention at {span} fell from {before} to {now}.")
        else:
            yield Verdict("pass", f"Retention at {span} rose from {before} to {now}.")
    for row in tables.records("changes/hazard_ratios", verdict="moved")[:_MOST_NAMED]:
        name, before, now = term(row.variable, row.level), fixed(row.previous), fixed(row.current)
        if row.current > row.previous:
            yield Verdict("borderline", f"The hazard ratio of {name} rose from {before} to {now}.")
        else:
            yield Verdict("borderline", f"The hazard ratio of {name} fell from {before} to {now}.")
    if shifted := dict.fromkeys(row.variable for row in tables.records("changes/covariates", verdict="moved")):
        yield Verdict("untested", f"The mix of customers shifted in {listing(shifted)}.")


def _method(tables: Tables) -> Iterator[Verdict]:
    for row in tables.records("changes/method"):
        if row.change == "release":
            text = "This release joins a customer’s subscriptions and counts calendar months. The last run’s did not."
            yield Verdict("untested", text)
        else:
            yield Verdict("untested", f"The setting {row.change} is not what it was.")


def _active(tables: Tables) -> Iterator[Verdict]:
    row = tables.first("changes/summary", measure="active")
    if "changes/method" in tables or not row or is_missing(row.change) or not row.change:
        return
    if row.change > 0:
        yield Verdict("untested", f"Active customers rose from {count(row.previous)} to {count(row.current)}.")
    else:
        yield Verdict("untested", f"Active customers fell from {count(row.previous)} to {count(row.current)}.")


def experiment(arms: list[Any]) -> str:
    """Of the arm with the strongest evidence. The control is first."""
    control, *others = arms
    clear = [row for row in others if row.verdict == "clear"]
    if not clear:
        return "No arm differs clearly from the control."
    best = min(clear, key=lambda row: row.p_value)
    own, usual = percent(best.churn_probability), percent(control.churn_probability)
    if best.difference < 0:
        return f"Churn was lower in the arm “{best.arm}”: {own}, against {usual} in the control."
    return f"Churn was higher in the arm “{best.arm}”: {own}, against {usual} in the control."

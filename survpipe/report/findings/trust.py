"""How far can we trust it? One line for each check, and one for the report as a whole."""

from dataclasses import dataclass
from typing import Any

from survpipe.data.tables import Tables
from survpipe.data.wording import count, is_missing, listing, percent, plural, term
from survpipe.report.measures import Measures

GOOD, FAIR = 0.7, 0.6  # held-out concordance


@dataclass(frozen=True)
class Verdict:
    tone: str  # "pass", "borderline", "fail" or "untested"
    text: str


def overall(tables: Tables, measures: Measures) -> list[Verdict]:
    """How far off the forecast has been, and anything that makes that figure itself doubtful."""
    lines = [track_record(tables, measures)] if "forecast_summary" in tables else []
    if suspect := [row.variable for row in tables.records("data_columns") if row.leak_text]:
        warning = f"The outcome may already be contained in {listing(suspect, 3)}, which would flatter these results."
        lines.append(Verdict("fail", warning))
    return lines


def track_record(tables: Tables, measures: Measures) -> Verdict:
    used = tables.first("forecast_methods", chosen=True)
    if used is None or is_missing(used.mean_error):
        return Verdict("untested", "The forecast could not be tested against what happened.")
    error = percent(used.mean_error, 0)
    if used.validation == "cross_validation":
        return Verdict(
            "pass", f"On customers that it had not seen, the forecast’s total was off by {error} on average."
        )
    ahead = measures.span(tables.first("forecast_backtests", chosen=True).horizon)
    return Verdict(
        "pass" if used.covered == used.trials else "borderline",
        f"Tried from {plural(used.trials, 'earlier day')}, the forecast for {ahead} was off by {error} on average, "
        f"and its limits held {count(used.covered)} of {count(used.trials)} times.",
    )


def data(tables: Tables) -> Verdict:
    summary = tables.first("data_summary")
    read, customers = plural(summary.rows_read, "row"), plural(summary.customers, "customer")
    if summary.rows_excluded:
        return Verdict("borderline", f"{read} gave {customers}, with {count(summary.rows_excluded)} left out.")
    return Verdict("pass", f"{read} gave {customers}, and no row was unusable.")


def fit(tables: Tables) -> Verdict:
    model = tables.first("cox_summary")
    if not model.converged:
        return Verdict("fail", "Do not rely on the model, because its fit did not converge.")
    if infinite := dict.fromkeys(row.variable for row in tables.records("cox_coefficients", status="infinite")):
        return Verdict("borderline", f"Some effects of {listing(infinite, 3)} cannot be estimated.")
    return Verdict("pass", f"The model converged on {plural(model.n, 'row')}.")


def ranking(tables: Tables) -> Verdict:
    held_out = tables.first("validation")
    if held_out is None or is_missing(held_out.held_out_concordance):
        return Verdict("untested", "The model was not tested on unseen customers.")
    index, error = held_out.held_out_concordance, 0 if is_missing(held_out.std_error) else held_out.std_error
    pairs = f"It picks the earlier leaver of two {percent(index, 0)} of the time."
    if index - 2 * error <= 0.5:
        return Verdict("fail", f"The model ranks unseen customers no better than chance. {pairs}")
    if round(index, 2) < FAIR:
        return Verdict("borderline", f"The model ranks unseen customers only a little better than chance. {pairs}")
    skills = tables.rows("validation_horizons").get("skill")
    if skills is not None and skills.max() < 0:
        return Verdict("borderline", f"The model’s chances are less accurate than the overall curve’s. {pairs}")
    if round(index, 2) < GOOD:
        return Verdict("pass", f"The model ranks unseen customers moderately well. {pairs}")
    return Verdict("pass", f"The model ranks unseen customers well. {pairs}")


def proportional_hazards(tables: Tables) -> Verdict:
    return _of_terms(
        [row for row in tables.records("ph_test") if row.variable],
        failed="The ratio changes with tenure for {}, so read it as an average.",
        slight="There is a slight sign of change for {}, which needs no mend.",
        passed="No effect shows a sign of changing with tenure.",
    )


def functional_form(tables: Tables) -> Verdict:
    if not tables.records("functional_form") and "functional_form_not_estimable" not in tables:
        return Verdict("untested", "No covariate is a number with 10 or more values.")
    return _of_terms(
        tables.records("functional_form"),
        failed="The model misses a bend in {}.",
        slight="There is a slight sign of a bend in {}, which needs no mend.",
        passed="There is no sign of a bend that the model misses.",
    )


def _of_terms(rows: list[Any], failed: str, slight: str, passed: str) -> Verdict:
    if names := [row.variable for row in rows if row.verdict == "fail"]:
        return Verdict("fail", failed.format(listing(names, 4)))
    if names := [row.variable for row in rows if row.verdict in ("small", "borderline")]:
        return Verdict("borderline", slight.format(listing(names, 4)))
    if any(row.verdict == "pass" for row in rows):
        return Verdict("pass", passed)
    return Verdict("untested", "This could not be tested.")


def influence(tables: Tables) -> Verdict:
    strongest = max(tables.records("influence"), key=lambda row: row.largest, default=None)
    if strongest is None:
        return Verdict("untested", "Influence is measured in standard errors, and this model has none.")
    if strongest.largest >= 1:
        name = term(strongest.variable, strongest.level)
        return Verdict("borderline", f"One customer moves the estimate for {name} by over a standard error.")
    return Verdict("pass", "No single customer decides the result.")


def cross_check(tables: Tables) -> Verdict:
    if tables.records("cross_check"):
        return Verdict("pass", "A second program gives the same answer.")
    return Verdict("untested", "A second program could not check this model.")


def forecast_check(summary: Any) -> Verdict:
    """An earlier forecast against what then happened."""
    if summary is None:
        return Verdict("untested", "The forecast could not be checked.")
    actual, predicted = count(summary.actual_churners), count(summary.predicted_churners)
    return {
        "as_predicted": Verdict("pass", f"The forecast held: it said {predicted} would leave, and {actual} did."),
        "more_churn": Verdict("fail", f"More customers left than forecast: {actual} against {predicted}."),
        "less_churn": Verdict("borderline", f"Fewer customers left than forecast: {actual} against {predicted}."),
        "unclear": Verdict("untested", "It is unclear whether the forecast held."),
    }[summary.verdict]

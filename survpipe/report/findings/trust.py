"""How far can we trust it? One line for each check, and one for the report as a whole."""

from dataclasses import dataclass
from typing import Any

from survpipe.data.tables import Tables
from survpipe.data.wording import count, is_missing, listing, percent, plural, term
from survpipe.report.findings.standing import usable_forecast
from survpipe.report.measures import Measures

# A label with a capital is a total.
RECONCILIATION = {
    "rows_read": "Rows read",
    "rows_ignored": "less ignored, as unpaid or one-off",
    "rows_duplicate": "less duplicates",
    "rows_excluded": "less left out",
    "rows_used": "Rows used",
    "rows_joined": "less joined to another row of the customer",
    "rows_repeated": "plus repeats, from each row’s count",
    "spells": "Spells as a customer",
    "returns": "of which returns after an earlier spell",
    "customers": "Customers",
    "churned": "Spells that ended in churn",
    "censored": "Spells that ended without churn",
    "active": "Active",
    "lapsing": "of which with a payment overdue",
    "scheduled": "of which with an end scheduled",
    "older_than_log": "Customers who are older than the log",
    "older_left_out": "of which left out of curves and models, as their tenure is unknown",
    "monthly_revenue": "Monthly revenue of the active",
}
_LARGE_MISS = 0.1
_INEXACT = (
    "Times of leaving are known only to an interval. So the model, the log-rank tests, churn rates, "
    "the forecast and the action list, which need exact times, are left out."
)


@dataclass(frozen=True)
class Verdict:
    tone: str  # "pass", "borderline", "fail", "untested", or "measured" for a figure without a verdict
    text: str


def overall(tables: Tables, measures: Measures) -> list[Verdict]:
    """How far off the forecast has been, and anything that makes that figure itself doubtful."""
    lines = [track_record(tables, measures)] if usable_forecast(tables) else []
    if suspect := [row.variable for row in tables.records("data_columns") if row.leak_text]:
        warning = f"The outcome may already be contained in {listing(suspect, 3)}, which would flatter these results."
        lines.append(Verdict("fail", warning))
    if "model_verdict" in tables and (converged := fit(tables)).tone == "fail":
        lines.append(converged)
    if "turnbull" in tables:
        lines.append(Verdict("untested", _INEXACT))
    return lines


def track_record(tables: Tables, measures: Measures) -> Verdict:
    used = tables.first("forecast_methods", chosen=True)
    if used is None or is_missing(used.mean_error):
        return Verdict("untested", "The forecast could not be tested against what happened.")
    error = percent(used.mean_error, 0)
    if used.validation == "cross_validation":
        return Verdict("measured", f"For customers that it had not seen, the forecast’s total was off by {error}.")
    ahead = measures.span(tables["forecast_backtests"]["horizon"].max())
    days, held = plural(used.trials, "earlier day"), f"{count(used.covered)} of {count(used.trials)}"
    text = f"Tried from {days}, the forecast for {ahead} was off by {error} on average. Its limits held {held} times."
    if tables.first("forecast_summary").widened:
        return Verdict("borderline", f"{text} Today’s limits are widened to match.")
    return Verdict("measured", text)


def methods(tables: Tables) -> str:
    """The forecast in use, beside the plainest of the others."""
    used = tables.first("forecast_methods", chosen=True)
    others = [row for row in tables.records("forecast_methods", chosen=False) if not is_missing(row.mean_error)]
    if is_missing(used.mean_error):
        return "Too few customers left in these trials to measure the error."
    error = percent(used.mean_error, 0)
    if used.validation == "cross_validation":
        return f"Over {plural(used.trials, 'trial')} together, the forecast missed by {error}."
    if trailing := next((row for row in others if row.method == "trailing"), None):
        plain = percent(trailing.mean_error, 0)
        return f"The forecast missed by {error} on average, and the trailing churn rate by {plain}."
    return f"The forecast missed by {error} on average, in {plural(used.trials, 'trial')}."


def closer_rival(tables: Tables) -> str:
    """How a method fared in the score that decides, where its total was far closer than the chosen one's."""
    used = tables.first("forecast_methods", chosen=True)
    rivals = [row for row in tables.records("forecast_methods") if row.mean_error < used.mean_error / 2]
    if used.method != "flexible" or not rivals or used.mean_error < _LARGE_MISS:
        return ""
    own = tables.rows("forecast_backtests", method="flexible")["brier"].to_numpy()
    wins = max(int((tables.rows("forecast_backtests", method=row.method)["brier"] < own).sum()) for row in rivals)
    won = f"{count(wins)} of {count(used.trials)}"
    return f"Another method’s total was closer, and its Brier score was better in {won} trials."


def data(tables: Tables) -> Verdict:
    summary = tables.first("data_summary")
    spells = plural(summary.subscriptions, "spell" if summary.repeats == "subscriptions" else "customer")
    churned, active = count(summary.events), count(summary.active)
    sentences = [f"From {plural(summary.rows_read, 'row')} came {spells}: {churned} churned and {active} active."]
    if other_ends := summary.subscriptions - summary.events - summary.active:
        sentences.append(f"Another {count(other_ends)} ended without churn.")
    if summary.rows_excluded:
        sentences.append(f"This leaves out {plural(summary.rows_excluded, 'row')}.")
    if summary.time_unit == "periods":
        sentences.append("The unit of tenure is not known, so the report calls it a period.")
    if confirmed := tables.records("confirmed_checks", found=True):
        sentences.append(f"The config overrules {plural(len(confirmed), 'check')}.")
    return Verdict("borderline" if summary.rows_excluded or confirmed else "pass", " ".join(sentences))


def doubted(tables: Tables, doubt: str) -> str:
    """The variables that a doubt is about, as a list in words."""
    return listing((row.variable for row in tables.records("model_doubts", doubt=doubt)), 4)


def fit(tables: Tables) -> Verdict:
    if tables.first("model_doubts", doubt="not_converged"):
        return Verdict("fail", "Do not rely on the Cox model, because its fit did not converge.")
    if names := doubted(tables, "absurd"):
        return Verdict("fail", f"Do not rely on the Cox model, because its hazard ratios for {names} are absurd.")
    if names := doubted(tables, "infinite"):
        return Verdict("borderline", f"Some effects of {names} cannot be estimated.")
    return Verdict("pass", f"The Cox model converged on {plural(tables.first('cox_summary').n, 'row')}.")


def ranking(tables: Tables) -> Verdict:
    if (grade := tables.first("model_verdict").ranking) == "untested":
        return Verdict("untested", "The Cox model was not tested on unseen customers.")
    tone, sentence = {
        "good": ("pass", "The Cox model ranks unseen customers well."),
        "fair": ("pass", "The Cox model ranks unseen customers moderately well."),
        "weak": ("borderline", "The Cox model ranks unseen customers only a little better than chance."),
        "chance": ("fail", "The Cox model is not clearly better than chance at ranking unseen customers."),
    }[grade]
    if tables.first("model_doubts", doubt="poor_chances"):
        poor = "Its chances are less accurate than the overall curve’s."
        return Verdict("borderline" if tone == "pass" else tone, f"{sentence} {poor}")
    index = percent(tables.first("validation").held_out_concordance, 0)
    return Verdict(tone, f"{sentence} It picks the earlier leaver of two {index} of the time.")


def proportional_hazards(tables: Tables) -> Verdict:
    tone = tables.first("model_verdict").proportional_hazards
    sentences = {
        "fail": f"The ratio changes with tenure for {doubted(tables, 'drift')}, so read it as an average.",
        "borderline": "There is a slight sign of change with tenure, which needs no mend.",
        "pass": "No effect shows a sign of changing with tenure.",
        "untested": "This could not be tested.",
    }
    return Verdict(tone, sentences[tone])


def functional_form(tables: Tables) -> Verdict:
    tone = tables.first("model_verdict").functional_form
    if not tables.records("functional_form") and "functional_form_not_estimable" not in tables:
        return Verdict(tone, "No covariate is a number with 10 or more values.")
    sentences = {
        "fail": f"The model misses a bend in {doubted(tables, 'bend')}.",
        "borderline": "There is a slight sign of a bend, which needs no mend.",
        "pass": "There is no sign of a bend that the model misses.",
        "untested": "This could not be tested.",
    }
    return Verdict(tone, sentences[tone])


def mend(tables: Tables) -> Verdict:
    if tables.first("mend").verdict == "found":
        return Verdict("borderline", "A short change to the config makes both checks pass.")
    return Verdict("untested", "No short change to the config was found that passes both checks.")


def influence(tables: Tables) -> Verdict:
    tone = tables.first("model_verdict").influence
    if tone == "borderline":
        strongest = max(tables.records("influence"), key=lambda row: row.largest)
        name = term(strongest.variable, strongest.level)
        return Verdict(tone, f"One customer moves the estimate for {name} by a standard error or more.")
    if tone == "untested":
        return Verdict(tone, "Influence is measured in standard errors, and this model has none.")
    return Verdict(tone, "No single customer decides the result.")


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

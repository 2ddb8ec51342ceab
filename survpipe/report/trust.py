"""One line on how far to trust the model, from its validation and its diagnostics."""

from dataclasses import dataclass

from survpipe.data.tables import Tables
from survpipe.data.wording import is_missing, listing, percent

GOOD, FAIR = 0.7, 0.6  # held-out concordance


@dataclass(frozen=True)
class Trust:
    tone: str  # "pass", "borderline" or "fail"
    headline: str
    detail: str


def trust(tables: Tables) -> Trust | None:
    if "cox_summary" not in tables:
        return None
    tone, headline, ranking = _ranking(tables)
    doubts = _doubts(tables)
    if not tables.first("cox_summary").converged:
        return Trust("fail", "Do not rely on the model.", "Its fit did not converge.")
    if doubts:
        return Trust("borderline" if tone == "pass" else tone, headline, f"{ranking} But {', and '.join(doubts)}.")
    is_checked = "ph_test" in tables and tables["ph_test"]["p_value"].notna().any()
    return Trust(
        tone, headline, f"{ranking} {'No check found a clear fault' if is_checked else 'It could not be checked'}."
    )


def _ranking(tables: Tables) -> tuple[str, str, str]:
    held_out, apparent = tables.first("validation"), tables.first("concordance")
    if held_out is None or is_missing(held_out.held_out_concordance):
        pairs = f"On its own data it orders {percent(apparent.concordance, 0)} of pairs rightly, which flatters it."
        return (
            "borderline",
            "The model was not tested on unseen customers.",
            "" if is_missing(apparent.concordance) else pairs,
        )
    index, error = held_out.held_out_concordance, 0 if is_missing(held_out.std_error) else held_out.std_error
    within = " in the same stratum" if tables.first("cox_summary").strata > 1 else ""
    pairs = (
        f"Of two unseen customers{within}, it picks the earlier leaver {percent(index, 0)} of the time (chance: 50%)."
    )
    if index - 2 * error <= 0.5:
        return "fail", "The model ranks customers no better than chance.", pairs
    if round(index, 2) < FAIR:
        return "borderline", "The model ranks customers only a little better than chance.", pairs
    return "pass", f"The model ranks customers {'well' if round(index, 2) >= GOOD else 'moderately well'}.", pairs


def _doubts(tables: Tables) -> list[str]:
    drifting, curved = (
        [row.variable for row in tables.records(name, verdict="fail")] for name in ("ph_test", "functional_form")
    )
    suspect = [row.variable for row in tables.records("data_columns") if row.leak_text]
    infinite = {row.variable: None for row in tables.records("cox_coefficients", status="infinite")}
    doubts = [
        (suspect, "{} may already contain the outcome, which would flatter it"),
        (drifting, "it averages over effects that change with tenure ({})"),
        (curved, "it misses effects that bend ({})"),
        (list(infinite), "some effects of {} cannot be estimated"),
    ]
    found = [sentence.format(listing(names, 3)) for names, sentence in doubts if names]
    skills = [row.skill for row in tables.records("validation_horizons") if not is_missing(row.skill)]
    if skills and max(skills) < 0:
        found.append("its predicted chances are less accurate than the overall curve's")
    return found

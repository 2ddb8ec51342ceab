"""How far to trust the model: one verdict, from the tables of its validation and its checks."""

from collections.abc import Iterator

import numpy as np

from survpipe.data.tables import Tables

GOOD, FAIR = 0.7, 0.6  # held-out concordance
INFLUENTIAL = 1.0  # standard errors by which one customer moves a coefficient
_FATAL = {"not_converged", "absurd"}


def model_doubts(tables: Tables, absurd: list[str]) -> Iterator[tuple[str, str]]:
    """Each doubt's code and variable, the gravest first."""
    if not tables.first("cox_summary").converged:
        yield "not_converged", ""
    variables = {
        "absurd": absurd,
        "leak": [row.variable for row in tables.records("data_columns") if row.leak_text],
        "drift": [row.variable for row in tables.records("ph_test", verdict="fail")],
        "bend": [row.variable for row in tables.records("functional_form", verdict="fail")],
        "infinite": [row.variable for row in tables.records("cox_coefficients", status="infinite")],
    }
    yield from ((doubt, name) for doubt, names in variables.items() for name in dict.fromkeys(names))
    skills = [row.skill for row in tables.records("validation_horizons") if not np.isnan(row.skill)]
    if skills and max(skills) < 0:
        yield "poor_chances", ""


def model_verdict(tables: Tables, doubts: set[str]) -> dict[str, str]:
    ranking = _ranking(tables)
    verdict = "pass" if ranking in ("good", "fair") and not doubts else "borderline"
    shifts = [row.largest for row in tables.records("influence")]
    return {
        "verdict": "fail" if ranking == "chance" or doubts & _FATAL else verdict,
        "ranking": ranking,
        "proportional_hazards": _worst(tables, "ph_test"),
        "functional_form": _worst(tables, "functional_form"),
        "influence": "untested" if not shifts else "borderline" if max(shifts) >= INFLUENTIAL else "pass",
    }


def _ranking(tables: Tables) -> str:
    if (held_out := tables.first("validation")) is None:
        return "untested"
    index = held_out.held_out_concordance
    if index - 2 * np.nan_to_num(held_out.std_error) <= 0.5:
        return "chance"
    return "good" if round(index, 2) >= GOOD else "fair" if round(index, 2) >= FAIR else "weak"


def _worst(tables: Tables, name: str) -> str:
    found = {"borderline" if row.verdict == "small" else row.verdict for row in tables.records(name)}
    return next((verdict for verdict in ("fail", "borderline", "pass") if verdict in found), "untested")

"""The coefficient table: each column of the design as a hazard ratio."""

import math
from dataclasses import asdict

import numpy as np
import pandas as pd

from survpipe.model.covariates import Categorical, Numeric
from survpipe.model.design import Design, Term
from survpipe.model.fitted import FittedModel
from survpipe.stats.core.distributions import Z_95, normal_p_value


def column_table(design: Design) -> pd.DataFrame:
    """The columns that name a coefficient, in every table that has a row for each."""
    table = pd.DataFrame(map(asdict, design.columns), columns=["variable", "level", "period_start", "period_end"])
    return table.astype({"variable": str, "level": str, "period_start": float, "period_end": float})


def coefficient_table(model: FittedModel, per: dict[str, float]) -> pd.DataFrame:
    terms = [term for term, span in model.design.spans() for _ in range(span.start, span.stop)]
    kind = np.array([_kind(term) for term in terms])
    step = np.array([_step(term, per) for term in terms])
    is_ok = model.status == "ok"
    coef = np.where(is_ok, model.coef, np.nan)
    std_error = np.sqrt(np.where(is_ok, np.diag(model.covariance), np.nan))

    # One spline coefficient means nothing on its own; `spline_curves` has their joint meaning.
    multiple = np.where(kind == "spline", np.nan, np.nan_to_num(step, nan=1.0))
    with np.errstate(over="ignore"):
        ratios = np.exp(multiple * (coef + np.array([[0], [-Z_95], [Z_95]]) * std_error))
        ratios[0] = np.exp(multiple * coef)
    ratios[np.isinf(ratios)] = np.nan
    return column_table(model.design).assign(
        coef=coef,
        std_error=std_error,
        per=step,
        hazard_ratio=ratios[0],
        lower=ratios[1],
        upper=ratios[2],
        p_value=normal_p_value(coef / np.where(std_error > 0, std_error, np.nan)),
        status=model.status,
        kind=kind,
        reference=[_reference(term) for term in terms],
    )


def with_truth(coefficients: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """Adds the simulation's own hazard ratio wherever it has a single one for the row's comparison and period."""

    def true_coef(variable: str, level: str, start: float, end: float) -> float:
        rows = truth[(truth["variable"] == variable) & (truth["level"] == level)].fillna({"period_start": 0})
        starts = rows["period_start"].to_numpy()
        overlapping = set(rows["coef"][(starts < end) & (np.append(starts, np.inf)[1:] > start)])
        return float(overlapping.pop()) if len(overlapping) == 1 else math.nan

    ratios = []
    for row in coefficients.fillna({"period_start": 0, "period_end": np.inf, "per": 1}).itertuples():
        base = true_coef(row.variable, row.reference, row.period_start, row.period_end) if row.reference else 0.0
        ratios.append(math.exp(row.per * (true_coef(row.variable, row.level, row.period_start, row.period_end) - base)))
    return coefficients.assign(true_hazard_ratio=ratios)


def _kind(term: Term) -> str:
    if any(isinstance(covariate, Numeric) and covariate.knots for covariate in term.covariates):
        return "spline"
    if len(term.covariates) > 1:
        return "interaction"
    return "number" if isinstance(term.covariates[0], Numeric) else "level"


def _step(term: Term, per: dict[str, float]) -> float:
    steps = [per.get(covariate.name, 1.0) for covariate in term.covariates if isinstance(covariate, Numeric)]
    return math.prod(steps) if steps and _kind(term) != "spline" else math.nan


def _reference(term: Term) -> str:
    first, *others = term.covariates
    return first.reference if isinstance(first, Categorical) and not others else ""

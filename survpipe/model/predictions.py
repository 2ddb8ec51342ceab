"""Curves from the model: adjusted for each level of a group, predicted for a profile, and along a spline."""

from typing import Any

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats
from survpipe.data.customers import Customers
from survpipe.data.units import tolerance_at
from survpipe.model.covariates import Numeric, repeated_label, values_of
from survpipe.model.design import Term
from survpipe.model.fitted import FittedModel, Scores
from survpipe.stats.core.distributions import Z_95
from survpipe.stats.cox.baseline import baseline_error
from survpipe.stats.cox.fit import CoxModel
from survpipe.stats.cox.risk import risk_of


def adjusted_curve(model: FittedModel, customers: Customers, variable: str, level: str, times: Floats) -> Floats:
    """The mean of every customer's predicted curve with the variable set to the level; NaN where none is known."""
    value: Any = repeated_label(level, len(customers))
    if variable in customers.numbers:
        value = np.full(len(customers), customers.numbers[variable][customers.labels[variable] == level][0])
    scored = model.score_values(values_of(customers, {variable: value}), len(customers))
    # A combination of strata that nobody has holds no baseline.
    scored = scored.take(scored.usable)
    if not len(scored.stratum):
        return np.full(len(times), np.nan)
    survival = np.array([np.exp(-model.cumulative_hazard(scored, time)).mean() for time in times])
    return _within(model.follow_up[scored.stratum].max(), times, survival)


def profile_values(model: FittedModel, profile: dict[str, str]) -> dict[str, Any]:
    """What the profile leaves out is the reference level, the mean, or the stratum with the longest follow-up."""
    design = model.design
    strata = zip(design.strata_columns, design.strata[int(model.follow_up.argmax())], strict=True)
    values = {name: repeated_label(profile.get(name, level), 1) for name, level in strata}
    return values | {name: covariate.repeated(profile.get(name), 1) for name, covariate in design.covariates.items()}


def profile_curve(model: FittedModel, fit: CoxModel, values: dict[str, Any], times: Floats) -> pd.DataFrame:
    """Survival with 95% log-log limits, from Tsiatis's (1981) variance. A penalised model has no limits."""
    scored = model.score_values(values, 1)
    hazard, error = np.full((2, len(times)), np.nan)
    if scored.usable[0]:
        hazard = _within(model.follow_up[scored.stratum[0]], times, model.cumulative_hazard(scored, times))
        if model.strength is None:
            error = np.sqrt(_hazard_variance(model, fit, values, scored, times))
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        spread = np.where(hazard > 0, np.exp(Z_95 * error / hazard), 1 + error)
        limits = {"lower": np.exp(-hazard * spread), "upper": np.exp(-hazard / spread)}
    return pd.DataFrame({"time": times, "survival": np.exp(-hazard), **limits})


def _hazard_variance(
    model: FittedModel, fit: CoxModel, values: dict[str, Any], scored: Scores, times: Floats
) -> Floats:
    starts = model.design.period_starts
    edges = np.minimum(np.array([-np.inf, *starts[1:], np.inf])[:, None], times)
    rows = model.baseline_row(int(scored.stratum[0]), edges)
    parts = baseline_error(fit, rows=rows.ravel())

    def by_period(running: Floats) -> Floats:
        at_edges = running.reshape(*rows.shape, -1) * (rows >= 0)[..., None]
        return np.diff(at_edges, axis=0)

    risk = risk_of(scored.linear_predictor[0])[:, None, None]
    columns = np.stack([model.design.matrix(values, 1, start) for start in starts])
    slope = (risk * (by_period(parts.cumulative_hazard) * columns - by_period(parts.weighted_means))).sum(axis=0)
    known = (risk**2 * by_period(parts.variance)).sum(axis=0)[:, 0]
    return np.maximum(known + ((slope @ model.covariance) * slope).sum(axis=1), 0)


def spline_curve(model: FittedModel, term: Term, span: slice, covariate: Numeric, grid: Floats) -> pd.DataFrame:
    """The hazard ratio against the mean value, in each period, with pointwise 95% limits."""
    basis, curves = covariate.encode(grid), []
    for period, (start, end) in enumerate(term.periods):
        own = np.arange(span.start + period, span.stop, len(term.periods))
        if (model.status[own] == "infinite").any():
            continue
        effect = basis @ np.nan_to_num(model.coef[own])
        error = np.sqrt(np.maximum(((basis @ model.covariance[np.ix_(own, own)]) * basis).sum(axis=1), 0))
        logs = {"hazard_ratio": effect, "lower": effect - Z_95 * error, "upper": effect + Z_95 * error}
        names = {"period_start": start if term.cuts else np.nan, "period_end": end if end < np.inf else np.nan}
        ratios = {name: risk_of(log) for name, log in logs.items()}
        curves.append(pd.DataFrame({"variable": term.name, **names, "value": grid, **ratios}))
    return pd.concat(curves).assign(reference_value=covariate.mean) if curves else pd.DataFrame()


def _within(follow_up: Floats, times: Floats, values: Floats) -> Floats:
    return np.where(times - tolerance_at(times) <= follow_up, values, np.nan)

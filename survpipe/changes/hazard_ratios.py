"""Both runs' hazard ratios against the same references, and the noise in their difference."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.base.errors import NotEstimable
from survpipe.base.names import folded
from survpipe.changes.contrasts import Contrasts
from survpipe.changes.pairing import Pairing, same_column
from survpipe.changes.verdicts import ROUNDING, with_verdicts
from survpipe.config.model import Model
from survpipe.data.customers import Customers
from survpipe.model.fitted import FittedModel
from survpipe.model.rows import ModelRows, is_incomplete
from survpipe.stats.core.threads import one_blas_thread
from survpipe.stats.cox.fit import CoxFit
from survpipe.stats.cox.residuals import dfbeta, schoenfeld_residuals
from survpipe.stats.curves.paired import Noise, noise_of

MOST_ROWS = 200_000
"""Above this many rows, the noise is estimated on a sample of customers, the same ones in both runs."""


@dataclass(frozen=True, eq=False)
class Fitted:
    customers: Customers
    settings: Model
    model: FittedModel


@one_blas_thread()
def hazard_ratio_changes(before: Fitted, after: Fitted, pairing: Pairing, units: float, seed: int) -> pd.DataFrame:
    """`units` of the previous run's time make one of today's."""
    contrasts = Contrasts.of(after.model.design, before.model.design, after.customers, after.settings.per)
    if not contrasts.rows:
        raise NotEstimable("The model has no hazard ratio to compare.")
    old, new = contrasts.weights(before.model.design, units), contrasts.weights(after.model.design)
    previous, current = _log_ratios(old, before.model), _log_ratios(new, after.model)
    change = current - previous
    pairing = _independent_units(before, after, pairing)
    noise, share = Noise.stack([(np.nan, np.nan, np.nan)] * len(change)), 1.0
    if not (obstacle := _why_untested(before, after, units)):
        share = min(1.0, MOST_ROWS / max(len(before.customers), len(after.customers)))
        try:
            noise = _noise(before, old, after, new, pairing, share, seed)
        except NotEstimable:
            obstacle = "The sample on which noise is estimated holds no churner."
    lower, upper = noise.limits(change)
    p_value = noise.p_value(change)
    table = pd.DataFrame([contrast.label() for contrast in contrasts.rows])
    with np.errstate(over="ignore"):
        ratios = np.exp([previous, current, change, lower, upper])
    table[["previous", "current", "ratio", "lower", "upper"]] = np.where(np.isinf(ratios), np.nan, ratios).T
    table = with_verdicts(table, p_value, np.abs(change) < ROUNDING, pairing.is_known)
    reasons = {
        "The previous model did not have this term, level or period.": np.isnan(old).any(axis=1),
        "One of the runs could not estimate this ratio.": np.isnan(change),
        obstacle or "Too few churners to estimate the noise.": np.isnan(p_value),
    }
    reason = np.where(table["verdict"] == "not_tested", np.select(list(reasons.values()), list(reasons), ""), "")
    return table.assign(reason=reason, sample_share=share)


def _log_ratios(weights: Floats, model: FittedModel) -> Floats:
    return np.where(_is_estimated(weights, model.status), (weights * np.nan_to_num(model.coef)).sum(axis=1), np.nan)


def _is_estimated(weights: Floats, status: np.ndarray) -> Bools:
    return ~np.isnan(weights).any(axis=1) & (weights[:, status != "ok"] == 0).all(axis=1)


def _why_untested(before: Fitted, after: Fitted, units: float) -> str:
    if before.settings.penalty or after.settings.penalty:
        return "Penalised ratios have no errors, so their changes cannot be tested."
    if _specification(before, 1.0) != _specification(after, units):
        return "The model's terms, strata or tie method changed, so the two ratios do not measure the same thing."
    return ""


def _specification(fitted: Fitted, units: float) -> object:
    settings = fitted.settings
    return (
        {(folded(name), name in fitted.customers.numbers, settings.splines.get(name)) for name in settings.covariates},
        {folded(name): [f"{cut * units:.9g}" for cut in cuts] for name, cuts in settings.time_varying.items()},
        {frozenset(map(folded, pair)) for pair in settings.interactions},
        set(map(folded, settings.strata)),
        settings.ties,
    )


def _independent_units(before: Fitted, after: Fitted, customers: Pairing) -> Pairing:
    """Today's clusters if the previous run kept that column, and else the customers."""
    cluster = after.settings.cluster
    if cluster and (earlier := same_column(cluster, before.customers.labels)):
        return Pairing.by_label(before.customers.labels[earlier], after.customers.labels[cluster])
    return customers


def _noise(before: Fitted, old: Floats, after: Fitted, new: Floats, pairing: Pairing, share: float, seed: int) -> Noise:
    """A fit to a share of the customers has 1 / share times the variance, and jumps as many times larger."""
    chosen = np.random.default_rng(seed).random(pairing.size) < share
    old_units, old_fit = _refitted(before, pairing.previous, chosen)
    new_units, new_fit = _refitted(after, pairing.current, chosen)
    # Each churn's own part of its row's influence.
    jumps = _by_contrast(new, new_fit, new_fit.model_covariance @ schoenfeld_residuals(new_fit).residuals.T)
    old_influence = _by_contrast(old, old_fit, dfbeta(old_fit).T)
    new_influence = _by_contrast(new, new_fit, dfbeta(new_fit).T)
    sample = Pairing(old_units, new_units)
    noise = Noise.stack(
        [
            noise_of(sample.difference(*rows), jump)
            for *rows, jump in zip(old_influence, new_influence, jumps, strict=True)
        ]
    )
    # A rare level's few new churners may all lie outside the sample, so one more is allowed for.
    variance = noise.variance + (1 - share) * noise.squared_jump
    return Noise(variance * share, noise.jump * share, noise.squared_jump * share**2)


def _refitted(fitted: Fitted, unit: Ints, chosen: Bools) -> tuple[Ints, CoxFit]:
    """Each row's unit, and the fit to the chosen units."""
    model = fitted.model
    kept = chosen[unit] & ~is_incomplete(fitted.customers, fitted.settings)
    rows = ModelRows.of(fitted.customers.take(kept), fitted.settings, model.design)
    return unit[kept][rows.source], rows.fit(start=np.where(model.status == "ok", model.coef, 0.0))


def _by_contrast(weights: Floats, fit: CoxFit, by_coefficient: Floats) -> Iterator[Floats]:
    """One contrast at a time, from the few coefficients in it: a wide model's would fill another matrix."""
    for own, is_estimated in zip(weights, _is_estimated(weights, fit.status), strict=True):
        used = np.flatnonzero(own)
        yield own[used] @ by_coefficient[used] if is_estimated else np.full(by_coefficient.shape[1], np.nan)

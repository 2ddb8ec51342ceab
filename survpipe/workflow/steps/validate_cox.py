"""Cross-validation: how well the model ranks, and predicts for, customers that it was not fitted on."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.base.errors import NotEstimable
from survpipe.config.model import Model
from survpipe.data.customers import Customers
from survpipe.data.rewind import observed
from survpipe.data.units import tolerance_among
from survpipe.model.fitted import FittedModel
from survpipe.model.folds import sample_of
from survpipe.model.held_out import Folds, HeldOut, predict_held_out
from survpipe.model.rows import ModelRows, complete_rows, is_incomplete
from survpipe.model.spells import is_sign_up, outcome_ahead
from survpipe.stats.curves.product_limit import Curves, numbers_at_risk
from survpipe.stats.metrics.concordance import concordance
from survpipe.stats.metrics.prediction_error import Outcomes, risk_bins
from survpipe.workflow.job import Job
from survpipe.workflow.stored_model import load_model

SAMPLE_ROWS = 100_000
SAMPLE_CHURNS = 5_000

_CUSTOMERS_PER_BIN = 25
_FEWEST_FOR_BINS = 2 * _CUSTOMERS_PER_BIN
_MEASURES = ["time", "auc", "brier", "brier_km", "skill", "customers", "churned", "reason"]


@dataclass(frozen=True, eq=False)
class _Forecast:
    """For those observed from tenure 0: what was predicted then for one horizon, and what followed."""

    horizon: float
    risk: Floats
    average_risk: Floats
    fold: Ints
    duration: Floats
    event: Bools


def run(job: Job) -> None:
    config, settings = job.config, job.config.model
    if not (settings and config.validation.enabled and (model := load_model(job))):
        return
    everyone = observed(job.customers)
    horizons, sample = np.array(everyone.facts.horizons, dtype=float), _sample(everyone, config.seed)
    try:
        customers = complete_rows(sample, settings)
        folds = Folds.deal(customers, settings, config.validation.folds, config.seed)
        held_out = predict_held_out(customers, config, folds, horizons)
        summary = _concordances(customers, settings, model, folds, held_out)
    except NotEstimable as reason:
        job.not_estimable("validation", str(reason))
        return
    scope = {"folds": folds.count, "rows": len(customers), "sampled": len(sample) < len(everyone)}
    details = {"split_by": folds.split_by, "unseen": np.count_nonzero(held_out.is_unseen)}
    job.write_table("validation", pd.DataFrame([scope | summary | details]))
    _write_horizons(job, _forecasts(sample, ~is_incomplete(sample, settings), folds, held_out, horizons))


def _sample(customers: Customers, seed: int) -> Customers:
    """Churns carry the information, so the sample grows where they are rare."""
    wanted = max(SAMPLE_ROWS, math.ceil(SAMPLE_CHURNS / customers.event.mean()))
    return sample_of(customers, wanted, seed)


def _concordances(
    customers: Customers, settings: Model, model: FittedModel, folds: Folds, held_out: HeldOut
) -> dict[str, float]:
    rows = ModelRows.of(customers, settings, model.design)
    score = rows.own_scores(held_out.linear_predictor)
    # Each fold has its own model, so only scores of one fold can be compared.
    strata = folds.of_row[rows.source] + (0 if rows.strata is None else rows.strata * folds.count)
    honest = concordance(rows.duration, rows.event, score, entry=rows.entry, strata=strata, cluster=rows.unit)
    if math.isnan(honest.concordance):
        raise NotEstimable("No fold holds a churner and a customer who outlasted them.")
    score = rows.own_scores(model.score(customers).linear_predictor)
    apparent = concordance(rows.duration, rows.event, score, entry=rows.entry, strata=rows.strata, std_error=False)
    return {
        "apparent_concordance": apparent.concordance,
        "held_out_concordance": honest.concordance,
        "std_error": honest.std_error,
    }


def _forecasts(
    sample: Customers, is_complete: Bools, folds: Folds, held_out: HeldOut, horizons: Floats
) -> list[_Forecast]:
    """Outcomes come from the whole sample, so that a value missing later in a history hides no churn."""
    signs_up = is_sign_up(sample)
    first = signs_up[is_complete]
    duration, event = outcome_ahead(sample)
    duration, event = duration[signs_up & is_complete], event[signs_up & is_complete]
    risks, averages = held_out.risk[first].T, held_out.average_risk[first].T
    return [
        _Forecast(horizon, risk, average, folds.of_row[first], duration, event)
        for horizon, risk, average in zip(horizons, risks, averages, strict=True)
    ]


def _write_horizons(job: Job, forecasts: list[_Forecast]) -> None:
    measures = [{"time": each.horizon, "customers": len(each.risk), **_measures(each)} for each in forecasts]
    job.write_table("validation_horizons", pd.DataFrame(measures, columns=_MEASURES))
    usable = [each for each, row in zip(forecasts, measures, strict=True) if not row["reason"]]
    if usable and len(usable[0].risk) >= _FEWEST_FOR_BINS:
        bins, seed = min(10, len(usable[0].risk) // _CUSTOMERS_PER_BIN), job.config.seed
        job.write_table("calibration", pd.concat([_binned(each, bins, seed) for each in usable]))
        job.write_table("lift", pd.concat([_lift(each, seed) for each in usable]))


def _measures(forecast: _Forecast) -> dict[str, float | str]:
    if not len(forecast.risk):
        return {"reason": "Nobody was observed from the start of their tenure."}
    if forecast.horizon > forecast.duration.max() + tolerance_among(forecast.duration):
        return {"reason": "Nobody observed from the start was followed this long."}
    outcomes = Outcomes.at(forecast.horizon, forecast.duration, forecast.event)
    auc = outcomes.auc(forecast.risk, forecast.fold)
    if math.isnan(auc):
        return {"reason": "No fold holds both a customer who had churned by then and one who had stayed."}
    brier, brier_km = outcomes.brier(forecast.risk), outcomes.brier(forecast.average_risk)
    return {
        "auc": auc,
        "brier": brier,
        "brier_km": brier_km,
        "skill": 1 - brier / brier_km,
        "churned": float(outcomes.churned.sum()),
        "reason": "",
    }


def _binned(forecast: _Forecast, bins: int, seed: int) -> pd.DataFrame:
    """From the lowest risk up. Each bin has its own curve, since risky customers are often censored sooner."""
    place = risk_bins(forecast.risk, forecast.fold, bins, seed)
    horizon, sizes = np.array([forecast.horizon]), np.bincount(place)
    stayed = Curves.fit(forecast.duration, forecast.event, group=place).at(horizon)
    # Greenwood's limits have no width where nobody churned, so those bins get the exact binomial one.
    at_risk = numbers_at_risk(horizon, forecast.duration, None, place, bins)
    least_stayed = np.where(stayed.survival == 1, 0.025 ** (1 / np.maximum(at_risk, 1)), stayed.lower)
    return pd.DataFrame(
        {
            "time": forecast.horizon,
            "bin": np.arange(1, bins + 1),
            "customers": sizes,
            "predicted": np.bincount(place, forecast.risk) / sizes,
            "observed": 1 - stayed.survival[:, 0],
            "lower": 1 - stayed.upper[:, 0],
            "upper": 1 - least_stayed[:, 0],
        }
    )


def _lift(forecast: _Forecast, seed: int) -> pd.DataFrame:
    """Decile 1 has the highest risk."""
    deciles = _binned(forecast, 10, seed)[::-1]
    sizes, rate = deciles["customers"].to_numpy(), deciles["observed"].to_numpy()
    share = sizes * rate / np.sum(sizes * rate)
    table = {"time": forecast.horizon, "decile": np.arange(1, 11), "customers": sizes, "churn_rate": rate}
    return pd.DataFrame({**table, "lift": share * sizes.sum() / sizes, "share_of_churn": share})

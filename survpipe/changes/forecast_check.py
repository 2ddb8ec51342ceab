"""A forecast against what then happened, by risk decile and in all."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.base.errors import NotEstimable
from survpipe.changes.outcomes import FollowUp
from survpipe.data.customers import Customers
from survpipe.data.units import tolerance_at
from survpipe.stats.core.distributions import Z_95
from survpipe.stats.core.risk_set import RiskSet
from survpipe.stats.curves.product_limit import Curves
from survpipe.stats.metrics.prediction_error import Outcomes

_COUNTS = {
    "predicted": "predicted_churners",
    "actual": "actual_churners",
    "lower": "churners_lower",
    "upper": "churners_upper",
}


@dataclass(frozen=True, eq=False)
class Prediction:
    """For each listed row of `customers`: its chance of churn within `elapsed`, NaN if it was not scored."""

    customers: Customers
    rows: Ints
    probability: Floats
    decile: Floats
    elapsed: float


def check_forecast(forecast: Prediction, seen: FollowUp) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table by decile, and the one-row summary."""
    scored = ~np.isnan(forecast.probability) & ~np.isnan(forecast.decile)
    checked = scored & seen.is_found & ~seen.ran_backwards
    if not checked.any():
        raise NotEstimable("No customer who had a forecast could be followed up.")
    elapsed, probability, decile = forecast.elapsed, forecast.probability[checked], forecast.decile[checked]
    time, churned = _within(seen.time[checked], seen.churned[checked], elapsed)
    by_decile = [
        {"decile": int(value), **_rates(probability[rows], time[rows], churned[rows], elapsed)}
        for value, rows in ((value, decile == value) for value in np.unique(decile))
    ]
    total = _rates(probability, time, churned, elapsed)
    error = _relative_error(forecast.customers, forecast.customers.duration[forecast.rows[checked]], elapsed)
    total["predicted_lower"], total["predicted_upper"] = 1 - (1 - total["predicted"]) ** np.exp([-error, error])
    vanished = scored & ~seen.is_found
    summary = {
        "listed": len(scored),
        "vanished": vanished.sum(),
        "unscored": (~scored).sum(),
        "inconsistent": (scored & seen.ran_backwards).sum(),
        "censored": (~churned & (time < elapsed)).sum(),
        "elapsed": elapsed,
        **total,
        **{name: total[rate] * total["customers"] for rate, name in _COUNTS.items()},
        "auc": Outcomes.at(elapsed, time, churned).auc(probability, np.zeros(len(time), dtype=np.intp)),
        "verdict": _verdict(total, forecast.probability[vanished]),
    }
    return pd.DataFrame(by_decile), pd.DataFrame([summary])


def _within(time: Floats, churned: Bools, elapsed: float) -> tuple[Floats, Bools]:
    """Follow-up cut to the elapsed time. A cancellation that was dated back counts at its start."""
    tolerance = tolerance_at(np.array(elapsed))
    return np.where(time >= elapsed - tolerance, elapsed, np.maximum(time, 0)), churned & (time <= elapsed + tolerance)


def _rates(probability: Floats, time: Floats, churned: Bools, elapsed: float) -> dict[str, float]:
    """Kaplan-Meier's share that churned. Its limits are Jeffreys', at the size that gives Greenwood's variance."""
    curve = Curves.fit(time, churned).steps
    actual, error = 1 - curve.survival[-1], curve.std_error[-1]
    size = actual * (1 - actual) / error**2 if error > 0 else np.count_nonzero(churned | (time == elapsed))
    lower, upper = betaincinv(size * actual + 0.5, size * (1 - actual) + 0.5, [0.025, 0.975])
    return {
        "customers": len(time),
        "predicted": probability.mean(),
        "actual": actual if size else np.nan,
        "lower": (lower if actual > 0 else 0.0) if size else np.nan,
        "upper": (upper if actual < 1 else 1.0) if size else np.nan,
    }


def _relative_error(history: Customers, tenure: Floats, elapsed: float) -> float:
    """The 95% margin of the forecast's log hazard, from the past churns at the tenures that it covers."""
    risk = RiskSet.build(history.duration, history.event, history.entry)
    tenure, time = np.sort(tenure), risk.time - tolerance_at(risk.time)
    weight = (np.searchsorted(tenure, time) - np.searchsorted(tenure + elapsed, time)) / risk.n_risk
    expected = (weight * risk.n_event).sum()
    if expected == 0:
        return Z_95 / np.sqrt(history.event.sum())
    return Z_95 * np.sqrt((weight**2 * risk.n_event).sum()) / expected


def _verdict(total: dict[str, float], vanished: Floats) -> str:
    """Both errors are combined as Zou and Donner (2008) do. The vanished may all have churned, or none of them."""
    actual, predicted, customers = total["actual"], total["predicted"], total["customers"]
    if np.isnan(actual):
        return "unclear"
    most_excess = np.hypot(actual - total["lower"], total["predicted_upper"] - predicted)
    most_shortfall = np.hypot(total["upper"] - actual, predicted - total["predicted_lower"])

    def given(more_churners: int) -> str:
        excess = actual - predicted + (more_churners - vanished.sum()) / customers
        return "more_churn" if excess > most_excess else "less_churn" if -excess > most_shortfall else "as_predicted"

    return given(0) if given(0) == given(len(vanished)) else "unclear"

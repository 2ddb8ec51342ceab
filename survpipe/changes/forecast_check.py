"""A forecast against what then happened, by risk decile and in all."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from survpipe.base.arrays import Floats, Ints
from survpipe.base.errors import NotEstimable
from survpipe.changes.outcomes import FollowUp
from survpipe.data.customers import Customers
from survpipe.data.units import tolerance_at
from survpipe.forecast.interface import Forecaster
from survpipe.forecast.totals import churner_moments, limits
from survpipe.stats.core.distributions import Z_95
from survpipe.stats.core.risk_set import RiskSet
from survpipe.stats.metrics.prediction_error import Outcomes

AN_INSTANT = 1e-9
_Z_99 = NormalDist().inv_cdf(0.995)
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
    shared_error: float | None = None  # of the total, relative to it, apart from the customers' own luck

    @classmethod
    def by(
        cls, forecaster: Forecaster, customers: Customers, rows: Ints, decile: Floats, elapsed: float, until: str | None
    ) -> tuple[Self, dict[str, object]]:
        """With dates, the time runs to the day `until`. The second part holds notes for the summary."""
        listed = customers.take(rows)
        # Calendar months differ in length, so each customer's tenure has grown by an amount of its own.
        grown = np.maximum(listed.tenure_on(until) - listed.duration, AN_INSTANT) if until else elapsed
        chances = forecaster.chances(listed, grown)
        mean, variance = churner_moments(forecaster, listed, elapsed)
        luck = float(chances.probability @ (1 - chances.probability))
        shared = np.sqrt(max(variance - luck, 0.0)) / mean if mean > 0 else 0.0
        probability = np.where(chances.scored, chances.probability, np.nan)
        notes = {"basis": forecaster.basis, "extrapolated": chances.extrapolated.sum()}
        return cls(customers, rows, probability, decile, elapsed, shared), notes


def check_forecast(forecast: Prediction, seen: FollowUp) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table by decile, and the one-row summary."""
    scored = ~np.isnan(forecast.probability) & ~np.isnan(forecast.decile)
    checked = scored & seen.is_found & ~seen.ran_backwards
    if not checked.any():
        raise NotEstimable("No customer who had a forecast could be followed up.")
    elapsed, probability, decile = forecast.elapsed, forecast.probability[checked], forecast.decile[checked]
    cut = seen.take(checked).within(elapsed)
    time, churned = cut.time, cut.churned
    by_decile = [
        {"decile": int(value), **_rates(probability[rows], cut.take(rows), elapsed)}
        for value, rows in ((value, decile == value) for value in np.unique(decile))
    ]
    total, error = _rates(probability, cut, elapsed), forecast.shared_error
    if error is None:
        error = _relative_error(forecast.customers, forecast.customers.duration[forecast.rows[checked]], elapsed)
    total["predicted_lower"], total["predicted_upper"] = 1 - (1 - total["predicted"]) ** np.exp(
        [-Z_95 * error, Z_95 * error]
    )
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
        **_alert_limits(probability, error),
    }
    return pd.DataFrame(by_decile), pd.DataFrame([summary])


def _rates(probability: Floats, seen: FollowUp, elapsed: float) -> dict[str, float]:
    """Kaplan-Meier's share that churned, with Jeffreys' limits."""
    actual, size = seen.share_churned(elapsed)
    lower, upper = betaincinv(size * actual + 0.5, size * (1 - actual) + 0.5, [0.025, 0.975])
    return {
        "customers": len(probability),
        "predicted": probability.mean(),
        "actual": actual if size else np.nan,
        "lower": (lower if actual > 0 else 0.0) if size else np.nan,
        "upper": (upper if actual < 1 else 1.0) if size else np.nan,
    }


def _alert_limits(probability: Floats, shared_error: float) -> dict[str, float]:
    """Whole-number limits on how many leave, which hold 99 times in 100."""
    mean = probability.sum()
    variance = probability @ (1 - probability) + (shared_error * mean) ** 2
    lower, upper = limits(np.array(mean), np.array(variance), np.array(len(probability)), _Z_99)
    return {"alert_lower": float(np.floor(lower)), "alert_upper": float(np.ceil(upper))}


def _relative_error(history: Customers, tenure: Floats, elapsed: float) -> float:
    """The standard error of the forecast's log hazard, from the past churns at the tenures that it covers."""
    risk = RiskSet.build(history.duration, history.event, history.entry)
    tenure, time = np.sort(tenure), risk.time - tolerance_at(risk.time)
    weight = (np.searchsorted(tenure, time) - np.searchsorted(tenure + elapsed, time)) / risk.n_risk
    expected = (weight * risk.n_event).sum()
    if expected == 0:
        return 1 / np.sqrt(history.event.sum())
    return np.sqrt((weight**2 * risk.n_event).sum()) / expected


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

"""Forecasters on trial: backtests from earlier days or, without dates, cross-validation given the tenure so far."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats
from survpipe.data.customers import Customers
from survpipe.data.rewind import rewound
from survpipe.data.units import days_in, tolerance_at
from survpipe.forecast.flexible.pieces import Period
from survpipe.forecast.followed import what_followed
from survpipe.forecast.interface import Forecaster
from survpipe.forecast.totals import churner_moments, limits, whole_limits
from survpipe.stats.core.risk_set import RiskSet

Fit = Callable[[Customers], Mapping[str, Forecaster]]
Prepare = Callable[[Forecaster, Customers], Customers]

ORIGINS = 6
FOLDS = 3
MOST_ROWS = 20_000
FEWEST_CHURNERS = 30  # to learn from
_MOST_WEIGHT = 10.0
_LANDMARKS = 3  # for each held-out row


@dataclass(frozen=True, eq=False)
class Trial:
    """One forecaster at one origin, or on one fold. The arrays follow the customers whom it was asked about."""

    method: str
    origin: str
    fold: int | None
    horizon: float
    probability: Floats
    left: Bools
    weight: Floats
    variance: float = np.nan  # of the total

    @property
    def predicted(self) -> float:
        return float(self.weight @ self.probability)

    @property
    def actual(self) -> float:
        return float(self.weight @ self.left)

    @property
    def losses(self) -> Floats:
        return self.weight * (self.probability - self.left) ** 2


def backtests(customers: Customers, horizon: float, period: Period, fit: Fit, prepare: Prepare) -> Iterator[Trial]:
    """From origins one horizon apart, so that no churn is counted twice. A short history shortens the horizon."""
    as_of, churns = str(customers.facts.as_of), np.sort(customers.date_at(customers.duration)[customers.event])
    if len(churns) <= FEWEST_CHURNERS:
        return
    until, days = np.datetime64(customers.facts.observed_until or as_of), days_in(period.name)
    room = (until - churns[FEWEST_CHURNERS]).astype(int) / days
    horizon = min(horizon, max(room // 4, 1) * period.length)
    apart = int(np.ceil(horizon / period.length - 1e-7))
    undecided = int(np.ceil((np.datetime64(as_of) - until).astype(int) / (days + 1)))
    for day in period.days_from(as_of, -undecided - apart * np.arange(ORIGINS, 0, -1)):
        then = rewound(customers, day)
        if np.count_nonzero(churns <= day - customers.facts.grace_days) < FEWEST_CHURNERS or not then.is_active().any():
            continue
        for method, forecaster in fit(then).items():
            active = prepare(forecaster, then).take(then.is_active())
            time, churned = what_followed(active, customers)
            left = churned & (time <= horizon + tolerance_at(active.duration + horizon))
            # One whose contract ran out, or who was lost sight of, could have churned only until then.
            probability = forecaster.chances(active, np.where(churned, horizon, time.clip(0, horizon))).probability
            variance = churner_moments(forecaster, active, horizon)[1]
            yield Trial(method, str(day), None, horizon, probability, left, np.ones(len(left)), variance)


def cross_validation(
    customers: Customers, horizon: float, seed: int, fit: Fit, prepare: Prepare, up_to: float | None = None
) -> Iterator[Trial]:
    """Held-out customers are forecast from tenures like those on today's list, and weighted for censoring."""
    rng, reach = np.random.default_rng([seed, 5]), up_to or float(np.quantile(customers.duration, 0.95))
    longest = up_to or float(np.quantile(customers.duration - customers.first_seen(), 0.95))
    horizon = horizon if horizon <= longest / 2 else max(longest // 2, min(longest / 2, 1))
    tenures = customers.duration[customers.is_active() & (customers.duration + horizon <= reach)]
    if customers.event.sum() < FEWEST_CHURNERS * FOLDS / (FOLDS - 1) or not len(tenures) or not horizon:
        return
    folds = rng.permutation(customers.customer.max() + 1)[customers.customer] % FOLDS
    times, log_seen = _censoring(customers)
    for fold in range(FOLDS):
        rows = np.tile(np.flatnonzero(folds == fold), _LANDMARKS)
        tenure = rng.choice(tenures, len(rows))
        at_risk = (tenure < customers.duration[rows]) & (customers.entry is None or customers.entry[rows] <= tenure)
        rows, tenure = rows[at_risk], tenure[at_risk]
        time, churned = what_followed(replace(customers.take(rows), duration=tenure), customers)
        slack = tolerance_at(tenure + horizon)
        until = log_seen[np.searchsorted(times, tenure + np.minimum(time, horizon) - slack)]
        since = log_seen[np.searchsorted(times, tenure, side="right")]
        weight = np.exp(np.minimum(since - until, np.log(_MOST_WEIGHT)))
        weight *= (churned | (time >= horizon - slack)) / _LANDMARKS
        if not weight.any() or not customers.event[folds != fold].any():
            continue
        for method, forecaster in fit(customers.take(folds != fold)).items():
            held_out = replace(prepare(forecaster, customers).take(rows), duration=tenure)
            probability = forecaster.chances(held_out, horizon).probability
            yield Trial(method, "", fold + 1, horizon, probability, churned & (time <= horizon + slack), weight)


def sampled(customers: Customers, seed: int) -> Customers:
    """Whole customers, where there are too many to fit again and again."""
    if len(customers) <= MOST_ROWS:
        return customers
    luck = np.random.default_rng([seed, 6]).random(customers.customer.max() + 1)
    return customers.take(luck[customers.customer] < MOST_ROWS / len(customers))


def trial_table(trials: list[Trial], chosen: str) -> pd.DataFrame:
    rows = []
    for trial in trials:
        predicted, actual, size = trial.predicted, trial.actual, trial.weight.sum()
        lower, upper = whole_limits(predicted, *limits(np.array(predicted), np.array(trial.variance), size))
        rows.append(
            {"origin_text": trial.origin, "fold": trial.fold, "method": trial.method, "horizon": trial.horizon}
            | {"customers": round(size), "predicted": predicted, "lower": lower, "upper": upper, "actual": actual}
            | {"error": predicted / actual - 1 if actual else np.nan}
            | {"covered": bool(lower <= actual <= upper) if trial.origin else None}
            | {"brier": trial.losses.sum() / size, "chosen": trial.method == chosen}
        )
    return pd.DataFrame(rows)


def method_table(trials: pd.DataFrame) -> pd.DataFrame:
    # Where nobody left, the miss is a share of the usual number of churners, so that it still counts.
    missed = trials["error"].abs().fillna(trials["predicted"] / (trials["actual"].mean() or np.nan))
    by_method = trials.assign(error=missed, covered=trials["covered"].astype(float)).groupby("method", sort=False)
    table = by_method.agg(trials=("brier", "size"), mean_error=("error", "mean"), brier=("brier", "mean"))
    is_dated = bool(trials["origin_text"].iloc[0])
    if not is_dated:
        # Folds are parts of one population, and the forecast is of the whole.
        predicted, actual = by_method["predicted"].sum(), by_method["actual"].sum()
        table["mean_error"] = (predicted / actual.where(actual > 0) - 1).abs()
    table.insert(0, "validation", "backtest" if is_dated else "cross_validation")
    return table.assign(covered=by_method["covered"].sum(min_count=1), chosen=by_method["chosen"].any()).reset_index()


def _censoring(customers: Customers) -> tuple[Floats, Floats]:
    """The exit times, and the chance of still being seen before the first and after each. Churn goes first in a tie.

    The chance is a logarithm: where each customer is seen only briefly, the product underflows.
    """
    lost = customers.is_latest() & ~customers.event
    risk, churn = (RiskSet.build(customers.duration, each, customers.entry) for each in (lost, customers.event))
    share = risk.n_event / np.maximum(risk.n_risk - churn.n_event, risk.n_event + 0.5)
    return risk.time, np.r_[0.0, np.cumsum(np.log1p(-share))]

"""Totals over all active customers, over each risk decile and over each group, with prediction intervals."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Self

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.customers import FEWEST_FOR_REVENUE, Customers
from survpipe.data.units import TIME_TOLERANCE
from survpipe.forecast.flexible.known_ends import ends_in
from survpipe.forecast.forecast import Forecast
from survpipe.forecast.interface import Forecaster, TotalError, worth_of
from survpipe.forecast.sample import Sample
from survpipe.stats.core.distributions import Z_95


def limits(mean: Floats, variance: Floats, most: Floats, z: float = Z_95) -> tuple[Floats, Floats]:
    """Of a total from 0 to `most`, on the scale (power 2/3) that makes a small count symmetric."""
    reach = 2 / 3 * z * np.sqrt(variance) / np.where(mean > 0, mean, np.inf)
    return mean * np.maximum(1 - reach, 0) ** 1.5, np.minimum(mean * (1 + reach) ** 1.5, np.maximum(most, mean))


def churner_limits(
    forecaster: Forecaster, customers: Customers, horizon: float, level: float = 0.95
) -> tuple[float, float, float]:
    """How many of these active customers should leave within the horizon, and whole-number limits at this level."""
    mean, variance = churner_moments(forecaster, customers, horizon)
    z = NormalDist().inv_cdf((1 + level) / 2)
    lower, upper = whole_limits(mean, *limits(np.array(mean), np.array(variance), np.array(len(customers)), z))
    return mean, float(lower), float(upper)


def churner_moments(forecaster: Forecaster, customers: Customers, horizon: float) -> tuple[float, float]:
    """The mean and the variance of the number who leave."""
    chances = forecaster.chances(customers, horizon)
    p, sample = chances.probability, Sample.of(customers, chances.scored, seed=0)
    error = forecaster.chance_error(customers.take(sample.rows), horizon)
    return float(p.sum()), float(p @ (1 - p) + error(sample.weight, np.zeros_like(sample.rows), 1)[0] ** 2)


@dataclass(frozen=True, eq=False)
class Quantity:
    """Something to add up. By active customer: its mean, its variance by chance and its greatest value."""

    names: tuple[str, str, str]
    mean: Floats
    variance: Floats
    most: Floats
    error: TotalError  # of the sampled customers
    weight: Floats

    def by_group(self, group: Ints, groups: int, sample: Sample) -> dict[str, Floats]:
        mean, variance, most = (_sums(values, group, groups) for values in (self.mean, self.variance, self.most))
        error = self.error(self.weight, group[sample.rows], groups)
        return dict(zip(self.names, (mean, *limits(mean, variance + error**2, most)), strict=True))


def _churners(forecast: Forecast) -> Quantity:
    p, error = forecast.probability, forecast.forecaster.chance_error(forecast.drawn, forecast.horizon)
    names = _names("expected_churners", "churners")
    return Quantity(names, p, p * (1 - p), np.ones(len(p)), error, forecast.sample.weight)


def limits_of_all(forecast: Forecast) -> tuple[float, float]:
    """Of the number who leave, as in the summary."""
    everyone = np.zeros(len(forecast.active), dtype=np.intp)
    lower, upper = whole_limits(*_churners(forecast).by_group(everyone, 1, forecast.sample).values())
    return lower[0], upper[0]


@dataclass(frozen=True, eq=False)
class Totals:
    forecast: Forecast
    quantities: list[Quantity]

    @classmethod
    def of(cls, forecast: Forecast) -> Self:
        p, revenue, sample = forecast.probability, forecast.revenue, forecast.sample
        quantities = [churners := _churners(forecast)]
        if revenue is not None:
            _, time, spread = forecast.remaining
            discount, horizon = forecast.discount, forecast.value_horizon
            longest = worth_of(horizon, discount)
            weight, time_error = (
                sample.weight * revenue[sample.rows],
                forecast.forecaster.time_error(forecast.drawn, horizon, discount),
            )
            lost = revenue * p, revenue**2 * churners.variance, revenue
            value = revenue * time, revenue**2 * spread, revenue * longest
            quantities += [
                Quantity(_names("revenue_at_risk", "revenue"), *lost, churners.error, weight),
                Quantity(_names("total_value", "value"), *value, time_error, weight),
            ]
        return cls(forecast, quantities)

    def summary(self) -> dict[str, Any]:
        forecast, p = self.forecast, self.forecast.probability
        totals = self._by_group(np.zeros(len(p), dtype=np.intp), 1).iloc[0].to_dict()
        scored = p[forecast.scored].sum()
        row = {
            "horizon": forecast.horizon,
            "basis": forecast.forecaster.basis,
            "active": len(p),
            "scored": int(forecast.scored.sum()),
            "unscored": int((~forecast.scored).sum()),
            "extrapolated": int(forecast.chances.extrapolated.sum()),
            **{name: value for name, value in totals.items() if name != "active"},
            "unscored_churners": p[~forecast.scored].sum(),
            "top_decile_share": p[forecast.decile == 1].sum() / scored if scored else np.nan,
        }
        if forecast.revenue is not None and forecast.active.revenue is not None:
            row["revenue_missing"] = int(np.isnan(forecast.active.revenue).sum())
            row["value_horizon"], row["discount_rate"] = forecast.value_horizon, forecast.config.forecast.discount_rate
        forecaster, is_scheduled = forecast.forecaster, ends_in(forecast.active) <= forecast.horizon + TIME_TOLERANCE
        row |= {"coefficient_error": forecaster.has_coefficient_error, "sampled": len(forecast.sample.rows)}
        row |= {"method": forecaster.method, "scheduled": int(is_scheduled.sum()), "widened": forecaster.widening > 0}
        return row | {"level_from": forecaster.level_from or np.nan, "as_of_text": forecast.customers.facts.as_of or ""}

    def groups(self, variable: str) -> pd.DataFrame:
        """A row for each level that has an active customer."""
        forecast, labels = self.forecast, self.forecast.active.labels[variable]
        table = self._by_group(labels.codes, len(labels.categories))
        table.insert(0, "variable", variable)
        table.insert(1, "level", labels.categories)
        table["excess_churners"] = table["expected_churners"] - table["active"] * forecast.probability.mean()
        table["in_model"] = variable in forecast.forecaster.columns
        return table[table["active"] > 0]

    def _by_group(self, group: Ints, groups: int) -> pd.DataFrame:
        forecast, group = self.forecast, group.astype(np.intp)
        columns: dict[str, Any] = {"active": np.bincount(group + 1, minlength=groups + 1)[1:]}
        for quantity in self.quantities:
            columns |= quantity.by_group(group, groups, forecast.sample)
        expected, size = columns["expected_churners"], np.where(columns["active"] > 0, columns["active"], np.nan)
        bounds = ["churners_lower", "churners_upper"]
        columns |= zip(bounds, whole_limits(expected, *(columns[name] for name in bounds)), strict=True)
        columns["churn_probability"] = expected / size
        if forecast.revenue is not None:
            columns["active_revenue"] = _sums(forecast.revenue, group, groups)
            columns["mean_remaining"] = _sums(forecast.remaining[0], group, groups) / size
            columns["mean_value"] = columns["total_value"] / size
        return hidden_if_few(pd.DataFrame(columns), _sums(forecast.pays, group, groups), forecast.pays.sum())


def decile_table(forecast: Forecast) -> pd.DataFrame:
    group = forecast.decile - 1
    customers, churners = np.bincount(group + 1, minlength=11)[1:], _sums(forecast.probability, group, 10)
    table = pd.DataFrame({"decile": np.arange(1, 11), "customers": customers})
    table["mean_probability"], table["expected_churners"] = churners / np.maximum(customers, 1), churners
    if forecast.revenue is not None:
        table["revenue_at_risk"] = _sums(forecast.revenue * forecast.probability, group, 10)
    return hidden_if_few(table, _sums(forecast.pays, group, 10), forecast.pays.sum())[customers > 0]


def cause_table(forecast: Forecast) -> pd.DataFrame:
    chances = np.array(list(forecast.by_cause.values()))
    table = pd.DataFrame({"cause": list(forecast.by_cause), "expected_churners": chances.sum(axis=1)})
    table["share"] = table["expected_churners"] / table["expected_churners"].sum()
    if forecast.revenue is not None:
        table["revenue_at_risk"] = chances @ forecast.revenue
    return hidden_if_few(table, forecast.pays.sum())


def whole_limits(mean: Floats | float, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    return np.minimum(np.round(lower), np.floor(mean)), np.maximum(np.round(upper), np.ceil(mean))


def hidden_if_few(table: pd.DataFrame, payers: Any, total: int = 0) -> pd.DataFrame:
    """Without the money of a row that holds so few paying customers that it could be told whose it is.

    Where the rows are parts of a `total` of payers whose money is published, what they leave must not be few either.
    """
    money = [
        name
        for name in table
        if name not in ("value_horizon", "revenue_missing") and ("revenue" in name or "value" in name)
    ]
    sizes = np.broadcast_to(payers, len(table))
    # A row without a payer may still hold everyone's mean, which stands in for missing amounts.
    few = ((sizes > 0) & (sizes < FEWEST_FOR_REVENUE)) | (0 < total < FEWEST_FOR_REVENUE)
    shown = np.flatnonzero(sizes >= FEWEST_FOR_REVENUE)
    if len(shown) and 0 < total - sizes[shown].sum() < FEWEST_FOR_REVENUE:
        few[shown[sizes[shown].argmin()]] = True
    return table.assign(**{name: table[name].mask(few) for name in money})


def _names(total: str, prefix: str) -> tuple[str, str, str]:
    return total, f"{prefix}_lower", f"{prefix}_upper"


def _sums(values: Floats | Bools, group: Ints, groups: int) -> Floats:
    """By group, leaving out the group -1."""
    return np.bincount(group + 1, values, groups + 1)[1:].astype(float)

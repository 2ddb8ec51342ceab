"""Totals over all active customers, over each risk decile and over each group, with prediction intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats, Ints
from survpipe.forecast.outlook import Outlook
from survpipe.forecast.sample import Sample
from survpipe.forecast.uncertainty import Slopes, Uncertainty, limits
from survpipe.model.covariates import values_of


@dataclass(frozen=True, eq=False)
class Quantity:
    """Something to add up. By active customer: its mean, its variance by chance and its greatest value."""

    names: tuple[str, str, str]
    mean: Floats
    variance: Floats
    most: Floats
    # For each forecaster: its errors, its sampled customers, their slopes and their weights.
    sources: Sequence[tuple[Uncertainty, Ints, Slopes, Floats]]

    def by_group(self, group: Ints, groups: int) -> dict[str, Floats]:
        mean, variance, most = (_sums(values, group, groups) for values in (self.mean, self.variance, self.most))
        # The model and the overall curve come from the same customers, so their errors are taken to move together.
        error = sum(
            np.sqrt(errors.variance(slopes.summed(weight, group[rows], groups)))
            for errors, rows, slopes, weight in self.sources
        )
        return dict(zip(self.names, (mean, *limits(mean, variance + error**2, most)), strict=True))


@dataclass(frozen=True, eq=False)
class Totals:
    outlook: Outlook
    quantities: list[Quantity]

    @classmethod
    def of(cls, outlook: Outlook, errors: Uncertainty, sample: Sample) -> Self:
        p, revenue = outlook.probability, outlook.revenue
        churn, lost, value = [], [], []
        for part in outlook.parts:
            if not (drawn := np.isin(sample.rows, part.rows)).any():
                continue
            rows, weight = sample.rows[drawn], sample.weight[drawn]
            own = errors if part.grid is errors.grid else Uncertainty.of(part.grid)
            customers = outlook.active.take(rows)
            scored = values_of(customers), part.grid.forecaster.model.score(customers), customers.duration
            slopes = own.of_probability(*scored, outlook.horizon)
            churn.append((own, rows, slopes, weight))
            if revenue is not None:
                paths = part.grid.paths(*scored[1:], outlook.value_horizon)
                lost.append((own, rows, slopes, weight * revenue[rows]))
                value.append((own, rows, own.of_time(*scored, paths, outlook.discount), weight * revenue[rows]))
        chance = p * (1 - p)
        quantities = [Quantity(_names("expected_churners", "churners"), p, chance, np.ones(len(p)), churn)]
        if revenue is not None:
            _, time, spread = outlook.remaining
            discount, horizon = outlook.discount, outlook.value_horizon
            longest = -np.expm1(-discount * horizon) / discount if discount else horizon
            quantities += [
                Quantity(_names("revenue_at_risk", "revenue"), revenue * p, revenue**2 * chance, revenue, lost),
                Quantity(_names("total_value", "value"), revenue * time, revenue**2 * spread, revenue * longest, value),
            ]
        return cls(outlook, quantities)

    def summary(self) -> dict[str, Any]:
        outlook, (p, extrapolated) = self.outlook, self.outlook.churn
        totals = self._by_group(np.zeros(len(p), dtype=np.intp), 1).iloc[0].to_dict()
        scored = p[outlook.scored].sum()
        row = {
            "horizon": outlook.horizon,
            "basis": "model" if outlook.has_model else "curve",
            "active": len(p),
            "scored": int(outlook.scored.sum()),
            "unscored": int((~outlook.scored).sum()),
            "extrapolated": int(extrapolated.sum()),
            **{name: value for name, value in totals.items() if name != "active"},
            "unscored_churners": p[~outlook.scored].sum(),
            "top_decile_share": p[outlook.decile == 1].sum() / scored if scored else np.nan,
        }
        if outlook.revenue is not None and outlook.active.revenue is not None:
            row["revenue_missing"] = int(np.isnan(outlook.active.revenue).sum())
            row["value_horizon"], row["discount_rate"] = outlook.value_horizon, outlook.config.forecast.discount_rate
        return row

    def groups(self, variable: str) -> pd.DataFrame:
        """A row for each level that has an active customer."""
        outlook, labels = self.outlook, self.outlook.active.labels[variable]
        table, design = self._by_group(labels.codes, len(labels.categories)), outlook.forecaster.model.design
        table.insert(0, "variable", variable)
        table.insert(1, "level", labels.categories)
        table["excess_churners"] = table["expected_churners"] - table["active"] * outlook.probability.mean()
        table["in_model"] = variable in design.covariates or variable in design.strata_columns
        return table[table["active"] > 0]

    def deciles(self) -> pd.DataFrame:
        outlook, group = self.outlook, self.outlook.decile - 1
        customers, churners = np.bincount(group + 1, minlength=11)[1:], _sums(outlook.probability, group, 10)
        table = pd.DataFrame({"decile": np.arange(1, 11), "customers": customers})
        table["mean_probability"], table["expected_churners"] = churners / np.maximum(customers, 1), churners
        if outlook.revenue is not None:
            table["revenue_at_risk"] = _sums(outlook.revenue * outlook.probability, group, 10)
        return table[customers > 0]

    def _by_group(self, group: Ints, groups: int) -> pd.DataFrame:
        outlook, group = self.outlook, group.astype(np.intp)
        columns: dict[str, Any] = {"active": np.bincount(group + 1, minlength=groups + 1)[1:]}
        for quantity in self.quantities:
            columns |= quantity.by_group(group, groups)
        expected, size = columns["expected_churners"], np.where(columns["active"] > 0, columns["active"], np.nan)
        columns["churners_lower"] = np.minimum(np.round(columns["churners_lower"]), np.floor(expected))
        columns["churners_upper"] = np.maximum(np.round(columns["churners_upper"]), np.ceil(expected))
        columns["churn_probability"] = expected / size
        if outlook.revenue is not None:
            columns["active_revenue"] = _sums(outlook.revenue, group, groups)
            columns["mean_remaining"] = _sums(outlook.remaining[0], group, groups) / size
            columns["mean_value"] = columns["total_value"] / size
        return pd.DataFrame(columns)


def _names(total: str, prefix: str) -> tuple[str, str, str]:
    return total, f"{prefix}_lower", f"{prefix}_upper"


def _sums(values: Floats, group: Ints, groups: int) -> Floats:
    """By group, leaving out the group -1."""
    return np.bincount(group + 1, values, groups + 1)[1:].astype(float)

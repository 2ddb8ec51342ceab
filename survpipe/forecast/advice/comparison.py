"""One variable's riskier value against its safer one, in customers and in time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from survpipe.base.arrays import Bools, Floats
from survpipe.data.wording import number
from survpipe.forecast.advice.cox_forecast import CoxForecast
from survpipe.forecast.advice.population import Population, Setting
from survpipe.forecast.cox.evidence import Evidence, columns_of
from survpipe.forecast.cox.extended import probability_from
from survpipe.forecast.cox.uncertainty import Slopes, Uncertainty
from survpipe.forecast.rounding import rough_quantiles, rounded
from survpipe.model.covariates import Categorical, Numeric
from survpipe.model.design import Design
from survpipe.stats.core.distributions import Z_95, normal_p_value

FEWEST_CHURNERS = 10
JUST_BEFORE_SIGN_UP = -1e-6  # so that churn at time 0 counts
_MOST_LEVELS = 12
_LEAST_SHARE = 0.05
_ERROR_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Comparer:
    """`active` holds the scored active customers, and `standard` those over whom time is averaged."""

    forecast: CoxForecast
    errors: Uncertainty
    evidence: Evidence | None
    active: Population
    standard: Population

    def row(self, name: str) -> dict[str, Any] | None:
        model = self.forecast.cox.model
        covariate = model.design.covariates.get(name)
        if not len(self.standard) or (
            covariate and not np.nan_to_num(model.coef[columns_of(model.design, name)]).any()
        ):
            return None
        is_number = isinstance(covariate, Numeric)
        if not (pair := self._values(name) if is_number else self._levels(name)):
            return None
        riskier, safer = pair
        lost, lost_error = self._time_lost(name, riskier, safer)
        customers, excess, excess_error = self._excess(name, riskier, safer, is_number)
        if self.evidence is None:
            p_value = lost_error = excess_error = np.nan
        elif covariate:
            p_value = self.evidence.p_value(name)
        else:
            p_value = self._stratum_p_value(name, pair, lost, lost_error)
        return {
            "variable": name,
            "level": "" if is_number else riskier,
            "other_level": "" if is_number else safer,
            "value": riskier if is_number else np.nan,
            "other_value": safer if is_number else np.nan,
            "comparison_text": " against ".join(number(float(each), 6) if is_number else str(each) for each in pair),
            "hazard_ratio": self._hazard_ratio(name, riskier, safer),
            "customers": customers,
            "excess_churners": excess,
            "excess_lower": excess - Z_95 * excess_error,
            "excess_upper": excess + Z_95 * excess_error,
            "time_lost": lost,
            "time_lost_lower": lost - Z_95 * lost_error,
            "time_lost_upper": lost + Z_95 * lost_error,
            "time_horizon": self.forecast.observed_horizon,
            "standardised_over": len(self.standard),
            "p_value": p_value,
        }

    def _values(self, name: str) -> tuple[Setting, Setting] | None:
        """The riskiest and the safest of the quartiles, or of wider quantiles where one value fills the middle."""
        cells = self.forecast.customers.numbers[name]
        cells = cells[~np.isnan(cells)]
        quantiles = rough_quantiles(cells, [0.05, 0.25, 0.5, 0.75, 0.95])
        for points in (quantiles[1:4], quantiles[::2], np.array([cells.min(), cells.max()])):
            if points[0] < points[-1]:
                values = np.unique(rounded(points, points[-1] - points[0])).tolist()
                risks = [self._risk(name, value) for value in values]
                return values[np.argmax(risks)], values[np.argmin(risks)]
        return None

    def _levels(self, name: str) -> tuple[Setting, Setting] | None:
        """The level that holds the most excess churn against the safest of the common levels, and that one."""
        labels = self.forecast.customers.labels[name]
        sizes = np.bincount(labels.codes[labels.codes >= 0], minlength=len(labels.categories))
        sizes[~labels.categories.isin(_levels_in(self.forecast.cox.model.design, name))] = 0
        largest = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _MOST_LEVELS)]
        if len(largest) < 2:
            return None
        levels = labels.categories[largest].tolist()
        risks = np.array([self._risk(name, level) for level in levels])
        is_common = sizes[largest] >= min(_LEAST_SHARE * sizes.sum(), sizes[largest[1]])
        is_common &= ~np.isnan(risks)
        safest = int(np.argmin(np.where(is_common, risks, np.inf)))
        if not len(riskier := np.flatnonzero(risks > risks[safest])):
            return None
        gain = np.nan_to_num(self._gain(name, levels[safest])) * self.active.weight
        excess = np.bincount(self.active.values[name].codes, gain, len(labels.categories))[largest]
        return levels[max(riskier, key=lambda place: (excess[place], risks[place]))], levels[safest]

    def _risk(self, name: str, setting: Setting) -> float:
        probability = self.standard.having(name, setting).probability(self.forecast.cox, self.forecast.observed_horizon)
        return float(np.nanmean(probability)) if not np.isnan(probability).all() else np.nan

    def _gain(self, name: str, safer: Setting) -> Floats:
        """How much less likely each active customer would be to leave, were they like the safer ones."""
        forecaster, horizon, then = self.forecast.cox, self.forecast.horizon, self.active.having(name, safer)
        now = probability_from(self.active.scores.linear_predictor, self._baseline)
        if name in forecaster.model.design.covariates:
            return now - probability_from(then.scores.linear_predictor, self._baseline)
        return now - then.probability(forecaster, horizon)

    @cached_property
    def _baseline(self) -> Floats:
        active = self.active
        return self.forecast.cox.baseline_ahead(active.scores.stratum, active.tenure, self.forecast.horizon)

    def _excess(self, name: str, riskier: Setting, safer: Setting, is_number: bool) -> tuple[int, float, float]:
        gain = self._gain(name, safer)
        concerned: Bools = gain > 0 if is_number else np.asarray(self.active.values[name] == riskier) & ~np.isnan(gain)
        if not concerned.any():
            return 0, 0.0, 0.0
        now, scale = self.active.take(concerned), 1.0
        customers = now.weight.sum()
        if not is_number and not np.isnan(gain).any():
            exact = np.count_nonzero((self.forecast.active.labels[name] == riskier) & self.forecast.scored)
            customers, scale = exact, exact / customers
        # They are in order of tenure, so evenly spaced ones give the slopes of all closely enough for an error.
        few = now.take(np.arange(0, len(now), len(now) // _ERROR_ROWS + 1))
        one, other = (
            self.errors.of_probability(each.values, each.scores, each.tenure, self.forecast.horizon).summed(each.weight)
            for each in (few, few.having(name, safer))
        )
        error = self._error(one - other) * customers / few.weight.sum()
        return round(customers), scale * float(now.weight @ gain[concerned]), error

    def _time_lost(self, name: str, riskier: Setting, safer: Setting) -> tuple[float, float]:
        pair = [self.standard.having(name, setting) for setting in (safer, riskier)]
        if not (both := pair[0].scores.usable & pair[1].scores.usable).any():
            return np.nan, np.nan
        times, slopes = [], []
        for each in (population.take(both) for population in pair):
            paths = self.errors.grid.paths(
                each.scores, each.tenure, self.forecast.observed_horizon - JUST_BEFORE_SIGN_UP
            )
            times.append(paths.time_in_cells().sum() / len(each))
            slopes.append(self.errors.of_time(each.values, each.scores, each.tenure, paths).summed(each.weight))
        return float(times[0] - times[1]), self._error(slopes[0] - slopes[1]) / both.sum()

    def _error(self, slopes: Slopes) -> float:
        return float(np.sqrt(self.errors.variance(slopes)[0]))

    def _hazard_ratio(self, name: str, riskier: Setting, safer: Setting) -> float:
        """NaN unless one finite ratio holds for every customer and tenure."""
        model = self.forecast.cox.model
        if name not in model.design.covariates:
            return np.nan
        one, other = (self.standard.having(name, setting) for setting in (riskier, safer))
        difference = one.scores.linear_predictor - other.scores.linear_predictor
        first, second = (model.design.matrix(each.take(np.arange(1)).values, 1) for each in (one, other))
        if np.ptp(difference) > 1e-9 or (model.status[(first != second)[0]] != "ok").any():
            return np.nan
        return float(np.exp(min(difference[0, 0], 700)))

    def _stratum_p_value(self, name: str, pair: tuple[Setting, Setting], lost: float, error: float) -> float:
        """Strata have no coefficient, so this tests the time lost, corrected for the choice of pair (Bonferroni)."""
        customers = self.forecast.customers
        churned = customers.labels[name][customers.event]
        if not error > 0 or max(np.count_nonzero(churned == level) for level in pair) < FEWEST_CHURNERS:
            return np.nan
        levels = min(len(churned.categories), _MOST_LEVELS)
        return min(1.0, normal_p_value(lost / error) * levels * (levels - 1) / 2)


def _levels_in(design: Design, name: str) -> list[str]:
    if isinstance(covariate := design.covariates.get(name), Categorical):
        return list(covariate.levels)
    return [levels[design.strata_columns.index(name)] for levels in design.strata]

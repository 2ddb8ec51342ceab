"""The chance of leaving within a horizon, given the tenure so far. `templates/calculator-model.js` mirrors it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.data.units import tolerance_at
from survpipe.forecast.cox.finite import made_finite
from survpipe.forecast.cox.overall import curve_model
from survpipe.forecast.cox.rates import Exposure, Tail, gap_rates, risk_of
from survpipe.forecast.cox.steps import ORIGIN, Steps
from survpipe.model.covariates import repeated_label
from survpipe.model.fitted import FittedModel, Scores
from survpipe.model.rows import ModelRows, is_incomplete


@dataclass(frozen=True, eq=False)
class ExtendedModel:
    """A model whose hazard goes on past follow-up and is never exactly zero. Score customers with `model`."""

    model: FittedModel
    steps: Steps
    tail: Tail
    gap_rate: Floats  # by row of `steps`: the smoothed hazard from there to the next step

    @classmethod
    def of(cls, customers: Customers, config: Config, model: FittedModel | None) -> Self:
        """From a model and the customers that it was fitted on. Without a model, from their overall curve."""
        if model is None or config.model is None:
            return cls.from_curves(customers)
        if (model.status == "infinite").any():
            model = made_finite(model, ModelRows.of(customers, config.model, model.design))
        incomplete = is_incomplete(customers, config.model)
        return cls._learn(customers, model, ~incomplete)

    @classmethod
    def from_curves(cls, customers: Customers, variable: str = "") -> Self:
        """From the overall curve, or from the curve of each level of a column."""
        return cls._learn(customers, curve_model(customers, variable), np.ones(len(customers), dtype=bool))

    @classmethod
    def _learn(cls, customers: Customers, model: FittedModel, fitted: Bools) -> Self:
        scores = model.score(customers)
        fitted = fitted & scores.usable
        churned = fitted & customers.event
        steps = Steps.of(model, scores.stratum[churned], customers.duration[churned])
        entry = np.full(len(customers), ORIGIN) if customers.entry is None else np.maximum(customers.entry, ORIGIN)
        risk, stratum = risk_of(scores.linear_predictor[fitted]), scores.stratum[fitted]
        exposure = Exposure(model, steps, risk, stratum, entry[fitted], customers.duration[fitted])
        tail = Tail.learn(exposure)
        return cls(model, steps, tail, gap_rates(exposure, tail))

    def churn_probability(self, scores: Scores, tenure: Floats, horizon: Floats | float) -> tuple[Floats, Bools]:
        """The probability, NaN where a customer cannot be scored, and whether the horizon passes follow-up."""
        stratum = np.maximum(scores.stratum, 0)
        probability = probability_from(scores.linear_predictor, self.baseline_ahead(stratum, tenure, horizon))
        follow_up, usable = self.model.follow_up[stratum], scores.usable
        return np.where(usable, probability, np.nan), usable & (tenure + horizon > follow_up + tolerance_at(follow_up))

    def profile_probability(
        self, profile: Mapping[str, str | float], tenure: float, horizon: float
    ) -> tuple[float, bool]:
        """The same for one customer. A column that the profile leaves out takes its reference, mean or first level."""
        design = self.model.design
        values = {name: covariate.repeated(profile.get(name), 1) for name, covariate in design.covariates.items()}
        for name, first in zip(design.strata_columns, design.strata[0], strict=True):
            values[name] = repeated_label(str(profile.get(name, first)), 1)
        scores = self.model.score_values(values, 1)
        probability, extrapolated = self.churn_probability(scores, np.array([tenure], dtype=float), horizon)
        return float(probability[0]), bool(extrapolated[0])

    def baseline_ahead(self, stratum: Ints, tenure: Floats, horizon: Floats | float) -> Floats:
        """The baseline hazard over (tenure, tenure + horizon], with a column for each of the design's periods."""
        stop, follow_up = tenure + horizon, self.model.follow_up[stratum]
        first, last = self.steps.row_at(stratum, tenure), self.steps.row_at(stratum, stop)
        cuts, strata = np.array(self.model.design.period_starts[1:]), np.arange(len(self.tail.rate))
        at_cuts = self.steps.hazard[self.steps.row_at(strata[:, None], cuts)][stratum]
        stepped = _shares(self.steps.hazard[first], at_cuts, self.steps.hazard[last])
        inside = _shares(np.minimum(tenure, follow_up), cuts, np.minimum(stop, follow_up))
        beyond = _shares(np.maximum(tenure, follow_up), cuts, np.maximum(stop, follow_up))
        smoothed = np.where(first == last, self.gap_rate[first], 0.0)
        return stepped + smoothed[:, None] * inside + self.tail.rate[stratum, None] * beyond

    def cumulative(self, stratum: Ints, time: Floats) -> tuple[Floats, Floats]:
        """The extended baseline's cumulative hazard, without smoothing, and its integral."""
        steps, row = self.steps, self.steps.row_at(stratum, time)
        beyond = np.maximum(time - self.model.follow_up[stratum], 0)
        extension = self.tail.rate[stratum] * beyond
        area = steps.area[row] + steps.hazard[row] * (time - steps.time[row]) + extension * beyond / 2
        return steps.hazard[row] + extension, area


def probability_from(linear_predictor: Floats, baseline: Floats) -> Floats:
    """Both have a column for each period."""
    return -np.expm1(-(risk_of(linear_predictor) * baseline).sum(axis=1))


def _shares(start: Floats, cuts: Floats, stop: Floats) -> Floats:
    """The lengths into which the cuts divide each [start, stop]."""
    return np.diff(np.column_stack([start, np.clip(cuts, start[:, None], stop[:, None]), stop]), axis=1)

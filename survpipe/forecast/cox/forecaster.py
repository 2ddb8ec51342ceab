"""The Cox model as a forecaster. The overall curve stands in for the customers whom it cannot score."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats, Ints
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.data.rewind import observed
from survpipe.forecast.cox.calculator import calculator_content
from survpipe.forecast.cox.evidence import Evidence
from survpipe.forecast.cox.extended import ExtendedModel
from survpipe.forecast.cox.finite import fit_at
from survpipe.forecast.cox.grid import Grid
from survpipe.forecast.cox.reasons import risk_factors, why_unscored
from survpipe.forecast.cox.uncertainty import Slopes, Uncertainty, risk_set_means
from survpipe.forecast.interface import Chances, Forecaster, TotalError
from survpipe.model.covariates import Numeric, values_of
from survpipe.model.fitted import FittedModel, Scores
from survpipe.model.rows import ModelRows

Part = tuple[ExtendedModel, Ints, Scores]


@dataclass(frozen=True, eq=False)
class CoxForecaster(Forecaster):
    """Without `covariance` and `cell_means`, the coefficients count as known."""

    extended: ExtendedModel
    overall: ExtendedModel | None  # None if `extended` is itself the overall curve
    longest_tenure: float
    covariance: Floats | None = None
    cell_means: Floats | None = None

    @classmethod
    def fit(
        cls, customers: Customers, config: Config, model: FittedModel | None, *, coefficient_error: bool = True
    ) -> Self:
        """From the Cox model of these customers. Without one, from their overall curve."""
        longest, customers = float(customers.duration.max()), observed(customers)
        extended = ExtendedModel.of(customers, config, model)
        if model is None or config.model is None:
            return cls(extended, None, longest)
        overall = ExtendedModel.from_curves(customers)
        if not coefficient_error:
            return cls(extended, overall, longest)
        rows = ModelRows.of(customers, config.model, model.design)
        if not (evidence := Evidence.of(extended.model, rows)):
            return cls(extended, overall, longest)
        means = risk_set_means(Grid.of(extended, longest), fit_at(rows, extended.model.coef))
        return cls(extended, overall, longest, evidence.covariance, means)

    @property
    def method(self) -> str:
        return "cox"

    @property
    def reads(self) -> dict[str, bool]:
        design = self.extended.model.design
        covariates = {name: isinstance(covariate, Numeric) for name, covariate in design.covariates.items()}
        return covariates | dict.fromkeys(design.strata_columns, False)

    @property
    def has_coefficient_error(self) -> bool:
        return self.covariance is not None

    def chances(self, customers: Customers, horizon: Floats | float) -> Chances:
        probability, horizons = np.empty(len(customers)), np.broadcast_to(horizon, len(customers))
        scored, extrapolated = np.zeros((2, len(customers)), dtype=bool)
        for extended, rows, scores in self._parts(customers):
            probability[rows], beyond = extended.churn_probability(scores, customers.duration[rows], horizons[rows])
            if extended is self.extended:
                scored[rows], extrapolated[rows] = True, beyond
        return Chances(probability, scored, extrapolated)

    def remaining(self, customers: Customers, horizon: float, discount: float) -> Floats:
        moments = np.empty((3, len(customers)))
        for extended, rows, scores in self._parts(customers):
            grid = self._grid(extended, customers, horizon)
            moments[:, rows] = grid.remaining(scores, customers.duration[rows], horizon, discount)
        return moments

    def chance_error(self, customers: Customers, horizon: float) -> TotalError:
        sources = []
        for extended, rows, scores in self._parts(customers):
            errors, part = self.uncertainty(extended, customers, horizon), customers.take(rows)
            sources.append((errors, rows, errors.of_probability(values_of(part), scores, part.duration, horizon)))
        return self._total_error(sources)

    def time_error(self, customers: Customers, horizon: float, discount: float) -> TotalError:
        sources = []
        for extended, rows, scores in self._parts(customers):
            errors, part = self.uncertainty(extended, customers, horizon), customers.take(rows)
            paths = errors.grid.paths(scores, part.duration, horizon)
            sources.append((errors, rows, errors.of_time(values_of(part), scores, part.duration, paths, discount)))
        return self._total_error(sources)

    def reasons(self, customers: Customers, horizon: float) -> tuple[pd.Categorical, pd.Categorical]:
        model = self.extended.model
        scores = model.score(customers)
        return risk_factors(self.extended, customers, scores, horizon), why_unscored(model.design, customers, scores)

    def calculator(self) -> dict[str, Any] | None:
        return calculator_content(self.extended) if self.columns else None

    def uncertainty(self, extended: ExtendedModel, customers: Customers, horizon: float) -> Uncertainty:
        grid = self._grid(extended, customers, horizon)
        if extended is self.extended:
            return Uncertainty.of(grid, self.cell_means, self.covariance)
        return Uncertainty.of(grid)

    def _parts(self, customers: Customers) -> Iterator[Part]:
        """The customers whom the model scores, and then the others."""
        scores = self.extended.model.score(customers)
        usable = scores.usable
        if usable.any():
            yield self.extended, np.flatnonzero(usable), scores if usable.all() else scores.take(usable)
        if len(others := np.flatnonzero(~usable)):
            assert self.overall
            yield self.overall, others, self.overall.model.score_values({}, len(others))

    def _grid(self, extended: ExtendedModel, customers: Customers, horizon: float) -> Grid:
        facts, tenure = customers.facts, float(customers.duration.max(initial=self.longest_tenure))
        return Grid.of(extended, tenure + max(horizon, facts.forecast_horizon, *facts.horizons))

    def _total_error(self, sources: list[tuple[Uncertainty, Ints, Slopes]]) -> TotalError:
        def error(weight: Floats, group: Ints, groups: int) -> Floats:
            own, level = np.zeros((2, groups))
            # The model and the overall curve come from the same customers, so their errors are taken to move together.
            for errors, rows, slopes in sources:
                total = slopes.summed(weight[rows], group[rows], groups)
                own += np.sqrt(errors.variance(total))
                level += total.cells.sum(axis=1) + total.tails.sum(axis=1)
            return np.hypot(own, self.widening * level)

        return error

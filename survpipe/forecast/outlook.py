"""Every active customer's forecast."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.data.units import days_in, tolerance_at
from survpipe.forecast.forecaster import Forecaster
from survpipe.forecast.grid import Grid
from survpipe.model.fitted import FittedModel, Scores


@dataclass(frozen=True, eq=False)
class Part:
    """The active customers whom one forecaster scores."""

    grid: Grid
    rows: Ints
    scores: Scores


@dataclass(frozen=True, eq=False)
class Outlook:
    """Arrays follow `active`, which is in order of tenure because that makes look-ups quick.

    A customer whom the model cannot score has the figures of the overall curve here, so that totals stay whole.
    """

    customers: Customers
    config: Config
    forecaster: Forecaster

    @classmethod
    def of(cls, customers: Customers, config: Config, model: FittedModel | None) -> Self:
        return cls(customers, config, Forecaster.of(customers, config, model))

    @cached_property
    def active(self) -> Customers:
        rows = np.flatnonzero(self.customers.is_latest() & ~self.customers.event)
        return self.customers.take(rows[np.argsort(self.customers.duration[rows], kind="stable")])

    @cached_property
    def scores(self) -> Scores:
        return self.forecaster.model.score(self.active)

    @property
    def has_model(self) -> bool:
        return bool(self.forecaster.model.design.terms)

    @property
    def horizon(self) -> float:
        return self.customers.facts.forecast_horizon

    @property
    def last_horizon(self) -> float:
        return max(self.customers.facts.horizons)

    @cached_property
    def observed_horizon(self) -> float:
        """The last horizon inside follow-up, or else its end: a driver's size should not rest on extrapolation."""
        end = self.forecaster.model.follow_up.max()
        inside = [horizon for horizon in self.customers.facts.horizons if horizon <= end + tolerance_at(end)]
        return max(inside, default=float(end) or self.last_horizon)

    @property
    def value_horizon(self) -> float:
        return self.config.forecast.value_horizon or self.last_horizon

    @property
    def discount(self) -> float:
        """The continuous rate for one time unit."""
        return math.log1p(self.config.forecast.discount_rate) * days_in(self.config.data.time_unit) / days_in("year")

    @cached_property
    def scored(self) -> Bools:
        return self.scores.usable

    @cached_property
    def grid(self) -> Grid:
        return self._grid_of(self.forecaster)

    @cached_property
    def parts(self) -> list[Part]:
        """The scored customers, and then the others if there are any."""
        scores = self.scores if self.scored.all() else self.scores.take(self.scored)
        parts = [Part(self.grid, np.flatnonzero(self.scored), scores)]
        if len(others := np.flatnonzero(~self.scored)):
            overall = Forecaster.from_curves(self.customers)
            parts.append(Part(self._grid_of(overall), others, overall.model.score_values({}, len(others))))
        return parts

    @cached_property
    def churn(self) -> tuple[Floats, Bools]:
        """The probability of leaving within the horizon, and whether it is extrapolated."""
        probability, extrapolated = np.empty(len(self.active)), np.empty(len(self.active), dtype=bool)
        for part in self.parts:
            probability[part.rows], extrapolated[part.rows] = part.grid.forecaster.churn_probability(
                part.scores, self.active.duration[part.rows], self.horizon
            )
        return probability, extrapolated & self.scored

    @property
    def probability(self) -> Floats:
        return self.churn[0]

    @cached_property
    def revenue(self) -> Floats | None:
        """A credit counts as 0, and a missing amount as the mean. None if no active customer has an amount."""
        if self.active.revenue is None or np.isnan(self.active.revenue).all():
            return None
        revenue = np.maximum(self.active.revenue, 0)
        return np.where(np.isnan(revenue), np.nanmean(revenue), revenue)

    @cached_property
    def remaining(self) -> Floats:
        """The rows of `Grid.remaining`, over the value horizon."""
        moments = np.empty((3, len(self.active)))
        for part in self.parts:
            tenure = self.active.duration[part.rows]
            moments[:, part.rows] = part.grid.remaining(part.scores, tenure, self.value_horizon, self.discount)
        return moments

    @cached_property
    def ranking(self) -> Ints:
        """Highest risk first, ties in the order of the export, and the unscored last."""
        by_row = np.argsort(self.active.row)
        return by_row[np.argsort(-np.where(self.scored, self.probability, -1.0)[by_row], kind="stable")]

    @cached_property
    def decile(self) -> Ints:
        """From 1, the highest risk, to 10; 0 for the unscored."""
        decile, scored = np.zeros(len(self.active), dtype=np.int8), int(self.scored.sum())
        decile[self.ranking[:scored]] = np.arange(scored) * 10 // max(scored, 1) + 1
        return decile

    def _grid_of(self, forecaster: Forecaster) -> Grid:
        longest = max(self.horizon, self.value_horizon, self.last_horizon)
        return Grid.of(forecaster, float(self.customers.duration.max()) + longest)

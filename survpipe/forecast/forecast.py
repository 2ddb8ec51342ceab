"""Every active customer's forecast."""

import math
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.data.units import days_in
from survpipe.forecast.interface import Chances, Forecaster
from survpipe.forecast.renewals import next_renewal
from survpipe.forecast.sample import Sample


@dataclass(frozen=True, eq=False)
class Forecast:
    """Arrays follow `active`, which is in order of tenure because that makes look-ups quick."""

    customers: Customers
    config: Config
    forecaster: Forecaster
    stored_scores: pd.DataFrame | None = None  # the `scores` of an earlier step

    @cached_property
    def prepared(self) -> Customers:
        return self.forecaster.prepared(self.customers)

    @cached_property
    def rows(self) -> Ints:
        """Where the active customers are in the table."""
        rows = np.flatnonzero(self.customers.is_active())
        return rows[np.argsort(self.customers.duration[rows], kind="stable")]

    @cached_property
    def active(self) -> Customers:
        return self.prepared.take(self.rows)

    @property
    def horizon(self) -> float:
        return self.customers.facts.forecast_horizon

    @property
    def value_horizon(self) -> float:
        return self.config.forecast.value_horizon or max(self.customers.facts.horizons)

    @property
    def discount(self) -> float:
        """The continuous rate for one time unit."""
        return math.log1p(self.config.forecast.discount_rate) * days_in(self.config.data.time_unit) / days_in("year")

    @cached_property
    def chances(self) -> Chances:
        if self.stored_scores is None:
            return self.forecaster.chances(self.active, self.horizon)
        return Chances(*(self.stored_scores[each.name].to_numpy() for each in fields(Chances)))

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The chances and their reasons: the costly part, which no setting about money changes."""
        if self.stored_scores is not None:
            return self.stored_scores
        factors, why_unscored = self.forecaster.reasons(self.active, self.horizon)
        return pd.DataFrame({**vars(self.chances), "factors": factors, "why_unscored": why_unscored})

    @property
    def probability(self) -> Floats:
        return self.chances.probability

    @property
    def scored(self) -> Bools:
        return self.chances.scored

    @cached_property
    def sample(self) -> Sample:
        return Sample.of(self.active, self.scored, self.config.seed)

    @cached_property
    def drawn(self) -> Customers:
        return self.active.take(self.sample.rows)

    @cached_property
    def by_cause(self) -> dict[str, Floats]:
        """They add up to `probability`. Empty without causes."""
        if not (causes := self.forecaster.causes):
            return {}
        return dict(zip(causes.names, causes.split(self.forecaster, self.active, self.horizon), strict=True))

    @cached_property
    def terms(self) -> Floats:
        return self.forecaster.terms(self.active)

    @cached_property
    def next_renewal(self) -> Floats:
        """As a tenure. NaN without a term."""
        return next_renewal(self.active, self.terms)

    @cached_property
    def revenue(self) -> Floats | None:
        """A credit counts as 0, and a missing amount as the mean. None if no active customer has an amount."""
        if self.active.revenue is None or np.isnan(self.active.revenue).all():
            return None
        revenue = np.maximum(self.active.revenue, 0)
        return np.where(np.isnan(revenue), np.nanmean(revenue), revenue)

    @cached_property
    def pays(self) -> Bools:
        """Those whose own amount is in the totals. Free and unpriced customers hide nobody's price."""
        return np.zeros(len(self.active), dtype=bool) if self.active.revenue is None else self.active.revenue > 0

    @cached_property
    def remaining(self) -> Floats:
        """The rows of `Forecaster.remaining`, over the value horizon."""
        return self.forecaster.remaining(self.active, self.value_horizon, self.discount)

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

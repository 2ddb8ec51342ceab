"""The rows that a model is fitted on: those without a missing value, split wherever an effect may change."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints, Matrix
from survpipe.base.errors import NotEstimable
from survpipe.config.model import Model
from survpipe.data.customers import Customers
from survpipe.data.units import tolerance_at
from survpipe.model.covariates import values_of
from survpipe.model.design import Design
from survpipe.stats.cox.fit import CoxFit, fit_cox


def missing_by_column(customers: Customers, model: Model) -> dict[str, Bools]:
    values = values_of(customers)
    labels = {name: customers.labels[name] for name in [*model.strata, *filter(None, [model.cluster])]}
    missing = {name: pd.isna(values[name]) for name in model.covariates if not customers.is_known_to_be_filled(name)}
    return missing | {name: labels[name].isna() for name in labels}


def is_incomplete(customers: Customers, model: Model) -> Bools:
    return reduce(np.logical_or, missing_by_column(customers, model).values(), np.zeros(len(customers), dtype=bool))


def complete_rows(customers: Customers, model: Model) -> Customers:
    incomplete = is_incomplete(customers, model)
    complete = customers.take(~incomplete) if incomplete.any() else customers
    if not complete.event.any():
        raise NotEstimable("Nobody churned among the rows that have a value for every covariate.")
    return complete


@dataclass(frozen=True, eq=False)
class ModelRows:
    """Arrays for the estimators. `source` gives each row's place in `customers`."""

    customers: Customers
    settings: Model
    design: Design
    source: Ints
    duration: Floats
    event: Bools
    entry: Floats | None
    strata: Ints | None
    start: Floats | float  # of the design's period in which each row lies

    @classmethod
    def of(cls, customers: Customers, settings: Model, design: Design | None = None) -> Self:
        """The design is learnt from these customers, unless one is given."""
        customers = complete_rows(customers, settings)
        design = design or Design.learn(customers, settings)
        source: Ints = np.arange(len(customers))
        duration, event, entry = customers.duration, customers.event, customers.entry
        start: Floats | float = 0.0
        if len(design.period_starts) > 1:
            source, start, duration, event, entry = _split(customers, np.array(design.period_starts[1:]))
        strata = design.stratum_of(customers.labels, len(customers))[source] if design.strata_columns else None
        return cls(customers, settings, design, source, duration, event, entry, strata, start)

    @cached_property
    def X(self) -> Matrix:
        values = values_of(self.customers)
        if len(self.design.period_starts) > 1:
            values = {name: values[name][self.source] for name in self.design.covariates}
        return self.design.compact_matrix(values, len(self.source), self.start)

    def own_scores(self, linear_predictor: Floats) -> Floats:
        """Each row's, from a table with a row for each customer row and a column for each of the design's periods."""
        return linear_predictor[self.source, np.searchsorted(self.design.period_starts, self.start)]

    @property
    def risk_options(self) -> dict[str, Any]:
        """The keyword arguments that every Cox estimator takes."""
        return {"entry": self.entry, "strata": self.strata, "ties": self.settings.ties}

    @property
    def customer(self) -> Ints:
        return self.customers.customer[self.source]

    @property
    def cluster(self) -> Ints | None:
        """The declared cluster, or else the customer when one may churn more than once."""
        if self.settings.cluster:
            return self.customers.labels[self.settings.cluster].codes[self.source]
        return self.customer if self.customers.facts.repeats == "subscriptions" else None

    @property
    def unit(self) -> Ints:
        """Rows with different units are independent."""
        return self.customer if self.cluster is None else self.cluster

    def fit(self, start: Floats | None = None, cluster: Ints | None = None) -> CoxFit:
        """An unpenalised fit."""
        return fit_cox(self.duration, self.event, self.X, start=start, cluster=cluster, **self.risk_options)

    def with_events(self, counted: Bools) -> Self:
        """The same rows, in which only the churn of the marked customer rows counts. Any other is censored."""
        customers = replace(self.customers, event=self.customers.event & counted)
        return replace(self, customers=customers, event=self.event & counted[self.source])

    def per_source_row(self, values: Floats) -> Floats:
        """Totals over the pieces into which each customer row was split."""
        return np.bincount(self.source, values, len(self.customers)).astype(float, copy=False)


def _split(customers: Customers, cuts: Floats) -> tuple[Ints, Floats, Floats, Bools, Floats]:
    """Pieces [0, cut], (cut, next cut], ...: the source row, period start, duration, event and entry of each."""
    entry = np.full(len(customers), -np.inf) if customers.entry is None else customers.entry
    last = np.searchsorted(cuts + tolerance_at(cuts), customers.duration, side="left")
    first = np.minimum(np.searchsorted(cuts - tolerance_at(cuts), entry, side="right"), last)
    pieces = last - first + 1
    source = np.repeat(np.arange(len(customers)), pieces)
    period = np.arange(len(source)) - (np.cumsum(pieces) - pieces - first)[source]
    is_last = period == last[source]
    start = np.r_[0.0, cuts][period]
    duration = np.where(is_last, customers.duration[source], np.r_[cuts, np.inf][period])
    return (
        source,
        start,
        duration,
        customers.event[source] & is_last,
        np.where(period == first[source], entry[source], start),
    )

"""Predictions for each customer from a model that never saw them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.base.errors import NotEstimable
from survpipe.config.model import Model
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.model.estimation import fit_model
from survpipe.model.folds import assign_folds
from survpipe.stats.core.risk_set import distinct
from survpipe.stats.curves.product_limit import Curves

_FEWEST_CHURNERS = 10
_FEWEST_CLUSTERS = 20
_SPANS = 8
_DOUBT = 0.02


@dataclass(frozen=True, eq=False)
class Folds:
    of_row: Ints
    count: int
    split_by: str

    @classmethod
    def deal(cls, customers: Customers, model: Model, wanted: int, seed: int) -> Self:
        """Fewer folds than wanted if some would otherwise hold under two churners."""
        unit, split_by = _units(customers, model)
        churners = len(np.unique(unit[customers.event]))
        if churners < _FEWEST_CHURNERS:
            raise NotEstimable(f"Cross-validation needs {_FEWEST_CHURNERS} or more churners, and there are {churners}.")
        count = min(wanted, churners // 2)
        return cls(assign_folds(unit, customers.event, count, seed), count, split_by)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """By row. Chances of churn run from tenure 0 with the row's covariates, and have a column for each horizon."""

    linear_predictor: Floats  # a column for each of the design's periods
    risk: Floats
    average_risk: Floats  # from the other folds' Kaplan-Meier curve
    is_unseen: Bools  # has a level or a stratum that the other folds lack


def predict_held_out(customers: Customers, config: Config, folds: Folds, horizons: Floats) -> HeldOut:
    """For rows with no missing value."""
    parts = []
    for fold in range(folds.count):
        is_held_out = folds.of_row == fold
        try:
            parts.append(_predict(customers.take(~is_held_out), customers.take(is_held_out), config, horizons))
        except NotEstimable as reason:
            raise NotEstimable(f"The model cannot be fitted without fold {fold + 1}. {reason}") from None
    place = np.argsort(np.argsort(folds.of_row, kind="stable"))
    return HeldOut(
        *(np.concatenate(arrays)[place] for arrays in zip(*(vars(part).values() for part in parts), strict=True))
    )


def held_out_log_likelihood(customers: Customers, config: Config, folds: Folds) -> float:
    """For hazards that are constant within a few spans of tenure, in rows with no missing value.

    Unlike the partial likelihood or concordance, it can compare models with different strata.
    """
    churns = customers.duration[customers.event]
    ends = np.unique(np.quantile(churns, np.arange(1, _SPANS + 1) / _SPANS, method="higher"))
    edges = np.r_[0.0, ends[ends > 0]]
    entry = np.zeros(len(customers)) if customers.entry is None else customers.entry
    exposure = np.diff(np.clip(edges[:, None], entry, customers.duration), axis=0)
    span = np.searchsorted(edges[1:], customers.duration, side="left")
    churned = customers.event & (span == np.arange(len(edges) - 1)[:, None])
    average = churned.sum(axis=1, keepdims=True) / exposure.sum(axis=1, keepdims=True)
    rate = np.empty(exposure.shape)
    for fold in range(folds.count):
        is_held_out = folds.of_row == fold
        model = fit_model(customers.take(~is_held_out), config)
        scores = model.score(customers.take(is_held_out))
        for place, (start, stop) in enumerate(pairwise([-np.inf, *edges[1:]])):
            rate[place, is_held_out] = model.cumulative_hazard(scores, stop, start) / (stop - max(start, 0))
    # A stratum may have no churn in a span, or be missing from a fold. Neither makes churn impossible.
    rate = np.where(np.isnan(rate), average, (1 - _DOUBT) * rate + _DOUBT * average)
    return float(np.log(rate[churned]).sum() - (rate * exposure).sum())


def _predict(training: Customers, test: Customers, config: Config, horizons: Floats) -> HeldOut:
    model = fit_model(training, config)
    scores = model.score(test)
    curve = Curves.fit(training.duration, training.event, training.entry)
    average = np.tile(1 - np.append(curve.survival, 1.0)[curve.items_at(horizons)[0]], (len(test), 1))
    risk = -np.expm1(-np.column_stack([model.cumulative_hazard(scores, horizon) for horizon in horizons]))
    # A stratum that training lacks has no baseline, which leaves only the average to predict.
    return HeldOut(
        scores.linear_predictor, np.where(scores.stratum[:, None] < 0, average, risk), average, ~scores.usable
    )


def _units(customers: Customers, model: Model) -> tuple[Ints, str]:
    """What must stay together in a fold. A model with a term for each cluster cannot predict new ones."""
    if model.cluster and model.cluster not in [*model.strata, *model.covariates]:
        owners, owner = distinct(customers.customer)
        cluster = np.zeros(len(owners), dtype=np.intp)
        np.maximum.at(cluster, owner, customers.labels[model.cluster].codes)  # one each, even for those who moved
        if len(np.unique(cluster[owner[customers.event]])) >= _FEWEST_CLUSTERS:
            return cluster[owner], "cluster"
    return customers.customer, "customer"

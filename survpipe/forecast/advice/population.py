"""Customers who can be asked: what if all of you had this value?"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats
from survpipe.data.customers import Customers
from survpipe.model.covariates import repeated_label, values_of
from survpipe.model.design import Term
from survpipe.model.fitted import FittedModel, Scores
from survpipe.model.repeats import Repeat

Setting = str | float


@dataclass(frozen=True, eq=False)
class Variant:
    """A population with some columns changed, and the terms that this touches."""

    changed: dict[str, Any]
    terms: list[tuple[Term, slice]]
    scores: Scores


@dataclass(frozen=True, eq=False)
class Population:
    model: FittedModel
    values: dict[str, Any]
    scores: Scores
    repeats: list[Repeat]

    @classmethod
    def of(cls, model: FittedModel, customers: Customers, repeats: list[Repeat]) -> Self:
        columns = values_of(customers)
        values = {name: columns[name] for name in model.design.covariates}
        values |= {name: customers.labels[name] for name in model.design.strata_columns}
        return cls(model, values, model.score(customers), repeats)

    def __len__(self) -> int:
        return len(self.scores.stratum)

    @cached_property
    def columns(self) -> Floats:
        """The design's columns: periods x customers x columns."""
        design = self.model.design
        return np.stack([design.matrix(self.values, len(self), start) for start in design.period_starts])

    def can_differ_in(self, name: str) -> Bools:
        """Those who can be scored, and whose value is not settled by a fact in another column."""
        settled = [repeat.level for repeat in self.repeats if repeat.variable == name]
        return self._usable & ~self.values[name].isin(settled) if settled else self._usable

    def having(self, name: str, setting: Setting) -> Variant:
        """Columns that repeat this one's facts follow it. A combination of strata that nobody has gets no stratum."""
        model, design = self.model, self.model.design
        covariate = design.covariates.get(name)
        changed = {
            name: covariate.repeated(setting, len(self)) if covariate else repeated_label(str(setting), len(self))
        }
        for follower in {repeat.variable: None for repeat in self.repeats if repeat.same_as_variable == name}:
            changed[follower] = self._following(follower, name, setting)
        values = self.values | changed
        terms = list({span.start: (term, span) for each in changed for term, span in design.terms_of[each]}.values())
        linear_predictor = self.scores.linear_predictor.copy()
        for term, span in terms:
            linear_predictor += model.contribution(term, span, values) - model.contribution(term, span, self.values)
        is_moved = not changed.keys().isdisjoint(design.strata_columns)
        stratum = design.stratum_of(values, len(self)) if is_moved else self.scores.stratum
        return Variant(changed, terms, replace(self.scores, linear_predictor=linear_predictor, stratum=stratum))

    def _following(self, follower: str, name: str, setting: Setting) -> pd.Categorical:
        """The level that goes with the setting. Those who lose a fact get the commonest level that is no fact."""
        pairs = (repeat for repeat in self.repeats if (repeat.variable, repeat.same_as_variable) == (follower, name))
        facts, labels = {repeat.same_as_level: repeat.level for repeat in pairs}, self.values[follower]
        if setting in facts:
            return repeated_label(facts[str(setting)], len(self))
        others = labels.value_counts().drop(list(facts.values()))
        return pd.Series(labels).mask(labels.isin(list(facts.values())), others.idxmax()).array

    @cached_property
    def _usable(self) -> Bools:
        return self.scores.usable

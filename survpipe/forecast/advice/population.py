"""Weighted customers who can be asked: what if all of you had this value?"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.customers import Customers
from survpipe.forecast.cox.extended import ExtendedModel
from survpipe.model.covariates import Values, repeated_label, values_of
from survpipe.model.fitted import FittedModel, Scores

Setting = str | float


@dataclass(frozen=True, eq=False)
class Population:
    model: FittedModel
    values: Values
    scores: Scores
    tenure: Floats
    weight: Floats

    @classmethod
    def of(cls, model: FittedModel, customers: Customers, tenure: Floats, weight: Floats) -> Self:
        """From customers who can be scored."""
        columns = values_of(customers)
        values = {name: columns[name] for name in model.design.covariates}
        values |= {name: customers.labels[name] for name in model.design.strata_columns}
        return cls(model, values, model.score(customers), tenure, weight)

    def __len__(self) -> int:
        return len(self.tenure)

    def take(self, rows: Ints | Bools) -> Self:
        values = {name: cells[rows] for name, cells in self.values.items()}
        return replace(
            self, values=values, scores=self.scores.take(rows), tenure=self.tenure[rows], weight=self.weight[rows]
        )

    def having(self, name: str, setting: Setting) -> Self:
        """The same customers with one column changed. A combination of strata that was never seen is unusable."""
        model, design, rows = self.model, self.model.design, len(self)
        if name not in design.covariates:
            values = {**self.values, name: repeated_label(str(setting), rows)}
            return replace(self, values=values, scores=replace(self.scores, stratum=design.stratum_of(values, rows)))
        covariate = design.covariates[name]
        values = {**self.values, name: covariate.repeated(setting, rows)}
        change = np.zeros_like(self.scores.linear_predictor)
        for term, span in design.spans():
            if covariate in term.covariates:
                change += model.contribution(term, span, values) - model.contribution(term, span, self.values)
        scores = replace(self.scores, linear_predictor=self.scores.linear_predictor + change)
        return replace(self, values=values, scores=scores)

    def probability(self, forecaster: ExtendedModel, horizon: float) -> Floats:
        return forecaster.churn_probability(self.scores, self.tenure, horizon)[0]

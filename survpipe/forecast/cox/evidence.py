"""How well the coefficients are known, whichever way they were fitted."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survpipe.base.arrays import Floats, Ints
from survpipe.forecast.cox.finite import made_finite, scaled_inverse
from survpipe.model.design import Design
from survpipe.model.fitted import FittedModel
from survpipe.model.rows import ModelRows
from survpipe.stats.core.distributions import chi_square_tail

EVENTS_PER_COLUMN = 5


@dataclass(frozen=True, eq=False)
class Evidence:
    """Unpenalised coefficients and their covariance, with zeros for the aliased ones."""

    design: Design
    coef: Floats
    covariance: Floats

    @classmethod
    def of(cls, model: FittedModel, rows: ModelRows) -> Self | None:
        """A penalised model has no errors of its own, so it borrows an unpenalised fit's if the data allow one."""
        if model.strength is not None:
            if EVENTS_PER_COLUMN * len(model.coef) > rows.event.sum():
                return None
            fit = rows.fit(start=model.coef, cluster=rows.cluster)
            model = replace(model, coef=fit.coef, status=fit.status, covariance=fit.covariance, strength=None)
            if (model.status == "infinite").any():
                model = made_finite(model, rows)
        return cls(model.design, np.nan_to_num(model.coef), np.nan_to_num(model.covariance))

    def p_value(self, variable: str) -> float:
        """Wald's test of every column that involves the covariate."""
        return wald_p_value(self.coef, self.covariance, columns_of(self.design, variable))


def columns_of(design: Design, variable: str) -> Ints:
    spans = [span for term, span in design.spans() if any(each.name == variable for each in term.covariates)]
    return np.array([column for span in spans for column in range(span.start, span.stop)], dtype=np.intp)


def wald_p_value(coef: Floats, covariance: Floats, columns: Ints) -> float:
    columns = columns[np.diag(covariance)[columns] > 0]
    if not len(columns):
        return np.nan
    statistic = coef[columns] @ scaled_inverse(covariance[np.ix_(columns, columns)]) @ coef[columns]
    return chi_square_tail(float(statistic), len(columns))

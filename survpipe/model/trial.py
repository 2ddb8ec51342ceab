"""A model as the report would judge it, were it in the config."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from survpipe.config.model import Model
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.model.absurdity import absurd_terms
from survpipe.model.drift import Drift
from survpipe.model.estimation import detach, fit_model, testable
from survpipe.model.form import form_table, rows_for_form
from survpipe.model.rows import ModelRows
from survpipe.stats.cox.fit import CoxFit


@dataclass(frozen=True, eq=False)
class Trial:
    """Each check runs when it is first asked for, and may raise NotEstimable."""

    rows: ModelRows
    fit: CoxFit
    seed: int

    @classmethod
    def of(cls, customers: Customers, config: Config, settings: Model) -> Self:
        if settings.penalty:
            model = fit_model(customers, config.model_copy(update={"model": settings}))
            customers, settings = testable(customers, settings, model)
        rows = ModelRows.of(customers, settings)
        return cls(rows, rows.fit(), config.seed)

    @cached_property
    def drift(self) -> Drift:
        return Drift(self.rows, self.fit)

    @cached_property
    def drifting(self) -> pd.DataFrame:
        return _failures(self.drift.table())

    @cached_property
    def bending(self) -> pd.DataFrame:
        rows = rows_for_form(self.rows.customers, self.rows.settings, self.seed)
        return _failures(form_table(rows, self.fit if rows.customers is self.rows.customers else rows.fit()))

    @property
    def failures(self) -> pd.DataFrame:
        """The worst first. Shapes cost a fit each, so they wait until nothing drifts."""
        return self.drifting if len(self.drifting) else self.bending

    def is_stable(self, original: "Trial") -> bool:
        """It converges, no ratio is absurd, and no level has lost the estimate that it had."""
        if not (self.fit.converged and self._infinite <= original._infinite):
            return False
        return not absurd_terms(detach(self.rows, self.fit), self.rows.customers)

    @cached_property
    def _infinite(self) -> set[tuple[str, str]]:
        columns = self.rows.design.columns
        return {(columns[each].variable, columns[each].level) for each in np.flatnonzero(self.fit.status == "infinite")}


def _failures(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["verdict"] == "fail"].sort_values(["p_value", "chi_square"], ascending=[True, False])

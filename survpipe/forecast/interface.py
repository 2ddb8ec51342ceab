"""What every forecaster offers. The list, the totals, the backtests and the check of the last forecast use no more."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.customers import Customers
from survpipe.data.side_tables import SideTable
from survpipe.data.units import days_in
from survpipe.forecast.renewals import INTERVAL, with_term_starts

if TYPE_CHECKING:
    from survpipe.forecast.flexible.cause_shares import CauseShares

TotalError = Callable[[Floats, Ints, int], Floats]
"""From each customer's weight and group, and the number of groups, to the standard error of each group's total.

It holds all that the customers share, and leaves out their own luck. The group -1 is left out.
"""


def worth_of(time: Any, discount: float) -> Any:
    """The discounted length of a stay that starts today."""
    return -np.expm1(-discount * time) / discount if discount else time


@dataclass(frozen=True, eq=False)
class Chances:
    """A customer who is not `scored` has a rough `probability` all the same, so that totals stay whole."""

    probability: Floats
    scored: Bools
    extrapolated: Bools


@dataclass(frozen=True, eq=False)
class Forecaster(ABC):
    """Fitted, and free of its data. `customers` are always active ones, and times count from their tenure so far."""

    widening: float = field(default=0.0, kw_only=True)
    """The standard error of the log hazard that backtests found beyond the forecaster's own."""

    causes: "CauseShares | None" = field(default=None, kw_only=True)

    level_from: float | None = field(default=None, kw_only=True)
    """The tenure past which it does not follow the data's hazard, since that climbs only as the data run out."""

    @property
    @abstractmethod
    def method(self) -> str: ...

    @property
    @abstractmethod
    def reads(self) -> dict[str, bool]:
        """The export's columns that it needs besides tenure, and whether each holds numbers."""

    @property
    def columns(self) -> list[str]:
        """Those, and the ones that `prepared` takes from side tables."""
        return list(self.reads)

    @property
    def basis(self) -> str:
        return "model" if self.columns else "curve"

    @property
    def has_coefficient_error(self) -> bool:
        """Whether its errors include those of the columns' effects."""
        return bool(self.columns)

    def prepared(self, customers: Customers, tables: Sequence[SideTable] = ()) -> Customers:
        """A whole table, with the columns that sum up each customer's past. Take the active customers from this."""
        return with_term_starts(customers, self.terms(customers))

    def unwarned(self) -> "Forecaster":
        """For a new customer or an earlier day: it makes no use of scheduled ends, missed payments or side tables."""
        return self

    @abstractmethod
    def chances(self, customers: Customers, horizon: Floats | float) -> Chances:
        """Of leaving within the horizon."""

    def path(self, customers: Customers, horizons: Sequence[Floats | float]) -> Floats:
        """A row of probabilities for each horizon."""
        return np.array([self.chances(customers, horizon).probability for horizon in horizons])

    @property
    def term_column(self) -> str:
        """The column that tells contracts apart. Empty if all customers have the same."""
        return INTERVAL

    def terms(self, customers: Customers) -> Floats:
        """The length of each customer's contract, and NaN where it knows of none."""
        months = np.zeros(len(customers)) if customers.term_months is None else customers.term_months
        return np.where(months > 1, months, np.nan) * days_in("month") / days_in(customers.facts.time_unit)

    def notice(self, customers: Customers) -> Floats:
        """How long before the last period of their term each customer may leave in place of renewing."""
        return np.zeros(len(customers))

    @abstractmethod
    def remaining(self, customers: Customers, horizon: float, discount: float) -> Floats:
        """Three rows: the expected time within the horizon, the same discounted, and the variance of the latter."""

    @abstractmethod
    def chance_error(self, customers: Customers, horizon: float) -> TotalError: ...

    def path_errors(self, customers: Customers, horizons: Sequence[float]) -> Iterator[TotalError]:
        """The `chance_error` of each horizon."""
        return (self.chance_error(customers, horizon) for horizon in horizons)

    @abstractmethod
    def time_error(self, customers: Customers, horizon: float, discount: float) -> TotalError:
        """Of the discounted time that remains."""

    @abstractmethod
    def reasons(self, customers: Customers, horizon: float) -> tuple[pd.Categorical, pd.Categorical]:
        """What goes with each customer's risk, and why they have no score."""

    @abstractmethod
    def calculator(self) -> dict[str, Any] | None:
        """What `templates/calculator-model.js` needs. None if it is too much."""

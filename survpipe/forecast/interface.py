"""What every forecaster offers. The list, the totals, the backtests and the check of the last forecast use no more."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.customers import Customers

TotalError = Callable[[Floats, Ints, int], Floats]
"""From each customer's weight and group, and the number of groups, to the standard error of each group's total.

It holds all that the customers share, and leaves out their own luck. The group -1 is left out.
"""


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

    @property
    @abstractmethod
    def method(self) -> str: ...

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """The columns that it reads, besides tenure."""

    @property
    def basis(self) -> str:
        return "model" if self.columns else "curve"

    @property
    def has_coefficient_error(self) -> bool:
        """Whether its errors include those of the columns' effects."""
        return bool(self.columns)

    @abstractmethod
    def chances(self, customers: Customers, horizon: Floats | float) -> Chances:
        """Of leaving within the horizon."""

    def path(self, customers: Customers, horizons: Sequence[Floats | float]) -> Floats:
        """A row of probabilities for each horizon."""
        return np.array([self.chances(customers, horizon).probability for horizon in horizons])

    def terms(self, customers: Customers) -> Floats:
        """The length of each customer's contract, and NaN where it knows of none."""
        return np.full(len(customers), np.nan)

    @abstractmethod
    def remaining(self, customers: Customers, horizon: float, discount: float) -> Floats:
        """Three rows: the expected time within the horizon, the same discounted, and the variance of the latter."""

    @abstractmethod
    def chance_error(self, customers: Customers, horizon: float) -> TotalError: ...

    @abstractmethod
    def time_error(self, customers: Customers, horizon: float, discount: float) -> TotalError:
        """Of the discounted time that remains."""

    @abstractmethod
    def reasons(self, customers: Customers, horizon: float) -> tuple[pd.Categorical, pd.Categorical]:
        """What goes with each customer's risk, and why they have no score."""

    @abstractmethod
    def calculator(self, customers: Customers) -> dict[str, Any] | None:
        """What `templates/calculator-model.js` needs, with fields that suit these customers. None if it is too much."""

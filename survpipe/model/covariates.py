"""How one covariate becomes columns. Every column is zero for the reference customer."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.config.model import Model
from survpipe.data.customers import Customers
from survpipe.data.synonyms import places_among
from survpipe.stats.core.splines import NaturalSpline

# By covariate: an array of numbers, or a pandas Categorical.
Values = Mapping[str, Any]
# Which of its columns each row may fill, and with what. A row has one of many levels, but every column of a spline.
Cells = tuple[Ints, Floats | Bools]


@dataclass(frozen=True)
class Numeric:
    """A straight line through the mean, or a natural spline through it when there are knots."""

    name: str
    mean: float
    knots: tuple[float, ...] = ()

    @cached_property
    def spline(self) -> NaturalSpline | None:
        return NaturalSpline(tuple(self.knots)) if self.knots else None

    @property
    def column_levels(self) -> list[str]:
        return [f"spline {number + 1}" for number in range(self.spline.df)] if self.spline else [""]

    @property
    def width(self) -> int:
        """Of `cells`."""
        return len(self.column_levels)

    def is_known(self, values: Floats) -> Bools:
        return ~np.isnan(values)

    def cells(self, values: Floats) -> Cells:
        amounts = self.encode(values)
        return np.arange(amounts.shape[1])[None], amounts

    def encode(self, values: Floats) -> Floats:
        if self.spline:
            return self.spline.basis(values) - self.spline.basis(np.array([self.mean]))
        return (values - self.mean)[:, None]

    def repeated(self, value: str | float | None, rows: int) -> Floats:
        """`rows` customers with this value, or with the mean."""
        return np.full(rows, self.mean if value is None else float(value))


@dataclass(frozen=True)
class Categorical:
    """One indicator for each level but the reference."""

    name: str
    levels: tuple[str, ...]
    reference: str

    @property
    def column_levels(self) -> list[str]:
        return [level for level in self.levels if level != self.reference]

    @property
    def width(self) -> int:
        return min(len(self.levels) - 1, 1)

    def is_known(self, values: pd.Categorical) -> Bools:
        return positions_in(self.levels, values) >= 0

    def cells(self, values: pd.Categorical) -> Cells:
        place = self._columns_of(values)[:, None][:, : self.width]
        return np.maximum(place, 0), place >= 0

    def encode(self, values: pd.Categorical) -> Bools:
        return self._columns_of(values)[:, None] == np.arange(len(self.levels) - 1)

    def repeated(self, value: str | float | None, rows: int) -> pd.Categorical:
        """`rows` customers at this level, or at the reference."""
        return repeated_label(self.reference if value is None else str(value), rows)

    def _columns_of(self, values: pd.Categorical) -> Ints:
        """-1 for the reference, which must be among the levels so as not to pass for a synonym."""
        return np.maximum(positions_in([self.reference, *self.column_levels], values) - 1, -1)


Covariate = Numeric | Categorical


def learn_covariate(name: str, customers: Customers, model: Model) -> Covariate:
    """The mean, knots, levels and reference, from these rows alone."""
    if name in customers.numbers:
        values = customers.numbers[name]
        is_curved = name in model.splines and np.ptp(values) > 0
        knots = NaturalSpline.at_quantiles(values, model.splines[name]).knots if is_curved else ()
        return Numeric(name, float(values.mean()), knots if len(knots) > 2 else ())
    labels = customers.labels[name]
    names = list(labels.categories)
    rows = np.bincount(labels.codes, minlength=len(names))
    events = np.bincount(labels.codes[customers.event], minlength=len(names))
    present: list[int] = np.flatnonzero(rows).tolist()
    chosen = [code for code in places_among(names, [model.reference.get(name, "")]) if code in present]
    reference = min(chosen or present, key=lambda code: (events[code] == 0, -rows[code], names[code]))
    return Categorical(name, tuple(names[code] for code in present), names[reference])


def values_of(customers: Customers, replaced: dict[str, Any] | None = None) -> Values:
    """Every column as the model reads it. Strata are read from `customers.labels`, and are never covariates."""
    sources: list[Any] = [replaced or {}, customers.numbers, customers.labels]
    return ChainMap(*sources)


def repeated_label(label: str, rows: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(rows, dtype=np.int8), [label])


def positions_in(levels: tuple[str, ...] | list[str], labels: pd.Categorical) -> Ints:
    """Each label's place among the levels, whatever its spelling; -1 if it is missing or not among them."""
    return np.array([*places_among(levels, labels.categories.tolist()), -1], dtype=np.int32)[labels.codes]

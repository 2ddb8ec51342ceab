"""The customers as one grouping column divides them, in the form that the curve estimators take."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.customers import Customers
from survpipe.model.spells import is_continued
from survpipe.stats.core.risk_set import RiskSet, distinct
from survpipe.stats.curves.product_limit import Curves

MOST_COMPARED = 12
"""Pairs grow with the square of the levels, so only this many of the largest are paired or resampled."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """The rows that have a level, and the levels that have rows. The variable "" puts everyone in the level ""."""

    customers: Customers
    variable: str
    levels: np.ndarray
    rows: Ints | slice
    group: Ints

    @classmethod
    def of(cls, customers: Customers, variable: str) -> Self:
        if not variable:
            return cls(customers, "", np.array([""], dtype=object), slice(None), np.zeros(len(customers), np.intp))
        labels = customers.labels[variable]
        rows = slice(None) if (labels.codes >= 0).all() else np.flatnonzero(labels.codes >= 0)
        present, group = distinct(labels.codes[rows])
        return cls(customers, variable, labels.categories.to_numpy(dtype=object)[present], rows, group)

    @property
    def duration(self) -> Floats:
        return self.customers.duration[self.rows]

    @property
    def event(self) -> Bools:
        return self.customers.event[self.rows]

    @property
    def entry(self) -> Floats | None:
        return None if self.customers.entry is None else self.customers.entry[self.rows]

    @property
    def customer(self) -> Ints:
        return self.customers.customer[self.rows].astype(np.intp, copy=False)

    @cached_property
    def curves(self) -> Curves:
        return Curves.fit(self.duration, self.event, self.entry, self.group, self._continues())

    @cached_property
    def sizes(self) -> Ints:
        """By level: the spells that were ever in it."""
        group, levels = self.group, len(self.levels)
        if self.customers.has_histories():
            group = distinct(self._spell_in_level)[0] % levels
        return np.bincount(group, minlength=levels)

    @property
    def largest(self) -> Ints:
        """The levels that are compared in pairs, in their usual order."""
        return np.sort(np.argsort(-self.sizes, kind="stable")[:MOST_COMPARED])

    def subset(self, kept: Bools) -> tuple[Floats, Bools, Floats | None]:
        """Duration, event and entry of some of this grouping's rows."""
        entry = self.entry
        return self.duration[kept], self.event[kept], None if entry is None else entry[kept]

    def risk_set(self) -> RiskSet:
        return RiskSet.build(self.duration, self.event, self.entry)

    def table(self, level: Ints, **columns: Any) -> pd.DataFrame:
        """A table with a row for each of the given level codes."""
        names = pd.array(self.levels, dtype="str").take(level)
        variable = pd.array([self.variable], dtype="str").take(np.zeros(len(level), dtype=np.intp))
        return pd.DataFrame({"variable": variable, "level": names, **columns}, copy=False)

    def table_by_time(self, level: Ints, times: Floats, **columns: np.ndarray) -> pd.DataFrame:
        """A table from arrays with a row for each level and a column for each time."""
        cells = {name: values.ravel() for name, values in columns.items()}
        return self.table(np.repeat(level, len(times)), time=np.tile(times, len(level)), **cells)

    def _continues(self) -> Bools | None:
        """Rows that the same spell's next row takes up at once, in the same level."""
        if self.entry is None or not self.customers.has_histories():
            return None
        return is_continued(self._spell_in_level, self.duration, self.event, self.entry)

    @property
    def _spell_in_level(self) -> Ints:
        return self.customers.spells()[self.rows].astype(np.int64) * len(self.levels) + self.group

"""The model's terms, and the matrix that they make of any customers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, product
from typing import Self

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints, Matrix
from survpipe.config.model import Model
from survpipe.data.customers import Customers
from survpipe.model.covariates import Cells, Covariate, Values, learn_covariate, positions_in
from survpipe.stats.cox.covariates import MOST_FILLED, WIDE

INTERACTION = " × "


@dataclass(frozen=True)
class Term:
    """A covariate or the product of two, with one effect for each period between its cuts."""

    covariates: tuple[Covariate, ...]
    cuts: tuple[float, ...] = ()

    @property
    def name(self) -> str:
        return INTERACTION.join(covariate.name for covariate in self.covariates)

    @property
    def levels(self) -> list[str]:
        combinations = product(*(covariate.column_levels for covariate in self.covariates))
        return [INTERACTION.join(filter(None, parts)) for parts in combinations]

    @property
    def periods(self) -> list[tuple[float, float]]:
        return list(pairwise([0.0, *self.cuts, math.inf]))

    def encode(self, values: Values) -> Floats | Bools:
        """One column for each of `levels`, before any split into periods."""
        first, *others = (covariate.encode(values[covariate.name]) for covariate in self.covariates)
        for other in others:
            first = (first[:, :, None] * other[:, None, :]).reshape(len(first), first.shape[1] * other.shape[1])
        return first

    def cells(self, values: Values) -> Cells:
        """`encode` without the zeros of the levels that a row does not have."""
        place, amount = self.covariates[0].cells(values[self.covariates[0].name])
        for other in self.covariates[1:]:
            other_place, other_amount = other.cells(values[other.name])
            width = place.shape[1] * other_place.shape[1]
            place = place[:, :, None] * len(other.column_levels) + other_place[:, None, :]
            place = place.reshape(len(place), width)
            amount = (amount[:, :, None] * other_amount[:, None, :]).reshape(len(amount), width)
        return place, amount

    def period_at(self, start: Floats | float) -> Ints:
        """Which of this term's periods holds the follow-up just after `start`."""
        return np.searchsorted(np.array(self.cuts), np.asarray(start), side="right")


@dataclass(frozen=True)
class Column:
    variable: str
    level: str
    period_start: float | None
    period_end: float | None


@dataclass(frozen=True)
class Design:
    """Everything that is learnt from the data before the fit. Columns run by term, then level, then period."""

    terms: tuple[Term, ...]
    strata_columns: tuple[str, ...] = ()
    strata: tuple[tuple[str, ...], ...] = ((),)

    @classmethod
    def learn(cls, customers: Customers, model: Model) -> Self:
        """From rows that have no missing value."""
        covariates = {name: learn_covariate(name, customers, model) for name in model.covariates}
        terms = [Term((covariates[name],), tuple(model.time_varying.get(name, ()))) for name in model.covariates]
        terms += [Term((covariates[first], covariates[second])) for first, second in model.interactions]
        if not model.strata:
            return cls(tuple(terms))
        seen = pd.DataFrame({name: customers.labels[name] for name in model.strata}).drop_duplicates()
        strata = tuple(seen.sort_values(model.strata).itertuples(index=False, name=None))
        return cls(tuple(terms), tuple(model.strata), strata)

    @cached_property
    def covariates(self) -> dict[str, Covariate]:
        return {covariate.name: covariate for term in self.terms for covariate in term.covariates}

    @cached_property
    def period_starts(self) -> list[float]:
        """0, then every term's cuts. Between two of these, no customer's score changes."""
        return sorted({0.0, *(cut for term in self.terms for cut in term.cuts)})

    @cached_property
    def columns(self) -> list[Column]:
        return [
            Column(term.name, level, start if term.cuts else None, end if end < math.inf else None)
            for term in self.terms
            for level, (start, end) in product(term.levels, term.periods)
        ]

    @cached_property
    def stratum_labels(self) -> list[str]:
        return [", ".join(levels) for levels in self.strata]

    @cached_property
    def terms_of(self) -> dict[str, list[tuple[Term, slice]]]:
        """The part of `spans` that involves each covariate. A stratum has none."""
        involving: dict[str, list[tuple[Term, slice]]] = {name: [] for name in [*self.covariates, *self.strata_columns]}
        for term, span in self.spans():
            for covariate in term.covariates:
                involving[covariate.name].append((term, span))
        return involving

    def spans(self) -> Iterator[tuple[Term, slice]]:
        """Each term, with the columns that are its own."""
        return zip(self.terms, self._slices, strict=True)

    @cached_property
    def _slices(self) -> list[slice]:
        stops = accumulate((len(term.levels) * len(term.periods) for term in self.terms), initial=0)
        return [slice(start, stop) for start, stop in pairwise(stops)]

    def matrix(self, values: Values, rows: int, start: Floats | float = 0.0) -> Floats:
        """The columns for follow-up just after `start`, which is one of `period_starts`, by row or for all."""
        X = np.empty((rows, len(self.columns)), order="F")
        for term, span in self.spans():
            block, periods = term.encode(values), len(term.periods)
            if periods == 1:
                X[:, span] = block
                continue
            current = np.reshape(term.period_at(start), (-1, 1))
            for period in range(periods):
                X[:, span.start + period : span.stop : periods] = block * (current == period)
        return X

    def compact_matrix(self, values: Values, rows: int, start: Floats | float = 0.0) -> Matrix:
        """`matrix`, but sparse if it is wide and nearly all zeros."""
        filled = sum(math.prod(each.width for each in term.covariates) for term in self.terms)
        if len(self.columns) <= max(WIDE, filled / MOST_FILLED):
            return self.matrix(values, rows, start)
        from scipy import sparse

        places, amounts = [], []
        for term, span in self.spans():
            place, amount = term.cells(values)
            place = span.start + place * len(term.periods) + np.reshape(term.period_at(start), (-1, 1))
            places.append(np.broadcast_to(place, amount.shape))
            amounts.append(amount.astype(float))
        cells = np.hstack(amounts).ravel(), np.hstack(places).ravel(), np.arange(rows + 1) * filled
        return sparse.csr_array(cells, shape=(rows, len(self.columns))).tocsc()

    def stratum_of(self, labels: Values, rows: int) -> Ints:
        """Each row's place in `strata`; -1 if it is missing or was never seen."""
        if not self.strata_columns:
            return np.zeros(rows, dtype=np.intp)
        seen = pd.MultiIndex.from_tuples(self.strata)
        codes = [
            positions_in(list(levels), labels[name])
            for name, levels in zip(self.strata_columns, seen.levels, strict=True)
        ]
        return seen.get_indexer(pd.MultiIndex(seen.levels, codes, verify_integrity=False))

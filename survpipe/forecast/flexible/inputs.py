"""How a column enters the forecast: an effect for each level, or a broken line that is flat past its outer knots."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.customers import Customers
from survpipe.forecast.flexible.regression import Family, design_of
from survpipe.forecast.renewals import INTERVAL
from survpipe.model.covariates import positions_in, values_of

FEW_VALUES = 8
_FEWEST_ROWS = 5  # at a knot or beyond it, so that one huge account counts as a large one
_MOST_LEVELS = 100
_QUANTILES = np.array([0.005, 0.04, 0.12, 0.23, 0.36, 0.5, 0.64, 0.77, 0.88, 0.96, 0.995])
_BENDS = 5
_CLEAR_Z = 2.5


@dataclass(frozen=True, eq=False)
class Input:
    """`design` has a row for each level or knot, then one for any other level, and one for a blank."""

    name: str
    levels: tuple[str, ...]
    knots: Floats
    design: Floats
    reads_blanks: bool  # if not, a blank counts as average
    is_discrete: bool

    @property
    def size(self) -> int:
        return len(self.design) - 2

    def place(self, values: Any) -> Floats:
        """The row of the design. A number may lie between two."""
        if not self.levels:
            return np.where(np.isnan(values), self.size + 1, np.interp(values, self.knots, np.arange(self.size)))
        place = positions_in(self.levels, values)
        return np.where(values.codes < 0, self.size + 1.0, np.where(place < 0, self.size, place))

    def kind(self, values: Any) -> Ints:
        """The level or the nearest knot, with `size` for anything else."""
        return np.minimum(np.floor(self.place(values) + 0.5), self.size).astype(np.intp)

    def matrix(self, values: Any) -> Floats:
        place = self.place(values)
        row = place.astype(np.intp)
        if self.levels:
            return self.design[row]
        return self.design[row] + (place - row)[:, None] * np.diff(self.design, axis=0, append=0)[row]

    def shares(self, values: Any) -> sparse.csr_array:
        """Each customer, shared among the rows of the design as `matrix` mixes them."""
        place = self.place(values)
        row = place.astype(np.intp)
        rows, beyond = np.column_stack([row, np.minimum(row + 1, self.size + 1)]), place - row
        cells = np.column_stack([1 - beyond, beyond]).ravel(), rows.ravel(), 2 * np.arange(len(row) + 1)
        return sparse.csr_array(cells, shape=(len(row), len(self.design)))

    def effect(self, values: Any, coef: Floats) -> Floats:
        effects = self.design @ coef
        if self.levels:
            return effects[self.place(values).astype(np.intp)]
        return np.where(np.isnan(values), effects[-1], np.interp(values, self.knots, effects[: self.size]))

    def label(self, kind: int) -> str:
        return self.levels[kind] if self.levels else f"{self.knots[kind]:g}"


def columns_of(customers: Customers) -> Mapping[str, Any]:
    """Every column that a forecast may read."""
    if customers.term_months is None:
        return values_of(customers, {INTERVAL: pd.Categorical.from_codes(np.full(len(customers), -1), [""])})
    codes, months = pd.factorize(customers.term_months, sort=True)
    codes = np.append(pd.factorize(np.round(months, 2))[0], -1)[codes]
    names = [f"{term:g} month{'s' * int(term != 1)}" for term in np.unique(np.round(months, 2))]
    return values_of(customers, {INTERVAL: pd.Categorical.from_codes(codes, names)})


def learn_input(name: str, values: Any, reads_blanks: bool) -> tuple[Input, list[Family]] | None:
    """With the families of its columns for these rows. None if the column tells nobody apart."""
    blank = np.asarray(pd.isna(values))
    knots: Floats
    if isinstance(values, pd.Categorical):
        counts = np.bincount(values.codes[~blank], minlength=len(values.categories))
        kept = np.sort(np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_LEVELS)])
        levels, knots, is_discrete = tuple(values.categories[kept]), np.zeros(0), True
        families = [Family(np.eye(len(kept)), 1.5)]
    else:
        levels, (knots, is_discrete) = (), _knots(values[~blank])
        families = _curves(knots)
    size, marks_blanks = len(levels) + len(knots), reads_blanks and blank.sum() >= _FEWEST_ROWS
    # One billing interval for all still gives the term.
    if size + marks_blanks < 2 and not (name == INTERVAL and float(levels[0].split()[0]) > 1):
        return None
    points = design_of(families)
    bare = Input(name, levels, knots, np.pad(points, ((0, 2), (0, 0))), reads_blanks, is_discrete)
    design = np.pad(points - bare.matrix(values[~blank]).mean(axis=0), ((0, 2), (0, 0)))
    if marks_blanks:
        families.append(Family(np.ones((1, 1)), 1.0))
        design = np.column_stack([design, np.arange(size + 2) == size + 1])
    learnt = Input(name, levels, knots, design, reads_blanks, is_discrete)
    parts = np.split(learnt.matrix(values), np.cumsum([family.columns.shape[1] for family in families])[:-1], axis=1)
    return learnt, [Family(part, family.sd) for part, family in zip(parts, families, strict=True)]


def go_with_leaving(rows: Bools, churners: Floats, expected: Floats) -> bool:
    """Whether these rows clearly hold more of the churn than their share."""
    share, total = expected[rows].sum() / expected.sum(), churners.sum()
    return bool(churners[rows].sum() - share * total > _CLEAR_Z * np.sqrt(total * share * max(1 - share, 0)) + 0.5)


def _knots(values: Floats) -> tuple[Floats, bool]:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= FEW_VALUES:
        return distinct[counts >= _FEWEST_ROWS], True
    edge = min(_FEWEST_ROWS / len(values), 0.5)
    knots = np.quantile(values, _QUANTILES.clip(edge, 1 - edge), method="nearest")
    if len(np.unique(knots)) < len(_QUANTILES) / 2:
        # One value fills most rows, so the others need knots of their own.
        others = np.sort(values[values != distinct[counts.argmax()]])[_FEWEST_ROWS - 1 : -_FEWEST_ROWS + 1]
        knots = np.r_[knots, others[np.linspace(0, len(others) - 1, min(len(others), 4)).astype(np.intp)]]
    # Rounded, since the calculator publishes them.
    gap = np.diff(np.unique(knots)).min(initial=np.abs(knots).max() + 1)
    return np.unique(np.round(knots, int(1 - np.floor(np.log10(gap))))), False


def _curves(knots: Floats) -> list[Family]:
    """At the knots: a straight line, a logarithm where that makes sense, and smooth bends."""
    if len(knots) < 2:
        return [Family(np.zeros((len(knots), 1)), 1.0)]
    line = (knots - knots.mean()) / knots.std()
    families = [Family(line[:, None], 1.0)]
    if len(knots) > 2:
        if knots[0] >= 0:
            logs = np.log(knots + (knots[1] if knots[0] == 0 else 0))
            families.append(Family(logs[:, None] / logs.std(), 1.0))
        rank = np.linspace(0, 1, len(knots))
        hinges, straight = np.maximum(rank[:, None] - rank[1:-1], 0), np.column_stack([np.ones(len(rank)), rank])
        shapes, sizes, _ = np.linalg.svd(hinges - straight @ np.linalg.lstsq(straight, hinges)[0], full_matrices=False)
        families.append(Family((shapes * sizes / sizes[0])[:, :_BENDS] * np.sqrt(len(knots)), 1.0))
    return families

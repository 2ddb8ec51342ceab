"""Hazard ratios as comparisons between customers, which any model can be asked for, whatever its own references."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats
from survpipe.base.names import folded
from survpipe.changes.pairing import same_column
from survpipe.data import wording
from survpipe.data.customers import Customers
from survpipe.data.synonyms import places_among
from survpipe.model.covariates import Categorical, Covariate, Numeric
from survpipe.model.design import INTERACTION, Design, Term

Value = str | float


@dataclass(frozen=True)
class Step:
    """One covariate going from `base` to `value`."""

    name: str
    base: Value
    value: Value
    level: str = ""
    reference: str = ""
    per: float | None = None


@dataclass(frozen=True)
class Contrast:
    """One step's effect in one period or, for an interaction, how much one step changes another's effect."""

    steps: tuple[Step, ...]
    period: tuple[float, float]

    def label(self) -> dict[str, Value]:
        """The columns that name a row of `cox_coefficients`."""
        (start, end), pers = self.period, [step.per for step in self.steps if step.per]
        return {
            "variable": INTERACTION.join(step.name for step in self.steps),
            "level": INTERACTION.join(step.level for step in self.steps if step.level),
            "reference": self.steps[0].reference if len(self.steps) == 1 else "",
            "period_start": math.nan if self.period == (0, math.inf) else start,
            "period_end": end if end < math.inf else math.nan,
            "per": math.prod(pers) if pers else math.nan,
        }


@dataclass(frozen=True)
class Contrasts:
    """Today's terms. The covariates that a contrast does not name stay at `base`."""

    base: dict[str, Value]
    rows: list[Contrast]

    @classmethod
    def of(cls, design: Design, earlier: Design, customers: Customers, per: dict[str, float]) -> "Contrasts":
        base = {
            name: _base(covariate, _namesake(name, earlier), customers) for name, covariate in design.covariates.items()
        }
        steps = {name: list(_steps(each, base[name], customers, per)) for name, each in design.covariates.items()}
        rows = [
            Contrast(chosen, period)
            for term in design.terms
            for chosen in product(*(steps[covariate.name] for covariate in term.covariates))
            for period in term.periods
        ]
        return cls(base, rows)

    def weights(self, design: Design, units: float = 1.0) -> Floats:
        """Contrasts x the design's columns: what each coefficient counts for. NaN where the design cannot say."""
        weights = np.full((len(self.rows), len(design.columns)), np.nan)
        for place, contrast in enumerate(self.rows):
            start, end = (time * units for time in contrast.period)
            term = _term_of(contrast, design)
            if term and not any(start * (1 + 1e-9) < cut < end * (1 - 1e-9) for cut in term.cuts):
                weights[place] = self._weights_of(contrast, design, start * (1 + 1e-9))
        return weights

    def _weights_of(self, contrast: Contrast, design: Design, start: float) -> Floats:
        ends = [((step.value, 1), (step.base, -1)) for step in contrast.steps]
        corners = list(product(*ends))
        cells = {folded(name): [value] * len(corners) for name, value in self.base.items()}
        for place, step in enumerate(contrast.steps):
            cells[folded(step.name)] = [corner[place][0] for corner in corners]
        values = {
            name: _column(each, cells.get(folded(name)), len(corners)) for name, each in design.covariates.items()
        }
        signs = np.array([[math.prod(sign for _, sign in corner)] for corner in corners])
        parts = signs * design.matrix(values, len(corners), start)
        total = parts.sum(axis=0)
        return np.where(np.abs(total) > 1e-12 * np.abs(parts).max(axis=0), total, 0.0)


def _namesake(name: str, design: Design) -> Covariate | None:
    return design.covariates.get(same_column(name, design.covariates) or "")


def _has(covariate: Covariate | None, value: Value) -> bool:
    if isinstance(covariate, Categorical):
        return isinstance(value, str) and places_among(covariate.levels, [value]) != [-1]
    return covariate is not None and not isinstance(value, str)


def _base(covariate: Covariate, earlier: Covariate | None, customers: Customers) -> Value:
    """Today's mean or reference; failing that, today's most frequent level of those that both runs have."""
    if isinstance(covariate, Numeric):
        return covariate.mean
    if not isinstance(earlier, Categorical) or _has(earlier, covariate.reference):
        return covariate.reference
    shared = [level for level in covariate.levels if _has(earlier, level)]
    rows = customers.labels[covariate.name].value_counts()
    return max(shared, key=lambda level: rows[level], default=covariate.reference)


def _steps(covariate: Covariate, base: Value, customers: Customers, per: dict[str, float]) -> Iterator[Step]:
    name = covariate.name
    if isinstance(covariate, Categorical):
        yield from (Step(name, base, level, level, str(base)) for level in covariate.levels if level != base)
    elif covariate.knots:
        # A curve has no one ratio, so its upper quartile is set against its lower one.
        low, high = map(float, np.nanquantile(customers.numbers[name], [0.25, 0.75]))
        if low < high:
            yield Step(name, low, high, wording.number(high, 4), wording.number(low, 4))
    else:
        step = per.get(name, 1.0)
        yield Step(name, base, covariate.mean + step, per=step)


def _term_of(contrast: Contrast, design: Design) -> Term | None:
    """The design's term for the same covariates, if it knows both ends of every step."""
    for step in contrast.steps:
        covariate = _namesake(step.name, design)
        if not (_has(covariate, step.base) and _has(covariate, step.value)):
            return None
    names = {folded(step.name) for step in contrast.steps}
    return next((term for term in design.terms if {folded(each.name) for each in term.covariates} == names), None)


def _column(covariate: Covariate, cells: list[Value] | None, rows: int) -> Floats | pd.Categorical:
    if cells is None or isinstance(cells[0], str) != isinstance(covariate, Categorical):
        return covariate.repeated(None, rows)
    return pd.Categorical(cells) if isinstance(covariate, Categorical) else np.array(cells, dtype=float)

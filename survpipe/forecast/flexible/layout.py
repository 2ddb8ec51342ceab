"""The additive model's terms: what each customer's columns and each bin of tenure add to the log hazard."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from survpipe.base.arrays import Floats, Ints
from survpipe.data.customers import Customers
from survpipe.forecast.flexible.inputs import Input
from survpipe.forecast.flexible.pieces import Period
from survpipe.forecast.flexible.terms import EVERYONE, STAGES, Terms
from survpipe.forecast.renewals import term_starts


@dataclass(frozen=True, eq=False)
class Layout:
    """Coefficients run: the constant, each input's, each shape's, and the renewals'.

    `designs` holds each shape's, with a row for each kind and bin, and then the renewals', by kind and stage.
    """

    inputs: tuple[Input, ...]
    terms: Terms
    shapes: tuple[int, ...]  # the inputs whose kinds have a shape of their own, after EVERYONE
    bins: int
    designs: tuple[Floats, ...]

    def split(self, coef: Floats) -> tuple[float, list[Floats], list[Floats]]:
        """The constant, the inputs' coefficients, and the effect at each row of each design."""
        sizes = [1, *(each.design.shape[1] for each in self.inputs), *(design.shape[1] for design in self.designs)]
        constant, *parts = np.split(coef, np.cumsum(sizes)[:-1])
        own, timed = parts[: len(self.inputs)], parts[len(self.inputs) :]
        return float(constant[0]), own, [design @ part for design, part in zip(self.designs, timed, strict=True)]

    def risk(self, columns: Mapping[str, Any], rows: int, coef: Floats) -> Floats:
        """What does not change with time."""
        constant, own, _ = self.split(coef)
        effects = (each.effect(columns[each.name], part) for each, part in zip(self.inputs, own, strict=True))
        return sum(effects, np.full(rows, constant))

    def kinds(self, columns: Mapping[str, Any], rows: int) -> list[Ints]:
        """Each customer's kind for each design."""
        return [kinds_of(self.inputs, source, columns, rows) for source in (*self.shapes, self.terms.source)]

    def timed(self, rows: list[Ints], coef: Floats) -> Floats:
        """What does, at these rows of the designs."""
        return sum((effect[row] for effect, row in zip(self.split(coef)[2], rows, strict=True)), np.zeros(1))

    def rows_at(self, kinds: list[Ints], bins: Ints, before_term: Ints | int = 0) -> tuple[list[Ints], Ints]:
        """The row of each design, and the stage of the contract."""
        stage, capped = self.terms.stage(kinds[-1], bins, before_term), np.minimum(bins, self.bins - 1)
        return [*(kind * self.bins + capped for kind in kinds[:-1]), kinds[-1] * STAGES + stage], stage


def term_bins(customers: Customers, period: Period) -> Ints:
    """The bins that had begun before each customer's contract did."""
    return np.ceil(period.count(customers, term_starts(customers))).astype(np.intp)


def kinds_of(inputs: tuple[Input, ...], source: int, columns: Mapping[str, Any], rows: int) -> Ints:
    return np.zeros(rows, dtype=np.intp) if source == EVERYONE else inputs[source].kind(columns[inputs[source].name])

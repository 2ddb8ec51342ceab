"""A fitted model, free of its data: scores and survival for any customer."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.customers import Customers
from survpipe.data.units import tolerance_at
from survpipe.model.covariates import Categorical, Numeric, Values, values_of
from survpipe.model.design import Design, Term
from survpipe.stats.cox.risk import risk_of

_ARRAYS = ("coef", "status", "covariance", "baseline_stratum", "baseline_time", "baseline_hazard")


@dataclass(frozen=True, eq=False)
class Scores:
    """`linear_predictor` has a column for each of the design's periods, and is NaN where a value is missing.

    A level that the model never saw scores as the reference, and is listed in `unknown`.
    """

    linear_predictor: Floats
    stratum: Ints  # -1 if missing or never seen
    unknown: dict[str, Bools]  # by column: the value is missing, or its level was never seen

    @property
    def usable(self) -> Bools:
        return ~np.logical_or.reduce([self.stratum < 0, *self.unknown.values()])

    def take(self, rows: Ints | Bools) -> "Scores":
        unknown = {name: flags[rows] for name, flags in self.unknown.items()}
        return Scores(self.linear_predictor[rows], self.stratum[rows], unknown)


@dataclass(frozen=True, eq=False)
class FittedModel:
    """The baseline belongs to reference levels and mean numbers, and has a row for each exit time in each stratum.

    An aliased coefficient is NaN and scores as 0. A penalised model has a `strength`, and its `covariance` is NaN.
    """

    design: Design
    coef: Floats
    status: np.ndarray
    covariance: Floats
    baseline_stratum: Ints
    baseline_time: Floats
    baseline_hazard: Floats
    strength: float | None = None

    def score(self, customers: Customers) -> Scores:
        return self.score_values(values_of(customers, self._strata_of(customers)), len(customers))

    def score_values(self, values: Values, rows: int) -> Scores:
        """`values` holds every covariate and stratum column."""
        linear_predictor = np.zeros((rows, len(self.design.period_starts)))
        for term, span in self.design.spans():
            linear_predictor += self.contribution(term, span, values)
        unknown = {name: ~covariate.is_known(values[name]) for name, covariate in self.design.covariates.items()}
        return Scores(linear_predictor, self.design.stratum_of(values, rows), unknown)

    def contribution(self, term: Term, span: slice, values: Values) -> Floats:
        """A term's part of the linear predictor: rows x the design's periods."""
        place, amount = term.cells(values)
        coef = np.nan_to_num(self.coef[span]).reshape(-1, len(term.periods))
        by_period = np.zeros((len(amount), len(term.periods)))
        for places, amounts in zip(place.T, amount.T, strict=True) if coef.any() else ():
            by_period += amounts[:, None] * coef[places]
        return by_period[:, term.period_at(np.array(self.design.period_starts))]

    @cached_property
    def follow_up(self) -> Floats:
        """The last time seen in each stratum. The baseline says nothing about later ones."""
        last = np.zeros(len(self.design.strata))
        np.maximum.at(last, self.baseline_stratum, self.baseline_time)
        return last

    def baseline_row(self, stratum: Ints | int, time: Floats | float) -> Ints:
        """The baseline's last row at or before each time in each stratum; -1 if there is none."""
        times, keys = self._baseline_index
        place = np.searchsorted(times, time, side="right")
        row = np.searchsorted(keys, np.asarray(stratum, dtype=np.int64) * len(times) + place, side="left") - 1
        return np.where(self.baseline_stratum[row] == stratum, row, -1)

    def baseline_at(self, stratum: Ints | int, time: Floats | float) -> Floats:
        """The baseline's cumulative hazard, which is flat past follow-up; NaN for the stratum -1."""
        if np.ndim(time) == 0 and np.size(stratum) > len(self.design.strata):
            return np.append(self.baseline_at(np.arange(len(self.design.strata)), time), np.nan)[stratum]
        hazard = np.append(self.baseline_hazard, 0.0)[self.baseline_row(stratum, time)]
        return np.where(np.asarray(stratum) < 0, np.nan, hazard)

    def cumulative_hazard(self, scored: Scores, stop: Floats | float, start: Floats | float = -np.inf) -> Floats:
        """Each customer's hazard over (start, stop]; from time 0 inclusive by default."""
        stratum = scored.stratum if self.design.strata_columns else 0
        before, after = self.baseline_at(stratum, start), self.baseline_at(stratum, stop)
        edges = [-np.inf, *self.design.period_starts[1:], np.inf]
        at_edges = [np.clip(self.baseline_at(stratum, edge), before, after) for edge in edges]
        risk = risk_of(scored.linear_predictor)
        return np.sum([risk[:, k] * (at_edges[k + 1] - at_edges[k]) for k in range(risk.shape[1])], axis=0)

    def write(self, path: Path) -> None:
        description = json.dumps({"design": asdict(self.design), "strength": self.strength})
        with path.open("wb") as file:
            np.savez(file, description=description, **{name: getattr(self, name) for name in _ARRAYS})

    @classmethod
    def read(cls, path: Path) -> Self:
        with np.load(path) as stored:
            description = json.loads(str(stored["description"]))
            arrays = {name: stored[name] for name in _ARRAYS}
        return cls(_design_from(**description["design"]), strength=description["strength"], **arrays)

    def _strata_of(self, customers: Customers) -> dict[str, Any]:
        return {name: customers.labels[name] for name in self.design.strata_columns}

    @cached_property
    def _baseline_index(self) -> tuple[Floats, Ints]:
        times, place = np.unique(self.baseline_time, return_inverse=True)
        return times - tolerance_at(times), self.baseline_stratum.astype(np.int64) * len(times) + place


def _design_from(terms: list[Any], strata_columns: list[str], strata: list[list[str]]) -> Design:
    def covariate(fields: dict[str, Any]) -> Numeric | Categorical:
        if "mean" in fields:
            return Numeric(fields["name"], fields["mean"], tuple(fields["knots"]))
        return Categorical(fields["name"], tuple(fields["levels"]), fields["reference"])

    read = tuple(Term(tuple(map(covariate, term["covariates"])), tuple(term["cuts"])) for term in terms)
    return Design(read, tuple(strata_columns), tuple(map(tuple, strata)))

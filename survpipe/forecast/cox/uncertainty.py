"""The estimation error of sums of predictions, by the delta method (Tsiatis 1981), on the grid's cells.

A prediction moves with the log baseline hazard in each cell and with the coefficients. Given the coefficients, the
cells' errors are independent; and a change in the coefficients moves each cell by the mean covariates of its risk set.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from survpipe.base.arrays import Floats, Ints
from survpipe.forecast.cox.grid import Grid, Paths
from survpipe.forecast.cox.rates import PRIOR_EVENTS, risk_of
from survpipe.model.covariates import Values
from survpipe.model.fitted import Scores
from survpipe.stats.cox.baseline import baseline_error
from survpipe.stats.cox.fit import CoxModel


@dataclass(frozen=True, eq=False)
class Slopes:
    """A row for each prediction: its derivatives by the log hazard of cells and tails, and by the coefficients."""

    cells: sparse.csr_array
    tails: sparse.csr_array
    coef: Floats

    def summed(self, weights: Floats, group: Ints | None = None, groups: int = 1) -> "Slopes":
        """Those of each group's weighted total. The group -1 is left out."""
        group = np.zeros(len(weights), dtype=np.intp) if group is None else group
        rows = np.flatnonzero(group >= 0)
        adder = sparse.csr_array((weights[rows], (group[rows], rows)), shape=(groups, len(weights)))
        return Slopes(adder @ self.cells, adder @ self.tails, adder @ self.coef)

    def __sub__(self, other: "Slopes") -> "Slopes":
        return Slopes(self.cells - other.cells, self.tails - other.tails, self.coef - other.coef)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Only the cells in which somebody churned are kept. `place` finds them by stratum and cell of the grid."""

    grid: Grid
    place: Ints
    cell_variance: Floats  # of the log hazard
    cell_means: Floats
    tail_cells: sparse.csr_array  # by stratum: each cell's share in the tail's rate
    tail_variance: Floats  # of the log rate, from its prior alone
    covariance: Floats

    @classmethod
    def of(cls, grid: Grid, cell_means: Floats | None = None, covariance: Floats | None = None) -> Self:
        """Without a covariance, the coefficients count as known."""
        steps, strata, width = grid.extended.steps, len(grid.hazard), len(grid.edges) - 1
        rows, keys, cell, hazard = _cells_with_churn(grid)
        stratum, size, events = steps.stratum[rows], steps.size[rows], steps.events[rows]
        place = np.full(strata * width, -1, dtype=np.int32)
        place[keys] = np.arange(len(keys))
        columns = len(grid.extended.model.coef)
        in_tail = np.where(steps.time[rows] > grid.extended.tail.start[stratum], events, 0)
        tail_events = np.bincount(stratum, in_tail, strata) + PRIOR_EVENTS
        return cls(
            grid,
            place.reshape(strata, width),
            np.bincount(cell, (size / hazard[cell]) ** 2 / events).astype(float),
            np.zeros((len(keys), columns)) if cell_means is None else cell_means,
            sparse.csr_array((in_tail / tail_events[stratum], (stratum, cell)), shape=(strata, len(keys))),
            PRIOR_EVENTS / tail_events**2,
            np.zeros((columns, columns)) if covariance is None else covariance,
        )

    def of_probability(self, values: Values, scores: Scores, tenure: Floats, horizon: float) -> Slopes:
        paths = self.grid.paths(scores, tenure, horizon)
        baseline = self.grid.extended.baseline_ahead(scores.stratum, tenure, horizon)
        hazard, by_cell = (risk_of(scores.linear_predictor) * baseline).sum(axis=1), paths.hazard.copy()
        # A smoothed hazard comes from the next step.
        by_cell[(paths.length > 0).argmax(axis=0), np.arange(len(tenure))] += hazard - by_cell.sum(axis=0)
        return self._slopes(values, scores, tenure, paths, by_cell, np.exp(-hazard))

    def of_time(self, values: Values, scores: Scores, tenure: Floats, paths: Paths, discount: float = 0.0) -> Slopes:
        time = paths.time_in_cells(discount)
        at_stake = np.cumsum(time[::-1], axis=0)[::-1] - (1 - paths.earliness) * time
        return self._slopes(values, scores, tenure, paths, paths.hazard, -at_stake)

    def variance(self, slopes: Slopes) -> Floats:
        cells = slopes.cells + slopes.tails @ self.tail_cells
        coef = slopes.coef - cells @ self.cell_means
        baseline = cells.power(2) @ self.cell_variance + slopes.tails.power(2) @ self.tail_variance
        return baseline + np.maximum(((coef @ self.covariance) * coef).sum(axis=1), 0)

    def _slopes(
        self, values: Values, scores: Scores, tenure: Floats, paths: Paths, hazard: Floats, effect: Floats
    ) -> Slopes:
        """`effect` is the prediction's derivative by the customer's own hazard in each cell."""
        extended, stratum, rows = self.grid.extended, scores.stratum, len(tenure)
        design, slope = extended.model.design, hazard * effect
        beyond = np.clip(tenure + paths.start + paths.length - extended.model.follow_up[stratum], 0, paths.length)
        of_tail = paths.risk * extended.tail.rate[stratum] * beyond * effect
        place, of_steps = self.place[stratum, paths.cells], (slope - of_tail).T
        used = (place >= 0) & (of_steps != 0)
        starts = np.r_[0, np.cumsum(used.sum(axis=1))]
        coef = np.zeros((rows, len(design.columns)))
        for period in np.unique(self.grid.period[paths.cells]):
            total = slope[self.grid.period[paths.cells] == period].sum(axis=0)
            coef += total[:, None] * design.matrix(values, rows, design.period_starts[period])
        return Slopes(
            sparse.csr_array((of_steps[used], place[used], starts), shape=(rows, len(self.cell_variance))),
            sparse.csr_array((of_tail.sum(axis=0), stratum, np.arange(rows + 1)), shape=(rows, len(self.place))),
            coef,
        )


def risk_set_means(grid: Grid, fit: CoxModel) -> Floats:
    """The mean covariates of those at risk, in each cell with churn. They do not depend on the grid's reach."""
    rows, keys, cell, hazard = _cells_with_churn(grid)
    closing = rows[np.flatnonzero(np.diff(cell, append=len(keys)))]
    running = baseline_error(fit, rows=grid.extended.steps.source[closing]).weighted_means
    continues = np.diff(keys // (len(grid.edges) - 1), prepend=-1) == 0
    return (running - np.where(continues[:, None], np.roll(running, 1, axis=0), 0)) / hazard[:, None]


def _cells_with_churn(grid: Grid) -> tuple[Ints, Ints, Ints, Floats]:
    """The rows of the steps, the cells' places among all strata's cells, each step's cell, and each cell's hazard."""
    steps, width = grid.extended.steps, len(grid.edges) - 1
    rows = np.flatnonzero(steps.is_step)
    places = steps.stratum[rows] * width + np.searchsorted(grid.edges, steps.time[rows]) - 1
    keys, cell = np.unique(places, return_inverse=True)
    return rows, keys, cell, np.maximum(np.bincount(cell, steps.size[rows]), np.finfo(float).tiny)

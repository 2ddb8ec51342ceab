"""Smooths of residuals, and bin means to draw in place of a cloud of points."""

import numpy as np

from survpipe.base.arrays import Floats, Ints
from survpipe.data.customers import FEWEST_FOR_REVENUE
from survpipe.stats.core.risk_set import distinct
from survpipe.stats.core.splines import NaturalSpline

_BINS = 30


def grid_across(values: Floats, points: int) -> Floats:
    """Even steps over at most the middle 99% of the values, so that outliers neither stretch the axis nor show."""
    tail = np.clip(FEWEST_FOR_REVENUE / len(values), 0.005, 0.25)
    low, high = np.quantile(values, [tail, 1 - tail])
    return np.linspace(low, high, points)


class Smoother:
    """Regression on a natural spline in `x`, as in R's `plot.cox.zph`, for any number of series.

    Rows with the same `x` are summed first, so heavy ties cost little. With few distinct values there are fewer knots.
    """

    def __init__(self, x: Floats, grid: Floats, df: int = 4) -> None:
        self.grid = grid
        values, self._place = distinct(x)
        self._sizes = np.bincount(self._place)
        self._basis, self._at_grid = np.ones((len(values), 1)), np.ones((len(grid), 1))
        if len(values) > 1:
            spline = NaturalSpline.spread_over(x, df)
            self._basis = np.hstack([self._basis, spline.basis(values)])
            self._at_grid = np.hstack([self._at_grid, spline.basis(grid)])
        self._inverse = np.linalg.pinv(self._cross_product(self._sizes), hermitian=True)

        # Bins are of about equal size, and ties share one.
        bins = min(_BINS, len(x) // FEWEST_FOR_REVENUE)
        self._bin = distinct((np.cumsum(self._sizes) - self._sizes) * bins // len(x))[1]
        self.bin_sizes = np.bincount(self._bin, self._sizes)
        self.bin_centres = np.bincount(self._bin, self._sizes * values) / self.bin_sizes

    def smooth(self, series: Floats) -> tuple[Floats, Floats, Floats]:
        """The fit on the grid; White's standard error, since residuals spread unevenly; and each bin's mean."""
        totals = np.bincount(self._place, series)
        coef = self._inverse @ (totals @ self._basis)
        squares = np.bincount(self._place, (series - (self._basis @ coef).take(self._place)) ** 2)
        leverage = self._at_grid @ self._inverse
        variance = ((leverage @ self._cross_product(squares)) * leverage).sum(axis=1)
        return self._at_grid @ coef, np.sqrt(np.maximum(variance, 0)), np.bincount(self._bin, totals) / self.bin_sizes

    def bin_customers(self, customer: Ints) -> Ints:
        bins = len(self.bin_sizes)
        return np.bincount(distinct(customer.astype(np.int64) * bins + self._bin[self._place])[0] % bins)

    def _cross_product(self, weights: np.ndarray) -> Floats:
        return (self._basis.T * weights) @ self._basis

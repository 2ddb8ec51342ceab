"""Smooths of residuals, and bin means to draw in place of a cloud of points."""

from dataclasses import dataclass

import numpy as np

from survpipe.arrays import Floats
from survpipe.stats.splines import NaturalSpline


@dataclass(frozen=True)
class Smooth:
    """One row for each grid point, and one column for each series."""

    fitted: Floats
    std_error: Floats


def smooth(x: Floats, series: Floats, grid: Floats, df: int = 4) -> Smooth:
    """Regresses each column of `series` on a natural spline in `x`, as R's `plot.cox.zph` does.

    Errors are White's, since residuals spread unevenly. With few distinct values the spline has fewer knots.
    """
    basis, at_grid = np.ones((len(x), 1)), np.ones((len(grid), 1))
    if np.ptp(x) > 0:
        spline = NaturalSpline.at_quantiles(x, df)
        basis, at_grid = np.hstack([basis, spline.basis(x)]), np.hstack([at_grid, spline.basis(grid)])
    inverse = np.linalg.pinv(basis.T @ basis, hermitian=True)
    coef = inverse @ (basis.T @ series)
    leverage = at_grid @ inverse
    variance = np.empty((len(grid), series.shape[1]))
    for column in range(series.shape[1]):
        weighted = basis * (series[:, column] - basis @ coef[:, column])[:, None]
        variance[:, column] = np.einsum("gi,ij,gj->g", leverage, weighted.T @ weighted, leverage)
    return Smooth(at_grid @ coef, np.sqrt(np.maximum(variance, 0)))


def bin_means(x: Floats, series: Floats, bins: int = 30) -> tuple[Floats, Floats, Floats]:
    """The size, the mean of `x` and the mean of each series in bins of about equal size. Ties share a bin."""
    edges = np.unique(np.quantile(x, np.linspace(0, 1, bins + 1)[:-1], method="lower"))
    place = np.searchsorted(edges, x, side="right") - 1
    size = np.bincount(place).astype(float)
    means = np.column_stack([np.bincount(place, weights=column) / size for column in (x, *series.T)])
    return size, means[:, 0], means[:, 1:]

"""Natural cubic splines: cubic between the knots, straight beyond the outer two (de Boor 1978)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from survpipe.arrays import Floats


@dataclass(frozen=True)
class NaturalSpline:
    """A basis without the constant. It spans the same curves as R's `ns` with the same knots."""

    knots: tuple[float, ...]

    @classmethod
    def at_quantiles(cls, values: Floats, df: int) -> Self:
        """Interior knots at the quantiles and boundary knots at the range. Needs two distinct values."""
        knots = np.quantile(values, np.linspace(0, 1, df + 1))
        if (np.diff(knots) <= 0).any():
            # One value fills a whole quantile, as zero does in a count.
            distinct = np.unique(values)
            knots = np.quantile(distinct, np.linspace(0, 1, min(df + 1, len(distinct))))
        return cls(tuple(knots.tolist()))

    @property
    def df(self) -> int:
        return len(self.knots) - 1

    def basis(self, values: Floats) -> Floats:
        """One row for each value, and `df` columns."""
        piece = np.searchsorted(self.knots, values, side="right")
        starts, widths, polynomials = self.pieces
        position = ((values - starts[piece]) / widths[piece])[:, None]
        result = polynomials[piece, 3]
        for power in (2, 1, 0):
            result *= position
            result += polynomials[piece, power]
        return result

    @cached_property
    def pieces(self) -> tuple[Floats, Floats, Floats]:
        """Starts, widths and coefficients [piece, power, column] in (x - start) / width, with both straight ends."""
        knots = np.array(self.knots)
        widths = np.diff(knots)
        # Four points fix a cubic, so each piece is found by interpolating the B-splines.
        positions = np.array([0.125, 0.375, 0.625, 0.875])
        shifted = knots - knots[0]
        points = shifted[:-1, None] + widths[:, None] * positions
        values = (_b_splines(shifted, points.ravel()) @ _natural_combinations(shifted)).reshape(self.df, 4, self.df)
        cubics = np.linalg.solve(np.vander(positions, increasing=True), values)
        left, right = np.zeros((2, 1, 4, self.df))
        left[0, :2] = cubics[0, :2]
        right[0, :2] = cubics[-1].sum(axis=0), np.arange(4) @ cubics[-1]
        return np.r_[knots[0], knots], np.r_[widths[0], widths, widths[-1]], np.concatenate([left, cubics, right])


def _b_splines(knots: Floats, points: Floats) -> Floats:
    """Cubic B-splines by the Cox-de Boor recursion. They stay well conditioned however uneven the knots are."""
    padded = np.pad(knots, 3, mode="edge")
    x = points[:, None]
    basis = ((padded[:-1] <= x) & (x < padded[1:])).astype(float)
    for degree in (1, 2, 3):
        spans = padded[degree:] - padded[:-degree]
        rise = (x - padded[:-degree]) / np.where(spans > 0, spans, np.inf)
        basis = rise[:, :-1] * basis[:, :-1] + (1 - rise[:, 1:]) * basis[:, 1:]
    return basis


def _natural_combinations(knots: Floats) -> Floats:
    """Weights that fold each outermost B-spline into its neighbours, so that no curvature is left at the ends."""
    padded = np.pad(knots, 3, mode="edge")
    weights = np.eye(len(knots) + 2)[:, 2:-1]
    left = (padded[4] - knots[0]) / (padded[5] - knots[0])
    right = (knots[-1] - padded[-5]) / (knots[-1] - padded[-6])
    weights[0] = weights[1] + left * (weights[1] - weights[2])
    weights[-1] = weights[-2] + right * (weights[-2] - weights[-3])
    return weights

"""Natural cubic splines: cubic between the knots, straight beyond the outer two (de Boor 1978)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from survpipe.base.arrays import Floats


@dataclass(frozen=True)
class NaturalSpline:
    """The basis of R's `ns`, without the constant. An interior knot may repeat, which allows a sharper bend there."""

    knots: tuple[float, ...]

    @classmethod
    def at_quantiles(cls, values: Floats, df: int) -> Self:
        """Interior knots at the quantiles and boundary knots at the range. Needs two distinct values.

        One value can fill a whole quantile, as zero does in a count. As in R, a knot that falls on an end then moves
        an eighth of the way to the next one. Where there is no next one, R gives up and `spread_over` takes over.
        """
        knots = np.quantile(values, np.linspace(0, 1, df + 1))
        if (np.diff(knots) > 0).all():
            return cls(tuple(knots.tolist()))
        low, high, interior = knots[0], knots[-1], knots[1:-1]
        if (interior == low).all() or (interior == high).all() or len(np.unique(values)) <= df:
            return cls.spread_over(values, df)
        interior[interior == low] += (interior[interior > low].min() - low) / 8
        interior[interior == high] -= (high - interior[interior < high].max()) / 8
        return cls(tuple(knots.tolist()))

    @classmethod
    def spread_over(cls, values: Floats, df: int) -> Self:
        """Distinct knots: at the quantiles, or at those of the distinct values where the former coincide."""
        knots = np.quantile(values, np.linspace(0, 1, df + 1))
        if (np.diff(knots) <= 0).any():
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
        widths[widths == 0] = 1  # no value falls between repeated knots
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
    """Orthonormal weights on all B-splines but the first that leave no curvature at either end."""
    padded = np.pad(knots, 3, mode="edge")
    curvature = np.zeros((len(knots) + 2, 2))
    near, far = 1 / (padded[4:6] - knots[0])
    curvature[:3, 0] = near, -near - far, far
    far, near = 1 / (knots[-1] - padded[-6:-4])
    curvature[-3:, 1] = far, -near - far, near
    weights = np.linalg.qr(curvature[1:], mode="complete")[0][:, 2:]
    return np.pad(weights, ((1, 0), (0, 0)))

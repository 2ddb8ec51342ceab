import numpy as np
import pytest
from pytest import approx
from scipy.interpolate import CubicSpline

from survpipe.stats.core.smooth import Smoother
from survpipe.stats.core.splines import NaturalSpline


@pytest.mark.parametrize("df", [1, 2, 4, 9])
def test_the_basis_spans_natural_splines_and_is_straight_outside(df):
    rng = np.random.default_rng(df)
    x = rng.lognormal(size=400)
    spline = NaturalSpline.at_quantiles(x, df)
    curve = CubicSpline(spline.knots, rng.normal(size=df + 1), bc_type="natural")
    coef = np.linalg.lstsq(np.c_[np.ones(400), spline.basis(x)], curve(x))[0]
    assert coef[0] + spline.basis(x) @ coef[1:] == approx(curve(x), abs=1e-8)
    ends, beyond = np.array([x.min(), x.max()]), np.array([-3, 5])
    assert coef[0] + spline.basis(ends + beyond) @ coef[1:] == approx(curve(ends) + beyond * curve(ends, 1))


@pytest.mark.parametrize(
    ("x", "knots", "basis"),
    [
        (np.r_[1:31], [8.25, 15.5, 22.75], [0.001476075, -0.051709344, 0.155128031, -0.103418687]),
        (np.r_[[0] * 8, 1:13], [0.3125, 2.5, 7.25], [0.492397247, -0.064355722, 0.370115872, -0.246743915]),
        (np.r_[[0] * 14, 1:13], [0.71875, 0.71875, 5.75], [0.625068407, 0.060979736, 0.203152316, -0.125047506]),
        (np.r_[1:7, [7] * 16, 8:13], [7, 7, 7], [0.015625, -0.128372474, 0.256744949, -0.128372474]),
        (np.r_[1:13, [13] * 8], [5.75, 10.5, 12.6875], [0.006399336, -0.023879245, 0.214913206, -0.191033961]),
    ],
)
def test_knots_and_basis_are_those_of_r_also_where_quantiles_coincide(x, knots, basis):
    spline = NaturalSpline.at_quantiles(x.astype(float), 4)
    assert spline.knots[1:-1] == approx(knots)
    assert spline.basis(np.array([2.5]))[0] == approx(basis, abs=1e-9)


def test_a_value_that_fills_every_quantile_still_gives_distinct_knots():
    assert NaturalSpline.at_quantiles(np.r_[np.zeros(90), np.arange(1.0, 13)], 4).knots == (0, 3, 6, 9, 12)


def test_a_smooth_is_least_squares_with_whites_errors():
    rng = np.random.default_rng(5)
    x, grid = rng.integers(40, size=500).astype(float), np.linspace(0, 39, 7)
    y = np.sin(x / 8) + rng.normal(size=500) * x / 20
    spline, smoother = NaturalSpline.at_quantiles(x, 4), Smoother(x, grid)
    basis = np.c_[np.ones(500), spline.basis(x)]
    weights = np.c_[np.ones(7), spline.basis(grid)] @ np.linalg.pinv(basis)
    residual = y - basis @ np.linalg.lstsq(basis, y)[0]
    fitted, error, means = smoother.smooth(y)
    assert fitted == approx(weights @ y)
    assert error == approx(np.sqrt(weights**2 @ residual**2))
    assert means @ smoother.bin_sizes == approx(y.sum())

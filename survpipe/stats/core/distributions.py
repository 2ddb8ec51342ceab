"""Tail probabilities, computed as tails so that 1e-200 is not rounded to 0.

Whole degrees of freedom give the chi-square tail a finite series, which spares every job the import of SciPy.
"""

import math
from typing import overload

import numpy as np

from survpipe.base.arrays import Floats

SIGNIFICANCE = 0.05  # the level of every test
Z_95 = 1.959963984540054
"""The standard normal quantile for two-sided 95% limits."""


def chi_square_tail(statistic: float, df: int) -> float:
    """P(chi-square with `df` degrees of freedom > statistic); NaN without degrees of freedom.

    Abramowitz and Stegun (1964), 26.4.4 and 26.4.5.
    """
    half, df = float(statistic) / 2, int(df)
    if df < 1 or math.isnan(half):
        return math.nan
    if half <= 0 or math.isinf(half):
        return float(half <= 0)
    powers = (k + df % 2 / 2 for k in range(df // 2))
    series = math.fsum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return min(1.0, series + (math.erfc(math.sqrt(half)) if df % 2 else 0.0))


@overload
def normal_p_value(z: float) -> float: ...
@overload
def normal_p_value(z: Floats) -> Floats: ...
def normal_p_value(z: float | Floats) -> float | Floats:
    """The two-sided p-value of a standard normal statistic, or of each in an array. NaN stays NaN."""
    scaled = np.abs(np.asarray(z, dtype=float)) / math.sqrt(2)
    tails = np.array([math.erfc(value) for value in scaled.ravel()]).reshape(scaled.shape)
    return tails if tails.ndim else float(tails)

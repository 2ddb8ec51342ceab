"""Round numbers that describe a column without quoting any one customer."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from survpipe.base.arrays import Floats

_QUANTILE_ROWS = 50_000


def rough_quantiles(values: Floats, shares: list[float]) -> Floats:
    """Of evenly spaced rows, which is close enough for figures that get rounded. No value may be missing."""
    return np.quantile(values[:: len(values) // _QUANTILE_ROWS + 1], shares, method="inverted_cdf")


def decimals_for(spread: float) -> int:
    """The decimals that divide a spread into 10 to 100 steps."""
    return 1 - math.floor(math.log10(spread)) if spread > 0 else 0


def rounded(values: ArrayLike, spread: float, direction: Callable[[Floats], Floats] = np.rint) -> Floats:
    decimals = decimals_for(spread)
    steps = np.round(np.asarray(values, dtype=float) * 10.0**decimals, 6)
    return np.round(direction(steps) / 10.0**decimals, decimals) + 0.0


def short(values: ArrayLike) -> list[float]:
    """For a page's data: enough digits to repeat any result, and no more."""
    return [float(f"{value:.12g}") for value in np.ravel(values)]

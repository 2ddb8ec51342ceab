"""From log hazard ratios to hazard ratios that stay finite."""

import numpy as np
from numpy.typing import ArrayLike

from survpipe.base.arrays import Floats

_MOST_LOG_RISK = 300.0  # the risk's square, in a variance, still fits a float


def risk_of(linear_predictor: ArrayLike) -> Floats:
    return np.exp(np.minimum(linear_predictor, _MOST_LOG_RISK))

"""One rule that turns a check's p-value and size into a verdict."""

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.stats.core.distributions import SIGNIFICANCE
from survpipe.stats.curves.logrank import holm

SMALL_FACTOR = 1.25


def verdicts(p_value: Floats, factor: Floats) -> np.ndarray:
    """`factor` is how far the hazard ratio departs from the model, as a multiple of 1 or more.

    With many terms one will fail by chance, and with many customers all will: hence "borderline" and "small".
    """
    conditions = [np.isnan(p_value), p_value >= SIGNIFICANCE, factor < SMALL_FACTOR, holm(p_value) >= SIGNIFICANCE]
    return np.select(conditions, ["untested", "pass", "small", "borderline"], "fail")

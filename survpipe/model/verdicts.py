"""The rules that turn p-values into verdicts. Tables carry the verdicts, and the page only repeats them."""

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats
from survpipe.stats.core.distributions import SIGNIFICANCE
from survpipe.stats.curves.logrank import holm

SMALL_FACTOR = 1.25


def difference_verdicts(p_value: Floats, corrected: Floats) -> np.ndarray:
    """A difference is "borderline" if it would count alone, but not among all those that were looked at."""
    conditions = [np.isnan(p_value), p_value >= SIGNIFICANCE, corrected >= SIGNIFICANCE]
    return np.select(conditions, ["untested", "unclear", "borderline"], "clear")


def with_verdicts(tests: pd.DataFrame) -> pd.DataFrame:
    """Adds `p_holm` and `verdict` to a family of tests, by their `p_value`."""
    p_value = tests["p_value"].to_numpy(dtype=float)
    return tests.assign(p_holm=holm(p_value), verdict=difference_verdicts(p_value, holm(p_value)))


def verdicts(p_value: Floats, factor: Floats) -> np.ndarray:
    """`factor` is how far the hazard ratio departs from the model, as a multiple of 1 or more.

    With many terms one will fail by chance, and with many customers all will: hence "borderline" and "small".
    """
    conditions = [np.isnan(p_value), p_value >= SIGNIFICANCE, factor < SMALL_FACTOR, holm(p_value) >= SIGNIFICANCE]
    return np.select(conditions, ["untested", "pass", "small", "borderline"], "fail")

"""Real movement or noise, for a table of changes."""

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats
from survpipe.stats.core.distributions import SIGNIFICANCE
from survpipe.stats.curves.logrank import holm

ROUNDING = 1e-8


def with_verdicts(table: pd.DataFrame, p_value: Floats, is_same: Bools, is_paired: bool) -> pd.DataFrame:
    adjusted = holm(p_value)
    cases = [is_same, np.isnan(p_value), adjusted < SIGNIFICANCE]
    verdict = np.select(cases, ["unchanged", "not_tested", "moved"], "noise")
    return table.assign(p_value=p_value, p_holm=adjusted, verdict=verdict, paired=is_paired)

"""The customers who are older than a log: those who were there when it opened."""

import numpy as np

from survpipe.base.arrays import Bools, Ints

_CROWD = 2.0  # times as many as join later, beyond chance
_LATER_DAYS = 90


def first_seen_at_opening(start: np.ndarray, is_first: Bools, patience: Ints) -> Bools:
    """Marks the spells that show up no later than an older customer would have had to."""
    return is_first & (start < start.min() + patience)


def opens_with_a_crowd(first_seen: np.ndarray, interval: int, last_day: np.datetime64) -> bool:
    """Whether the log's first billing interval brings far more customers than those after it."""
    day = (first_seen - first_seen.min()).astype(np.int64)
    known = int((last_day - first_seen.min()).astype(np.int64)) + 1
    later_days = min(interval * -(-_LATER_DAYS // interval), known - interval)
    if later_days <= 0:
        return False
    usual = np.count_nonzero((day >= interval) & (day < interval + later_days)) * interval / max(later_days, interval)
    return bool(np.count_nonzero(day < interval) > _CROWD * usual + 4 * np.sqrt(usual + 4))

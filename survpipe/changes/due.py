"""How many sign-ups or cancellations a stretch of days should hold, judging by the same days of earlier months."""

import numpy as np
from numpy.typing import NDArray

from survpipe.data.units import add_months, tenure_between

Days = NDArray[np.datetime64]

_YEAR = 12


def count_within(days: Days, after: np.datetime64, until: np.datetime64) -> int:
    return int(np.count_nonzero((days > after) & (days <= until)))


def count_due(days: Days, after: np.datetime64, until: np.datetime64) -> int:
    """A low estimate: the least of the usual count, the latest one, and the one of a year before.

    So neither a quiet season nor a trade that has been winding down is taken for a gap in the export.
    """
    length = int(np.ceil(tenure_between(after + 1, until + 1, "months")))
    counts = {}
    for back in range(length, length + _YEAR):
        # Shifted by the day after, so that a month's last day stays one.
        first, last = (add_months(day + 1, -back)[()] - 1 for day in (after, until))
        if len(days) and first >= days.min():
            counts[back] = count_within(days, first, last)
    if not counts:
        return 0
    return int(min(np.median(list(counts.values())), counts[length], counts.get(_YEAR, np.inf)))

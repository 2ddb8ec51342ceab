"""What became of the customers who were active at an earlier time of the same table."""

import numpy as np

from survpipe.base.arrays import Bools, Floats
from survpipe.data.customers import Customers


def what_followed(listed: Customers, today: Customers) -> tuple[Floats, Bools]:
    """How much longer each listed spell was seen, and whether it ended in churn."""
    # Without numbered spells, a history is known by its customer and anything else by its row.
    if today.spell is not None or today.facts.repeats == "history":
        then, now = listed.spells(), today.spells()
    else:
        then, now = listed.row, today.row
    latest = np.flatnonzero(today.is_latest())
    end = np.zeros(now.max() + 1, dtype=np.intp)
    end[now] = np.arange(len(today))
    end[now[latest]] = latest
    return today.duration[end[then]] - listed.duration, today.event[end[then]]

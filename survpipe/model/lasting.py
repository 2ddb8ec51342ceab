"""Whether customers keep their level of a column, so that its curves and values are true of those who began there."""

import numpy as np

from survpipe.data.customers import Customers

_MOST_MOVED = 0.2
_SMALL = 0.02  # of all time at risk, in a level


def is_lasting(customers: Customers, name: str) -> bool:
    """No sizeable level has much of its time from those who began elsewhere, or loses much of its starters' time."""
    if customers.entry is None or not customers.has_histories():
        return True
    spell, level = customers.spells(), customers.labels[name].codes.astype(np.intp) + 1
    ends = np.full(spell.max() + 1, np.inf)
    np.minimum.at(ends, spell, customers.duration)
    is_first, first = customers.duration == ends[spell], np.zeros(len(ends), dtype=np.intp)
    first[spell[is_first]] = level[is_first]
    time = customers.duration - np.maximum(customers.entry, 0)
    moved = time * (level != first[spell])
    for codes in (level, first[spell]):
        whole = np.bincount(codes, time)
        if ((np.bincount(codes, moved) > _MOST_MOVED * whole) & (whole >= _SMALL * time.sum())).any():
            return False
    return True

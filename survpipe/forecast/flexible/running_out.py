"""A hazard that climbs only because the data run out, which no forecast should follow.

Where a flag has nothing to do with tenure, leavers and stayers both stop at the longest one, and the time at risk
shrinks to nothing. The oldest customers would then head the action list for no reason.
"""

from dataclasses import replace

import numpy as np
from scipy.special import rel_entr

from survpipe.base.arrays import Ints
from survpipe.data.customers import Customers
from survpipe.forecast.flexible.forecaster import FlexibleForecaster
from survpipe.stats.core.distributions import chi_square_tail
from survpipe.stats.curves.hazard import Bins, poisson_rates

_USUAL = 0.98  # of the tenures; the longest may be mistyped
_CLIMB, _SURE_CLIMB = 3.0, 2.0  # of the last fifth over the middle one; an even spread of tenures gives about 4
_FEWEST_STAYERS = 10
_AS_EARLY = 0.6
_AS_MANY = 0.9
_HALFWAY = 1.7  # the fourth fifth over the second; an even spread gives 2.3
_UNEVEN = 0.03


def level_from(customers: Customers) -> float | None:
    """Half of the longest usual tenure, where an even spread has its mean hazard. None if the climb may be real."""
    duration, event = customers.duration, customers.event
    if customers.start_date is not None or customers.entry is not None or not (top := np.quantile(duration, _USUAL)):
        return None
    edges = np.r_[np.linspace(0, top, 6), np.inf]
    fifths = Bins(edges, np.minimum(edges, duration.max()), 0.0)
    left, stayed = (fifths.tally(duration, rows)[:-1] for rows in (event, ~event))
    rate, lower, _ = poisson_rates(*fifths.count(duration, event, None))
    if not (rate[4] > _CLIMB * rate[2] and lower[4] > _SURE_CLIMB * rate[2] and stayed[4] >= _FEWEST_STAYERS):
        return None
    # In a real history, the share who left changes with tenure, and there are ever fewer of the long ones.
    shares, sizes = left / np.maximum(left + stayed, 1), left + stayed
    is_spread = sizes[3:].sum() > _AS_MANY * sizes[1:3].sum() - np.sqrt(sizes[1:3].sum())
    is_flat = shares[0] > _AS_EARLY * shares[1:].mean() and _is_even(left[1:], stayed[1:])
    return float(top / 2) if is_spread and is_flat and rate[3] > _HALFWAY * rate[1] else None


def levelled(forecaster: FlexibleForecaster, tenure: float) -> FlexibleForecaster:
    """Later tenures get the hazard around this one. The columns' effects still come from all customers."""
    layout, last = forecaster.layout, max(round(tenure / forecaster.period.length), 1)
    around = slice(last - last // 5, last + last // 5 + 1)
    shapes = [design.reshape(-1, layout.bins, design.shape[1]).copy() for design in layout.designs[:-1]]
    for shape in shapes:
        shape[:, last + 1 :] = shape[:, around].mean(axis=1, keepdims=True)
    designs = (*(np.concatenate(shape) for shape in shapes), layout.designs[-1])
    return replace(forecaster, layout=replace(layout, designs=designs), level_from=tenure)


def _is_even(left: Ints, stayed: Ints) -> bool:
    """Whether the share who left is the same in each stretch. A renewal would raise it in one."""
    counts = np.array([left, stayed])
    due = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return chi_square_tail(2 * float(rel_entr(counts, due).sum()), len(left) - 1) > _UNEVEN

"""Retention at today's horizons, in both runs."""

import numpy as np
import pandas as pd

from survpipe.changes.pairing import Pairing
from survpipe.changes.verdicts import ROUNDING, with_verdicts
from survpipe.data.customers import Customers
from survpipe.stats.curves.paired import Noise, RetentionInfluence, noise_of


def retention_changes(before: Customers, after: Customers, pairing: Pairing, units: float = 1.0) -> pd.DataFrame:
    """`units` of the previous run's time make one of today's."""
    times = np.array(after.facts.horizons, dtype=float)
    old, new = (RetentionInfluence(each.duration, each.event, each.entry) for each in (before, after))

    def noise_at(time: float) -> tuple[float, float, float]:
        influence, jumps = new.at(time)
        return noise_of(pairing.difference(old.at(time * units)[0], influence), jumps)

    noise = Noise.stack([noise_at(time) for time in times])
    previous, current = old.survival(times * units), new.survival(times)
    change = current - previous
    # A curve at 0 has no error, so nothing can be said of its distance from another.
    testable = np.where((previous > 0) & (current > 0), change, np.nan)
    lower, upper = np.clip(noise.limits(testable), -1, 1)
    columns = {"previous": previous, "current": current, "change": change, "lower": lower, "upper": upper}
    table = pd.DataFrame({"time": times, **columns})
    return with_verdicts(table, noise.p_value(testable), np.abs(change) < ROUNDING, pairing.is_known)

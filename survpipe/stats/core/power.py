"""The size of an experiment that compares two proportions, by the normal approximation."""

import math

from survpipe.stats.core.distributions import Z_95

_Z_POWER = 0.8416212335729143  # 80%


def customers_per_arm(probability: float, reduction: float) -> int:
    """For 80% power to see a relative reduction in a two-sided test at 5%, as R's `power.prop.test`."""
    treated = probability * (1 - reduction)
    mean = (probability + treated) / 2
    null, true = 2 * mean * (1 - mean), probability * (1 - probability) + treated * (1 - treated)
    return math.ceil(((Z_95 * math.sqrt(null) + _Z_POWER * math.sqrt(true)) / (probability - treated)) ** 2)


def smallest_reduction(probability: float, per_arm: int) -> float:
    """The least relative reduction, in whole per cent, that arms of this size can detect; NaN if none."""
    reductions = (percent / 100 for percent in range(1, 101))
    return next((each for each in reductions if customers_per_arm(probability, each) <= per_arm), math.nan)

"""One Kaplan-Meier curve, from arrays or pandas objects."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from survpipe.base.arrays import Floats, Ints
from survpipe.base.errors import NotEstimable
from survpipe.stats.core.inputs import as_numbers, as_outcome
from survpipe.stats.curves.product_limit import Curves, Retention


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """The arrays have an item for each distinct exit time. A median that is not reached is NaN."""

    time: Floats
    n_risk: Ints
    n_event: Ints
    n_censor: Ints
    survival: Floats
    std_error: Floats
    lower: Floats
    upper: Floats
    cumulative_hazard: Floats
    median: float
    median_lower: float
    median_upper: float
    _curves: Curves = field(repr=False)

    def at(self, times: ArrayLike) -> Retention:
        """Survival, its error and limits, shaped as `times`; NaN outside follow-up, unless the curve reached zero."""
        found = self._curves.at(as_numbers("times", np.ravel(times)))
        return Retention(*(values.reshape(np.shape(times))[()] for values in vars(found).values()))

    def rmst(self, horizon: float) -> tuple[float, float]:
        """The mean time survived up to the horizon, and its error; NaN where `at` is."""
        if not 0 <= horizon < np.inf:
            raise ValueError(f"horizon must be finite and not negative, but it is {horizon}.")
        mean, std_error = self._curves.restricted_means(horizon)
        return float(mean[0]), float(std_error[0])


def kaplan_meier(duration: ArrayLike, event: ArrayLike, *, entry: ArrayLike | None = None) -> KaplanMeier:
    """The product-limit estimate (Kaplan and Meier, 1958), with Greenwood's error and 95% log-log limits."""
    outcome = as_outcome(duration, event, entry)
    if not len(outcome):
        raise NotEstimable("There are no rows.")
    curves = Curves.of(outcome.risk_set, outcome.entry)
    median, lower, upper = (float(times[0]) for times in curves.medians())
    return KaplanMeier(
        curves.time,
        curves.n_risk,
        curves.n_event,
        curves.n_censor,
        **vars(curves.steps),
        cumulative_hazard=curves.cumulative_hazard,
        median=median,
        median_lower=lower,
        median_upper=upper,
        _curves=curves,
    )

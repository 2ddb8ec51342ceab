"""The search for one clear interaction of two conditions, such as a price rise on one plan.

Once both main effects are fitted, neither condition gains anything alone, so greedy trees find such a pair late and
shrink it. Trying every pair (Lou and others 2013) lets the regression estimate it in full.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import xlogy

from survpipe.base.arrays import Floats, Ints

_MOST_CONDITIONS = 240
_MOST_CUTS = 24
_FEWEST_CHURNERS = 10  # seen or due, in each corner
_CLEAR_DEVIANCE = 28.0  # chance passes it in a few searches out of a hundred


@dataclass(frozen=True)
class Pair:
    """Two conditions, each that a feature is at most a threshold."""

    features: tuple[int, int]
    thresholds: tuple[float, float]

    @classmethod
    def clearest(cls, features: Floats, churners: Floats, expected: Floats) -> Self | None:
        """The pair whose four corners are fitted worst. `features` has a row for each feature."""
        shares = np.linspace(0, 1, int(np.clip(_MOST_CONDITIONS // len(features), 2, _MOST_CUTS)) + 2)[1:-1]
        cuts = [np.unique(np.quantile(values, shares, method="lower")) for values in features]
        conditions = [(place, cut) for place, own in enumerate(cuts) for cut in np.union1d(own, features[place].min())]
        conditions = [(place, cut) for place, cut in conditions if cut < features[place].max()]
        if not conditions:
            return None
        met = np.array([features[place] <= cut for place, cut in conditions], dtype=np.float32)
        left = churners > 0
        seen, due = _corners(met[:, left], churners[left]), np.maximum(_corners(met, expected), 1e-3)
        is_large = np.maximum(seen, due) >= _FEWEST_CHURNERS
        deviance = (2 * (xlogy(seen, seen / due) - seen + due) * is_large).sum(axis=0)
        best = np.unravel_index(deviance.argmax(), deviance.shape)
        if deviance[best] < _CLEAR_DEVIANCE:
            return None
        (first, at), (second, other) = (conditions[place] for place in best)
        return cls((first, second), (float(at), float(other)))

    def corner(self, first: Floats, second: Floats) -> Ints:
        """From 0, where both hold, to 3, where neither does."""
        return 2 * (first > self.thresholds[0]) + (second > self.thresholds[1])


def _corners(met: Floats, weights: Floats) -> Floats:
    """The sums of the weights in each corner of each pair of conditions."""
    scaled = met * np.sqrt(weights, dtype=np.float32)
    both = (scaled @ scaled.T).astype(float)
    one = np.diag(both)
    return np.maximum([both, one[:, None] - both, one - both, weights.sum() - one[:, None] - one + both], 0)

"""The likeliest distribution over ordered cells, when each observation is known only to lie in a run of them.

Turnbull's (1976) self-consistency steps alone can take millions of rounds. Each round here adds a step of the
iterative convex minorant, as in Wellner and Zhan (1997), and the search ends on the conditions for a maximum.
"""

import numpy as np
from scipy.optimize import isotonic_regression

from survpipe.base.arrays import Floats, Ints
from survpipe.base.errors import NotEstimable

_MOST_ROUNDS = 20_000
_MOST_HALVINGS = 20


def likeliest_shares(first: Ints, stop: Ints, weight: Floats, start: Floats, tolerance: float) -> Floats:
    """Each cell's share. Observations cover the cells first <= j < stop, and `start` gives every run some share.

    At the end, moving share to any cell would raise the mean log-likelihood at a rate under `tolerance`.
    """
    cells, weight, shares = len(start), weight / weight.sum(), start
    for _ in range(_MOST_ROUNDS):
        pull = weight / _covered(_running(shares), first, stop)
        slope = np.cumsum(np.bincount(first, pull, cells + 1) - np.bincount(stop, pull, cells + 1))[:-1]
        if slope.max() < 1 + tolerance:
            return shares
        shares = np.diff(_minorant_step(_running(shares * slope.clip(min=0)), first, stop, weight))
    raise NotEstimable("Turnbull's estimate did not converge.")


def _minorant_step(running: Floats, first: Ints, stop: Ints, weight: Floats) -> Floats:
    """A Newton step on the running shares with the Hessian's diagonal, kept in order and halved until it gains."""
    covered, size = _covered(running, first, stop), len(running)
    pull = weight / covered
    gradient = (np.bincount(stop, pull, size) - np.bincount(first, pull, size))[1:-1]
    curvature = (np.bincount(stop, pull / covered, size) + np.bincount(first, pull / covered, size))[1:-1]
    # A resample can lack every observation that ends at an edge, which is then free to follow its neighbours.
    curvature = np.maximum(curvature, 1e-12)
    inner = isotonic_regression(running[1:-1] + gradient / curvature, weights=curvature).x
    step = np.r_[0.0, inner.clip(0, 1), 1.0] - running
    change = _covered(step, first, stop) / covered
    for halvings in range(_MOST_HALVINGS):
        part = 0.5**halvings
        if part * change.min() > -0.999 and (weight * np.log1p(part * change)).sum() >= 0:
            return np.maximum.accumulate(running + part * step)
    return running


def _running(shares: Floats) -> Floats:
    running = np.append(0.0, np.cumsum(shares))
    return running / running[-1]


def _covered(running: Floats, first: Ints, stop: Ints) -> Floats:
    return running[stop] - running[first]

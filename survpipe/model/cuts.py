"""Where to split follow-up, so that a drifting effect is steadiest within each period."""

import numpy as np

from survpipe.base.arrays import Bools, Floats
from survpipe.data.units import tolerance_at
from survpipe.model.covariates import Categorical, positions_in
from survpipe.model.design import Term
from survpipe.model.drift import Drift
from survpipe.stats.core.round_times import round_times

_FEWEST_EVENTS, _LEAST_SHARE = 10, 0.05  # of the churn, in any period
# A cut that is in use, or a very round one, wins over an odd one that is only a little better.
_ROUND_CUT, _ODD_CUT = 0.95, 0.8


def best_cut(drift: Drift, term: Term, span: slice, unit: str) -> float | None:
    """The round time at which the residuals before and after differ most."""
    in_use = set(drift.rows.design.period_starts)
    time = drift.scaled.time
    last = float(np.quantile(time, 0.95))
    candidates = np.array(sorted({*round_times(last, unit, 80), *in_use} - {0.0}))
    if not len(candidates):
        return None
    place = np.searchsorted(candidates + tolerance_at(candidates), time, side="left")
    bounds = np.r_[0, np.searchsorted(candidates, term.cuts) + 1, len(candidates) + 1].astype(int)
    period = np.searchsorted(np.array(term.cuts), candidates, side="left")

    def before_and_after(values: Floats | Bools) -> tuple[Floats, Floats]:
        """Candidates x columns: totals on each side, within the period that the candidate would split."""
        totals = np.column_stack([np.bincount(place, column, len(candidates) + 1) for column in values.T])
        running = np.vstack([np.zeros(values.shape[1]), totals.cumsum(axis=0)])
        return running[1:-1] - running[bounds[period]], running[bounds[period + 1]] - running[1:-1]

    early, late = before_and_after(_levels_of_events(drift, term))
    n_early, n_late = early.sum(axis=1), late.sum(axis=1)
    fewest = max(_FEWEST_EVENTS, _LEAST_SHARE * len(time))
    # A level whose churn all falls on one side would get an infinite coefficient on the other.
    allowed = ((early > 0) == (late > 0)).all(axis=1) & (np.minimum(n_early, n_late) >= fewest)
    if not allowed.any():
        return None
    # Raw residuals are the score for splitting this term alone; scaled ones would mix in its correlates.
    raw = drift.raw.residuals[:, span].reshape(len(time), -1, len(term.periods)).sum(axis=2)
    shift, variance = before_and_after(raw)[0], np.add(*before_and_after(raw**2))
    balance = n_early * n_late / np.maximum(n_early + n_late, 1) ** 2
    strength = (shift**2 / np.where(variance > 0, variance, np.inf)).sum(axis=1) / np.where(allowed, balance, np.inf)
    is_round = np.isin(candidates, round_times(last, unit, 13))
    preference = np.select([np.isin(candidates, list(in_use)), is_round], [1.0, _ROUND_CUT], _ODD_CUT)
    return float(candidates[np.argmax(np.where(allowed, strength * preference, -1))])


def _levels_of_events(drift: Drift, term: Term) -> Bools:
    """Events x levels, the reference included; a single column for a number."""
    covariate, source = term.covariates[0], drift.rows.source[drift.scaled.rows]
    if not isinstance(covariate, Categorical):
        return np.ones((len(source), 1), dtype=bool)
    level = positions_in(covariate.levels, drift.rows.customers.labels[covariate.name][source])
    return level[:, None] == np.arange(len(covariate.levels))

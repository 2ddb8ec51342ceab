"""What the trials say: which forecaster to use, and how far to widen its limits."""

from collections.abc import Collection, Sequence

import numpy as np

from survpipe.forecast.trials import Trial
from survpipe.stats.core.distributions import SIGNIFICANCE, chi_square_tail

_CLEAR_Z = 3.0
_FEWEST_TO_SPARE_ONE = 3  # backtests


def chosen_method(trials: Sequence[Trial], rivals: Collection[str]) -> str:
    """The flexible forecaster, unless a rival's Brier score is clearly better, and better in most trials.

    Where trials cannot tell, its shrinkage has made it as simple as the data allow. It also guards against what few
    trials show: a coming season or renewal, a blank cell, one huge account.
    """
    own, scores = [trial.losses for trial in trials if trial.method == "flexible"], {"flexible": _CLEAR_Z}
    for rival in rivals:
        theirs = [trial.losses for trial in trials if trial.method == rival]
        if own and len(theirs) == len(own):
            gains = [ours - other for ours, other in zip(own, theirs, strict=True)]
            if np.mean([gain.sum() > 0 for gain in gains]) > 2 / 3:
                every = np.concatenate(gains)
                scores[rival] = every.sum() / np.sqrt(every @ every)
    return max(scores, key=lambda method: scores[method])


def widening(trials: Sequence[Trial]) -> float:
    """The further error of the log level that makes one method's misses as large as its limits said. Mostly 0."""
    dated = [trial for trial in trials if trial.origin and trial.predicted > 0]
    if not dated:
        return 0.0
    miss = np.array([np.log((trial.actual + 0.5) / (trial.predicted + 0.5)) for trial in dated])
    variance = np.array([(trial.variance + 0.25) / (trial.predicted + 0.5) ** 2 for trial in dated])
    if len(dated) >= _FEWEST_TO_SPARE_ONE:
        # One bad month spoils one backtest, and the calendar has since allowed for it. Only a second miss is a habit.
        second, worst = np.argsort(miss**2 / variance)[-2:]
        miss[worst] = miss[second] * np.sqrt(variance[worst] / variance[second])
    if chi_square_tail(float(np.sum(miss**2 / variance)), len(dated)) >= SIGNIFICANCE:
        return 0.0
    extra = np.linspace(0, 1, 201)
    return float(extra[np.argmin(np.abs(np.mean(miss**2 / (variance + extra[:, None] ** 2), axis=1) - 1))])

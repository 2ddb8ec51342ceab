"""A model whose hazards are proportional: periods where they suffice, and strata where they do not."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from survpipe.base.arrays import Bools, Floats
from survpipe.config.model import Model
from survpipe.data.customers import Customers
from survpipe.model.covariates import Categorical, positions_in
from survpipe.model.design import Term
from survpipe.model.drift import Drift
from survpipe.model.rows import ModelRows
from survpipe.stats.core.distributions import SIGNIFICANCE
from survpipe.stats.core.round_times import round_times

_ROUNDS = 6
_MOST_NEW_CUTS = 4  # for one term
_MOST_PERIODS = 8  # in all; each one multiplies the rows
_MOST_LEVELS_BY_PERIOD = 10
_FEWEST_EVENTS, _LEAST_SHARE = 10, 0.05  # of the churn, in any period
# A cut that is in use, or a very round one, wins over an odd one that is only a little better.
_ROUND_CUT, _ODD_CUT = 0.95, 0.8


@dataclass(frozen=True)
class Remedy:
    """New cuts and strata by covariate, and each remaining term's p-value after a refit with them."""

    cuts: dict[str, list[float]]
    strata: list[str]
    p_values: dict[str, float]


def changes_for(settings: Model, cuts: dict[str, list[float]], strata: list[str]) -> dict[str, Any]:
    """The keys of `model` with these cuts, and with these covariates turned into strata."""
    return {
        "covariates": [name for name in settings.covariates if name not in strata],
        "strata": [*settings.strata, *strata],
        "time_varying": {name: times for name, times in (settings.time_varying | cuts).items() if name not in strata},
        "reference": {name: level for name, level in settings.reference.items() if name not in strata},
        "interactions": [pair for pair in settings.interactions if not set(pair) & set(strata)],
        "trusted": [name for name in settings.trusted if name not in strata],
    }


def find_remedy(drift: Drift, sample: Customers, unit: str) -> Remedy | None:
    """Mends every drifting covariate a little, refits on the sample, and repeats until none is left to mend."""
    original = drift.rows.settings
    cuts: dict[str, list[float]] = {}
    strata: list[str] = []
    for _ in range(_ROUNDS):
        in_use, is_changed = set(drift.rows.design.period_starts), False
        for term, span in drift.rows.design.spans():
            if len(term.covariates) > 1 or not drift.test.terms[term.name].p_value < SIGNIFICANCE:
                continue
            has_room = len(term.cuts) < len(original.time_varying.get(term.name, [])) + _MOST_NEW_CUTS
            if has_room and (cut := _best_cut(drift, term, span, in_use, unit)) is not None:
                cuts[term.name] = sorted([*term.cuts, cut])
                in_use.add(cut)
            elif isinstance(term.covariates[0], Categorical) and len(strata) + 1 < len(original.covariates):
                cuts.pop(term.name, None)
                strata.append(term.name)
            else:
                continue
            is_changed = True
        if not is_changed:
            break
        rows = ModelRows.of(sample, original.model_copy(update=changes_for(original, cuts, strata)))
        drift = Drift(rows, rows.fit())
    if not (cuts or strata):
        return None
    return Remedy(cuts, strata, {name: test.p_value for name, test in drift.test.terms.items()})


def _best_cut(drift: Drift, term: Term, span: slice, in_use: set[float], unit: str) -> float | None:
    """The round time at which the residuals before and after differ most."""
    if len(term.levels) > _MOST_LEVELS_BY_PERIOD:
        return None
    time = drift.scaled.time
    last = float(np.quantile(time, 0.95))
    fresh = round_times(last, unit, 80) if len(in_use) < _MOST_PERIODS else np.zeros(0)
    candidates = np.array(sorted({*fresh, *in_use} - {0.0}))
    if not len(candidates):
        return None
    place = np.searchsorted(candidates, time * (1 - 1e-9), side="left")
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

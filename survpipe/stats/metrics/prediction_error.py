"""How well predicted chances of churn by one horizon match what happened, allowing for censoring.

Graf et al. (1999) for the Brier score, and Uno et al. (2007) for the cumulative/dynamic AUC.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.units import tolerance_among
from survpipe.stats.core.risk_set import RiskSet
from survpipe.stats.curves.product_limit import product_limit


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Who had churned by the horizon, weighted by the inverse chance that this was seen. Unknown outcomes weigh 0."""

    churned: Bools
    weight: Floats

    @classmethod
    def at(cls, horizon: float, duration: Floats, event: Bools) -> Self:
        """Churn precedes censoring at a tied time (Gerds and Schumacher, 2006), as it does in the risk set.

        So a customer last seen at the horizon is known to have stayed, and the weighted share that churned is
        exactly Kaplan-Meier's.
        """
        risk, tolerance = RiskSet.build(duration, event), tolerance_among(duration)
        censoring = (risk.n_exit - risk.n_event) / np.maximum(risk.n_risk - risk.n_event, 1)
        seen_before = np.append(1.0, product_limit(censoring, risk.strata))
        churned = event & (duration <= horizon + tolerance)
        is_known = churned | (duration >= horizon - tolerance)
        seen = seen_before[np.minimum(risk.slot, np.searchsorted(risk.time, horizon - tolerance))]
        return cls(churned, is_known / seen)

    def brier(self, risk: Floats) -> float:
        return float(np.mean(self.weight * (self.churned - risk) ** 2))

    def auc(self, risk: Floats, fold: Ints) -> float:
        """The chance that a churner had a higher risk than a stayer of the same fold; NaN without such a pair."""
        ranked = RiskSet.build(risk, self.churned, strata=fold)
        churners = ranked.event_sum(self.weight)
        stayers = np.bincount(ranked.slot, self.weight * ~self.churned).astype(float)
        below = ranked.strata.cumsum(stayers) - stayers / 2
        starts = ranked.strata.starts
        pairs = np.sum(np.add.reduceat(churners, starts) * np.add.reduceat(stayers, starts))
        return float(np.sum(churners * below) / pairs) if pairs else np.nan


def risk_bins(risk: Floats, fold: Ints, bins: int, seed: int) -> Ints:
    """Equal bins from the lowest risk (0) to the highest, ranked within each fold; ties fall at random.

    Ranking across folds would put last those whose own fold held the most churn, since their model saw the least.
    """
    rng = np.random.default_rng(seed)
    order = np.lexsort((rng.random(len(risk)), risk, fold))
    sizes = np.bincount(fold)
    rank = np.arange(len(risk)) - (np.cumsum(sizes) - sizes)[fold[order]]
    quantile = (rank + rng.random(len(risk))) / sizes[fold[order]]
    place = np.empty(len(risk), dtype=np.intp)
    place[order[np.argsort(quantile)]] = np.arange(len(risk)) * bins // len(risk)
    return place

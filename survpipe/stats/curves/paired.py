"""The difference between two estimates that share customers, from each customer's influence on both.

The variance is the infinitesimal jackknife's (Efron, 1982): the sum over customers of the squared difference in
influence. Between two snapshots it rests on the few who churned in the meantime, so it is too small just when fewer
churned than expected. The test therefore uses the variance that the hypothesis implies wherever that is larger, as
the score test of a Poisson count does, and never less than one churner would give.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.stats.core.distributions import Z_95, normal_p_value
from survpipe.stats.core.risk_set import RiskSet
from survpipe.stats.curves.product_limit import Curves


@dataclass(frozen=True, eq=False)
class Noise:
    """For each estimate: the variance of its change, and how far one more observation typically moves it."""

    variance: Floats
    jump: Floats  # signed, so 0 where jumps up and down balance
    squared_jump: Floats

    @classmethod
    def stack(cls, estimates: list[tuple[float, float, float]]) -> Self:
        return cls(*np.array(estimates, dtype=float).reshape(-1, 3).T)

    def p_value(self, change: Floats) -> Floats:
        variance = np.maximum(self.variance + np.maximum(-self.jump * change, 0), self.squared_jump)
        return normal_p_value(change / np.sqrt(np.where(variance > 0, variance, np.nan)))

    def limits(self, change: Floats) -> tuple[Floats, Floats]:
        """The true changes that the test would not reject at 5%."""

        def reach(jump: Floats) -> Floats:
            half = Z_95**2 * np.maximum(jump, 0) / 2
            return np.maximum(half + np.sqrt(half**2 + Z_95**2 * self.variance), Z_95 * np.sqrt(self.squared_jump))

        return change - reach(-self.jump), change + reach(self.jump)


def noise_of(difference: Floats, jumps: Floats) -> tuple[float, float, float]:
    """One estimate's `Noise`. Each jump is weighted by its part in the variance."""
    squares = jumps * jumps
    total = squares.sum() or 1.0
    return np.square(difference).sum(), (squares * jumps).sum() / total, np.square(squares).sum() / total


class RetentionInfluence:
    """A Kaplan-Meier curve, and its derivative by each row's weight."""

    def __init__(self, duration: Floats, event: Bools, entry: Floats | None) -> None:
        self._risk = risk = RiskSet.build(duration, event, entry)
        self._curves = Curves.of(risk, entry)
        staying = (risk.n_risk - risk.n_event).astype(float)
        self._per_stayer = np.divide(1, staying, out=np.zeros(len(staying)), where=staying > 0)

    def survival(self, times: Floats) -> Floats:
        return self._curves.at(times).survival[0]

    def at(self, time: float) -> tuple[Floats, Floats]:
        """Each row's influence on retention, and the part of it that is its own churn. NaN outside follow-up."""
        risk = self._risk
        step = self._per_stayer * (risk.time <= time + self._curves.tolerance)
        survival = self.survival(np.array([time]))[0]
        jumps = -survival * step[risk.slot] * risk.event
        return jumps + survival * risk.spans.per_row(step * risk.n_event / risk.n_risk), jumps


def shares_with_noise(before: Ints, after: Ints, levels: int) -> tuple[Floats, Floats, Noise]:
    """Each level's share at both times, from each customer's level codes; -1 where a customer has none."""

    def counts(codes: Ints) -> Floats:
        return np.bincount(codes + 1, minlength=levels + 1)[1:].astype(float)

    old, new = counts(before), counts(after)
    n_old, n_new = old.sum() or np.nan, new.sum() or np.nan
    old, new = old / n_old, new / n_new
    in_both = (before >= 0) & (after >= 0)
    before, after = before[in_both], after[in_both]
    products = counts(after[before == after]) - old * counts(after) - new * counts(before) + old * new * len(after)
    variance = old * (1 - old) / n_old + new * (1 - new) / n_new - 2 * products / (n_old * n_new)
    return old, new, Noise(np.maximum(variance, 0), (1 - 2 * new) / n_new, np.full(levels, n_new**-2))

"""The mean time that the Cox model expects new customers to stay, and its error by the delta method."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.units import tolerance_at
from survpipe.model.fitted import FittedModel, Scores
from survpipe.stats.core.spans import totals_by
from survpipe.stats.cox.baseline import baseline_error
from survpipe.stats.cox.fit import CoxModel
from survpipe.stats.cox.risk import risk_of

_MOST_EXACT_TIMES = 100
_EVEN_TIMES = 61


@dataclass(frozen=True, eq=False)
class Stay:
    """The mean time, and its derivatives by each step of the baseline and by each customer's score in each period."""

    mean: float
    by_step: Floats  # strata x times
    by_score: Floats  # periods x customers


@dataclass(frozen=True, eq=False)
class TimeKept:
    """The baseline up to a horizon, as steps at a few times. Arrays go by stratum and time."""

    weight: Floats  # by time: how long the survival just after it counts
    period: Ints  # by time
    step: Floats
    step_variance: Floats
    step_means: Floats  # each step times the mean columns of those at risk, by which the coefficients move it

    @classmethod
    def of(cls, model: FittedModel, fit: CoxModel, horizon: float) -> Self:
        """`fit` holds the model's coefficients beside its rows."""
        cuts, strata = np.array(model.design.period_starts[1:]), np.arange(len(model.design.strata))
        times = np.unique(np.r_[0.0, model.baseline_time[model.baseline_time < horizon], horizon])
        weight = np.diff(times, append=horizon)
        if len(times) > _MOST_EXACT_TIMES:
            times = np.union1d(np.linspace(0, horizon, _EVEN_TIMES), cuts[cuts < horizon])
            weight = (np.diff(times, prepend=0) + np.diff(times, append=horizon)) / 2
        rows = model.baseline_row(strata[:, None], times)
        parts = baseline_error(fit, rows=rows.ravel())

        def steps(running: Floats) -> Floats:
            return np.diff(running.reshape(*rows.shape, -1) * (rows >= 0)[..., None], axis=1, prepend=0)

        period = np.searchsorted(cuts + tolerance_at(cuts), times)
        hazard, variance = steps(parts.cumulative_hazard)[..., 0], steps(parts.variance)[..., 0]
        return cls(weight, period, hazard, variance, steps(parts.weighted_means))

    def stay(self, scores: Scores, counted: Bools) -> Stay:
        """Averaged over the counted customers."""
        stratum = scores.stratum[counted]
        risk = risk_of(scores.linear_predictor[counted])[:, self.period]
        hazard = risk * self.step[stratum]
        time = np.exp(-np.cumsum(hazard, axis=1)) * (self.weight / len(stratum))
        at_stake = np.cumsum(time[:, ::-1], axis=1)[:, ::-1]
        cell = stratum[:, None] * len(self.period) + np.arange(len(self.period))
        by_step = totals_by(cell.ravel(), -(risk * at_stake).ravel(), self.step.size).reshape(self.step.shape)
        by_score = np.zeros((scores.linear_predictor.shape[1], len(counted)))
        by_score[:, counted] = (self.period == np.arange(len(by_score))[:, None]) @ -(hazard * at_stake).T
        return Stay(float(time.sum()), by_step, by_score)

    def error(self, by_step: Floats, by_coef: Floats, covariance: Floats) -> float:
        """Tsiatis's (1981): given the coefficients, the steps' errors are independent."""
        slope = by_coef - np.tensordot(by_step, self.step_means)
        return float(np.sqrt((by_step**2 * self.step_variance).sum() + max(slope @ covariance @ slope, 0)))

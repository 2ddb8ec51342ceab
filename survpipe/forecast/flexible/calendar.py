"""Today's level of churn, the season, and how far the coming months may stray.

Each past period's log level is a level that may drift, trend or step, plus a season, plus a shock of its own. A few
dozen periods cannot tell the sizes of these apart, so the forecast averages over a grid of sizes by their likelihood.
Its covariance then holds that doubt too, which a filter at the likeliest sizes would leave out.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from survpipe.base.arrays import Floats, Ints
from survpipe.data.units import days_in
from survpipe.forecast.flexible.pieces import Period
from survpipe.forecast.flexible.regression import Family

LEADS = 48  # then the last year repeats

# Standard deviations on the log scale, with their prior weights. Drift and trend are by month.
_SHOCK = {0.0: 4, 0.05: 2, 0.1: 2, 0.16: 1.5, 0.24: 1, 0.4: 0.5}
_DRIFT = {(0.0, 0.0): 5, (0.02, 0.0): 1.5, (0.05, 0.0): 1.5, (0.12, 0.0): 0.7, (0.0, 0.015): 0.7, (0.03, 0.04): 0.5}
_SEASON = {0.0: 6, 0.12: 1.5, 0.3: 1.5}
_TREND_MEMORY = 0.85
_BREAK_SD = 0.45
_ODD_OVER_STEP = 1.8  # in size: one month may well be three times as bad
_BREAK_ODDS = 0.006  # of a step, or of one odd period, in any one period
_MOST_BREAKS = 3


@dataclass(frozen=True, eq=False)
class Calendar:
    """By period ahead of `as_of`: the log of the expected level, and the covariance of the log level."""

    as_of: str
    level: Floats
    covariance: Floats

    @classmethod
    def learn(cls, as_of: str, period: Period, level: Floats, churners: Floats) -> Self:
        """From each past period's log level and the expected churners behind it, the latest first."""
        time = np.r_[-1 - np.arange(len(level)), np.arange(LEADS)]
        past = np.flatnonzero(churners > 0.05)
        used = np.r_[past, len(level) + np.arange(LEADS)]
        kernels, shock, log_prior = _kernels(time[used], _months_of_year(as_of, period, time[used]), period)
        breaks, log_odds = _breaks(time[used], churners[past])
        seen, noise = level[past], np.diag(1 / churners[past])
        for attempt in range(_MOST_BREAKS):
            mixture = _Mixture.of(kernels, log_prior, breaks, log_odds, seen, noise)
            by_break = mixture.weight.sum(axis=0)
            if by_break[0] > 0.02 or by_break.max() < 0.6 or attempt == _MOST_BREAKS - 1:
                break
            # This break is beyond doubt, so there is room to look for another.
            kernels = kernels + _BREAK_SD**2 * np.outer(breaks[:, by_break.argmax()], breaks[:, by_break.argmax()])
        mean, covariance = mixture.ahead(kernels, breaks, seen)
        return cls(as_of, mean + mixture.weight.sum(axis=1) @ shock**2 / 2, covariance)


def lead_row(lead: int) -> int:
    return lead if lead < LEADS else LEADS - 12 + (lead - LEADS) % 12


def calendar_families(periods: int) -> list[Family]:
    """Enough freedom to keep the calendar out of the other effects. `Calendar.learn` then takes it apart."""
    ago = np.arange(periods)
    return [Family(np.linalg.cholesky(0.3 * np.minimum.outer(ago, ago) + np.eye(periods)), 0.4)]


@dataclass(frozen=True, eq=False)
class _Mixture:
    """Arrays by kernel and break. A break adds one coefficient, so it needs no inverse of its own."""

    weight: Floats
    inverse: Floats
    size: Floats
    size_variance: Floats

    @classmethod
    def of(
        cls, kernels: Floats, log_prior: Floats, breaks: Floats, log_odds: Floats, seen: Floats, noise: Floats
    ) -> Self:
        past = len(seen)
        covariance = kernels[:, :past, :past] + noise
        inverse, shapes = np.linalg.inv(covariance), breaks[:past]
        plain = log_prior - (inverse @ seen @ seen + np.linalg.slogdet(covariance)[1]) / 2
        pull = inverse @ seen @ shapes
        variance = 1 / (((inverse @ shapes) * shapes).sum(axis=1) + _BREAK_SD**-2)
        log_weight = plain[:, None] + log_odds + (pull**2 * variance + np.log(variance / _BREAK_SD**2)) / 2
        weight = np.exp(log_weight - log_weight.max())
        return cls(weight / weight.sum(), inverse, pull * variance, variance)

    def ahead(self, kernels: Floats, breaks: Floats, seen: Floats) -> tuple[Floats, Floats]:
        past, mean, square = len(seen), np.zeros(LEADS), np.zeros((LEADS, LEADS))
        likely = np.flatnonzero(self.weight.sum(axis=1) > 1e-4)
        for place, weight in zip(likely, self.weight[likely] / self.weight[likely].sum(), strict=True):
            across = kernels[place, past:, :past]
            gain = across @ self.inverse[place]
            unseen = breaks[past:] - gain @ breaks[:past]
            means = (gain @ seen)[:, None] + unseen * self.size[place]
            mean += means @ weight
            square += weight.sum() * (kernels[place, past:, past:] - gain @ across.T)
            square += (means * weight) @ means.T + (unseen * weight * self.size_variance[place]) @ unseen.T
        return mean, square - np.outer(mean, mean)


def _months_of_year(as_of: str, period: Period, time: Ints) -> Ints:
    start, end = period.days_from(as_of, time), period.days_from(as_of, time + 1)
    if period.name == "month":
        return end.astype("datetime64[M]").astype(np.intp) % 12
    return (start + (end - start + 1) // 2).astype("datetime64[M]").astype(np.intp) % 12


def _kernels(time: Ints, month: Ints, period: Period) -> tuple[Floats, Floats, Floats]:
    """The covariance of all periods for each point of the grid, with its shock and its log prior."""
    months = days_in(period.name) / days_in("month")
    every = np.arange(time.min(), time.max() + 1)
    # Counted from today, so that the level of today has the same wide prior under each.
    between = 1.0 * (every >= 0) * (every <= time[:, None]) - 1.0 * (every < 0) * (every > time[:, None])
    slopes = _TREND_MEMORY ** (months * np.abs(every - every[:, None]))
    apart = month - month[:, None]
    season = 0.6 * (apart == 0) + 0.4 * np.exp(-4 * np.sin(np.pi * apart / 12) ** 2)
    parts = np.array(
        [np.eye(len(time)), months * between @ between.T, months**2 * between @ slopes @ between.T, season]
    )
    grid = list(product(_SHOCK, _DRIFT, _SEASON))
    sizes = np.array([(shock, *drift, season) for shock, drift, season in grid])
    prior = [_SHOCK[shock] * _DRIFT[drift] * _SEASON[season] for shock, drift, season in grid]
    return 4.0 + np.tensordot(sizes**2, parts, 1), sizes[:, 0], np.log(prior)


def _breaks(time: Ints, churners: Floats) -> tuple[Floats, Floats]:
    """A column for no break, for a step in each past period and for each as an odd one out; and their log odds."""
    past = len(churners)
    steps, odd = time[:, None] >= time[:past], time[:, None] == time[:past]
    odds = np.r_[1.0, np.full(2 * past, _BREAK_ODDS)]
    # One bad month is seldom a new level. The grace of payments may leave only a sliver of the latest.
    slivers = int(np.argmax(churners > np.median(churners[:6]) / 3)) if past else 0
    odds[1 : 2 + slivers] /= 15
    return np.column_stack([np.zeros(len(time)), steps, _ODD_OVER_STEP * odd]), np.log(odds)

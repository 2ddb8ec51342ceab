"""Product-limit curves for any number of groups at once, held end to end in flat arrays.

Kaplan and Meier (1958), with Greenwood's error, log-log limits and the Nelson-Aalen cumulative hazard.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.units import TIME_TOLERANCE, tolerance_among
from survpipe.stats.core.distributions import Z_95
from survpipe.stats.core.risk_set import RiskSet
from survpipe.stats.core.stretches import Stretches


@dataclass(frozen=True, eq=False)
class Retention:
    """Survival at chosen times, with 95% limits; NaN where the data say nothing."""

    survival: Floats
    std_error: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, survival: Floats, log_variance: Floats) -> Self:
        """From the variance of log survival. A curve at 1 has the limits 1, and a curve at 0 has none, as in R."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            error = np.where(survival > 0, np.sqrt(log_variance), np.nan)
            stretch = np.exp(Z_95 * error / -np.log(survival))
            return cls(survival, survival * error, survival**stretch, survival ** (1 / stretch))


@dataclass(frozen=True, eq=False)
class Curves:
    """One item for each distinct (group, exit time). Lookups give a row for each of `groups`."""

    group: Ints
    time: Floats
    n_risk: Ints
    n_event: Ints
    n_censor: Ints
    stretches: Stretches
    first_entry: Floats  # by group; 0 if anyone was observed from the start

    @classmethod
    def fit(
        cls,
        duration: Floats,
        event: Bools,
        entry: Floats | None = None,
        group: Ints | None = None,
        continues: Bools | None = None,
    ) -> Self:
        """`continues` marks the rows whose customer stays on in a later row, and so is not censored."""
        return cls.of(RiskSet.build(duration, event, entry, group), entry, continues)

    @classmethod
    def of(cls, risk: RiskSet, entry: Floats | None = None, continues: Bools | None = None) -> Self:
        censored = risk.n_exit - risk.n_event
        if continues is not None:
            censored = censored - np.bincount(risk.slot[continues], minlength=len(risk.time))
        first_entry = np.full(len(risk.strata.starts), 0.0 if entry is None else np.inf)
        if entry is not None:
            np.minimum.at(first_entry, risk.strata.index[risk.slot], np.maximum(entry, 0))
        return cls(risk.stratum, risk.time, risk.n_risk, risk.n_event, censored, risk.strata, first_entry)

    @property
    def groups(self) -> Ints:
        """The groups that have rows, ascending."""
        return self.group[self.stretches.starts]

    @property
    def follow_up(self) -> Floats:
        return self.time[self._ends]

    @property
    def events(self) -> Ints:
        return np.add.reduceat(self.n_event, self.stretches.starts)

    @cached_property
    def survival(self) -> Floats:
        return product_limit(self.n_event / self.n_risk, self.stretches)

    @cached_property
    def steps(self) -> Retention:
        """The curves and their limits at every item."""
        return Retention.of(self.survival, self.stretches.cumsum(self._greenwood_terms))

    @property
    def cumulative_hazard(self) -> Floats:
        return self.stretches.cumsum(self.n_event / self.n_risk)

    @cached_property
    def tolerance(self) -> float:
        return tolerance_among(self.time)

    def at(self, times: Floats) -> Retention:
        """By group and time."""
        items, known = self.items_at(times), self.is_known(times)

        def lookup(values: Floats, at_start: float) -> Floats:
            return np.where(known, np.where(items < 0, at_start, values[items]), np.nan)

        steps = self.steps
        return Retention(
            lookup(steps.survival, 1), lookup(steps.std_error, 0), lookup(steps.lower, 1), lookup(steps.upper, 1)
        )

    def items_at(self, times: Floats) -> Ints:
        """By group and time, the last item at or before that time; -1 before the group's first."""
        passed = len(times) + 1
        order = np.argsort(times)
        cell = self.stretches.index * passed + np.searchsorted(times[order] + self.tolerance, self.time)
        counts = np.bincount(cell, minlength=len(self.groups) * passed).reshape(-1, passed).cumsum(axis=1)
        counts = counts[:, np.argsort(order)]
        return np.where(counts > 0, self.stretches.starts[:, None] + counts - 1, -1)

    def is_known(self, times: Floats) -> Bools:
        """By group and time: after someone was first observed, and inside follow-up unless the curve reached zero."""
        first, last = self.first_entry[:, None], np.where(self.survival[self._ends] > 0, self.follow_up, np.inf)
        return ((first == 0) | (times > first + self.tolerance)) & (times <= last[:, None] + self.tolerance)

    def medians(self) -> tuple[Floats, Floats, Floats]:
        """By group: the median and its limits (Brookmeyer and Crowley, 1982); NaN when not reached."""
        steps = self.steps
        median, lower, upper = (
            half_life(self.time, curve, self.stretches) for curve in (steps.survival, steps.lower, steps.upper)
        )
        return median, lower, upper

    def restricted_means(self, horizon: float) -> tuple[Floats, Floats]:
        """By group: the area under the curve up to the horizon, and its error (Klein and Moeschberger, 4.5)."""
        starts, time = self.stretches.starts, np.minimum(self.time, horizon)
        following = np.roll(time, -1)
        following[self._ends] = horizon
        area_after = self.stretches.cumsum(self.survival * (following - time), reverse=True)
        variance = np.add.reduceat(area_after**2 * self._greenwood_terms, starts)
        known = self.is_known(np.array([horizon]))[:, 0]
        return np.where(known, time[starts] + area_after[starts], np.nan), np.where(known, np.sqrt(variance), np.nan)

    @property
    def _ends(self) -> Ints:
        return self.stretches.starts + self.stretches.lengths - 1

    @property
    def _greenwood_terms(self) -> Floats:
        staying = (self.n_risk - self.n_event).astype(float)
        return np.divide(self.n_event, self.n_risk * staying, out=np.zeros(len(staying)), where=staying > 0)


def product_limit(hazard: Floats, stretches: Stretches) -> Floats:
    with np.errstate(divide="ignore"):
        return np.exp(stretches.cumsum(np.log1p(-hazard)))


def half_life(time: Floats, curve: Floats, stretches: Stretches) -> Floats:
    """By stretch, the first time at or below one half; the midpoint if the curve rests there and later drops."""

    def first_time(chosen: Bools) -> Floats:
        return np.fmin.reduceat(np.where(chosen, time, np.nan), stretches.starts)

    reached, passed = first_time(curve < 0.5 + TIME_TOLERANCE), first_time(curve <= 0.5 - TIME_TOLERANCE)
    return np.where(np.isnan(passed), reached, (reached + passed) / 2)


def numbers_at_risk(times: Floats, duration: Floats, entry: Floats | None, group: Ints, groups: int) -> Ints:
    """By group code and ascending time, the rows with entry < t <= duration. Time 0 also counts those entering then."""
    tolerance, cells = tolerance_among(duration), len(times) + 1

    def reaching(values: Floats) -> Ints:
        cell = group.astype(np.intp) * cells + np.searchsorted(times - tolerance, values, side="right")
        return np.bincount(cell, minlength=groups * cells).reshape(groups, cells)[:, :0:-1].cumsum(axis=1)[:, ::-1]

    return reaching(duration) - (0 if entry is None else reaching(np.where(entry > 0, entry, -np.inf)))

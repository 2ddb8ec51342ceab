"""Cumulative incidence under competing risks (Aalen and Johansen, 1978)."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from survpipe.base.arrays import Floats, Ints
from survpipe.base.errors import NotEstimable
from survpipe.stats.core.inputs import as_labels, as_numbers, as_outcome
from survpipe.stats.core.risk_set import RiskSet, distinct
from survpipe.stats.curves.product_limit import Curves, Retention


@dataclass(frozen=True, eq=False)
class Incidence:
    """The share lost to each cause by chosen times, with 95% limits; NaN where the data say nothing."""

    incidence: Floats
    std_error: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, incidence: Floats, variance: Floats) -> Self:
        """The limits are log-log limits of 1 - incidence, so with one cause they mirror Kaplan-Meier's."""
        spared = 1 - incidence
        limits = Retention.of(spared, variance / np.where(spared > 0, spared, 1) ** 2)
        return cls(incidence, np.sqrt(variance), 1 - limits.upper, 1 - limits.lower)


@dataclass(frozen=True, eq=False)
class IncidenceCurves:
    """For any number of groups, which are the strata of `risk`. Lookups go by group, cause and time."""

    risk: RiskSet
    curves: Curves
    cause: Ints  # by row; -1 unless it has the event
    causes: int

    @classmethod
    def fit(cls, duration: Floats, cause: Ints, causes: int, entry: Floats | None, group: Ints | None = None) -> Self:
        risk = RiskSet.build(duration, cause >= 0, entry, group)
        return cls(risk, Curves.of(risk, entry), cause, causes)

    @cached_property
    def steps(self) -> Floats:
        """By cause and slot."""
        return np.array([self.risk.strata.cumsum(self._before * hazard) for hazard in self._hazards]).clip(max=1)

    def at(self, times: Floats) -> Floats:
        items = self.curves.items_at(times)
        found = np.where(items < 0, 0.0, self.steps[:, items])
        return np.where(self.curves.is_known(times), found, np.nan).swapaxes(0, 1)

    def with_errors(self, times: Floats, customer: Ints) -> Incidence:
        """The infinitesimal jackknife, as in R's `survfit`: each customer's influence, squared and summed."""
        risk, incidence = self.risk, self.at(times)
        groups, staying = len(incidence), risk.n_risk - risk.n_event
        units, unit = distinct(customer.astype(np.int64) * groups + risk.strata.index[risk.slot])
        per_stayer = np.divide(1, staying, out=np.zeros(len(staying)), where=staying > 0)
        variance = np.empty(incidence.shape)
        for cause, place in np.ndindex(incidence.shape[1:]):
            counts = risk.time <= times[place] + self.curves.tolerance
            # A churn of this cause adds to the incidence at once. Any churn takes from what is still to come.
            adds = counts * self._before / risk.n_risk
            to_come = np.nan_to_num(incidence[:, cause, place])[risk.strata.index] - self.steps[cause]
            takes = counts * to_come * per_stayer
            own = (self.cause == cause) * adds[risk.slot] - risk.event * takes[risk.slot]
            expected = risk.spans.per_row(adds * self._hazards[cause] - takes * risk.n_event / risk.n_risk)
            variance[:, cause, place] = np.bincount(units % groups, np.bincount(unit, own - expected) ** 2, groups)
        return Incidence.of(incidence, np.where(np.isnan(incidence), np.nan, variance))

    @cached_property
    def _hazards(self) -> Floats:
        events = [self.risk.event_sum(self.cause == cause) for cause in range(self.causes)]
        return np.array(events) / self.risk.n_risk

    @cached_property
    def _before(self) -> Floats:
        """Survival just before each slot."""
        before = np.roll(self.curves.survival, 1)
        before[self.risk.strata.starts] = 1
        return before


@dataclass(frozen=True, eq=False)
class AalenJohansen:
    """`incidence` has a row for each of `causes` and a column for each distinct exit time."""

    causes: np.ndarray
    time: Floats
    survival: Floats
    incidence: Floats
    _curves: IncidenceCurves = field(repr=False)
    _cluster: Ints = field(repr=False)

    def at(self, times: ArrayLike) -> Incidence:
        """A row for each cause, shaped as `times`; NaN outside follow-up, unless nobody is left."""
        found = self._curves.with_errors(as_numbers("times", np.ravel(times)), self._cluster)
        return Incidence(*(values.reshape(len(self.causes), *np.shape(times)) for values in vars(found).values()))


def aalen_johansen(
    duration: ArrayLike,
    event: ArrayLike,
    cause: ArrayLike,
    *,
    entry: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
) -> AalenJohansen:
    """The share lost to each cause over time. `cause` is read only where `event` is true.

    With start-stop rows, pass the customer as `cluster`.
    """
    outcome = as_outcome(duration, event, entry, beside=[cause, cluster])
    if not outcome.event.any():
        raise NotEstimable("There are no events, so there is nothing to estimate.")
    causes, codes = as_labels("cause", cause, len(outcome), where=outcome.event)
    units = np.arange(len(outcome)) if cluster is None else as_labels("cluster", cluster, len(outcome))[1]
    curves = IncidenceCurves.fit(outcome.duration, codes, len(causes), outcome.entry)
    return AalenJohansen(causes, curves.risk.time, curves.curves.survival, curves.steps, curves, units)

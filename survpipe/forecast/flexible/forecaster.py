"""The fitted hazards, applied to active customers. `templates/calculator-model.js` mirrors `ahead` and `chances`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from survpipe.base.arrays import Floats, Ints
from survpipe.data.customers import Customers
from survpipe.data.side_tables import SideTable
from survpipe.data.units import days_in, tolerance_at
from survpipe.forecast.flexible.ahead import Ahead
from survpipe.forecast.flexible.calculator import calculator_content
from survpipe.forecast.flexible.calendar import LEADS, Calendar, lead_row
from survpipe.forecast.flexible.inputs import columns_of
from survpipe.forecast.flexible.known_ends import KnownEnds, ends_in
from survpipe.forecast.flexible.layout import Layout, term_bins
from survpipe.forecast.flexible.phases import Phases
from survpipe.forecast.flexible.pieces import Period, snapped
from survpipe.forecast.flexible.reasons import risk_factors
from survpipe.forecast.flexible.regression import MOST_LOG_HAZARD
from survpipe.forecast.flexible.side_effects import SideEffects
from survpipe.forecast.flexible.side_features import with_side_features
from survpipe.forecast.flexible.terms import EVERYONE, is_renewal
from survpipe.forecast.flexible.trees import Trees, features_of, moment_of
from survpipe.forecast.interface import Chances, Forecaster, TotalError
from survpipe.forecast.renewals import INTERVAL
from survpipe.stats.core.threads import in_parallel, slices

_BLOCK_CELLS = 200_000

# Each customer touches few rows of a design, so groups are summed by row before the design multiplies out.
Rows = tuple[sparse.csr_array, Floats]


@dataclass(frozen=True, eq=False)
class FlexibleForecaster(Forecaster):
    """`covariance` is that of the coefficients. With a calendar, it leaves the level's error to that."""

    name: str
    period: Period
    follow_up: float
    layout: Layout
    coef: Floats
    covariance: Floats
    phases: Phases
    is_rounded: bool = False  # tenures are whole periods, which says nothing of when in them customers leave
    calendar: Calendar | None = None
    trees: Trees | None = None
    side: SideEffects | None = None
    known_ends: KnownEnds | None = None

    @property
    def method(self) -> str:
        return self.name

    @property
    def reads(self) -> dict[str, bool]:
        return {each.name: not each.levels for each in self.layout.inputs if each.name != INTERVAL}

    @property
    def columns(self) -> list[str]:
        return [each.name for each in (*self.layout.inputs, *(self.side.inputs if self.side else ()))]

    def prepared(self, customers: Customers, tables: Sequence[SideTable] = ()) -> Customers:
        if INTERVAL in self.columns:
            customers = replace(customers, labels={**customers.labels, INTERVAL: columns_of(customers)[INTERVAL]})
        return with_side_features(super().prepared(customers), tables if self.side else (), self.period)

    def unwarned(self) -> Forecaster:
        return replace(self, known_ends=None, side=None)

    def chances(self, customers: Customers, horizon: Floats | float) -> Chances:
        beyond = customers.duration + horizon > self.follow_up + tolerance_at(np.array(self.follow_up))
        is_unknown = np.isinf(ends_in(customers))
        return Chances(self.path(customers, [horizon])[0], np.ones(len(customers), dtype=bool), beyond & is_unknown)

    def path(self, customers: Customers, horizons: Sequence[Floats | float]) -> Floats:
        # However short a horizon, those who have left unseen are gone by then.
        times = np.empty((len(horizons), len(customers)))
        for row, each in zip(times, horizons, strict=True):
            row[:] = np.maximum(self.periods_in(customers, each), 1e-12) * (each > 0)
        longest = times.max(initial=0)

        def chances(rows: slice, some: Customers) -> Floats:
            ahead = self.ahead(some, longest, self.chance_phases)
            return np.array([ahead.chance(time) for time in times[:, rows]])

        return _by_block(customers, longest, chances)

    def remaining(self, customers: Customers, horizon: float, discount: float) -> Floats:
        length = self.period.length
        horizon, discount = horizon / length, discount * length
        moments = _by_block(
            customers, horizon, lambda _, some: self.ahead(some, horizon, self.phases).remaining(horizon, discount)
        )
        return moments * [[length], [length], [length**2]]

    def chance_error(self, customers: Customers, horizon: float) -> TotalError:
        return next(self.path_errors(customers, [horizon]))

    def path_errors(self, customers: Customers, horizons: Sequence[float]) -> Iterator[TotalError]:
        periods, shares = np.array(horizons) / self.period.length, self._shares(customers)
        whole = self.ahead(customers, periods.max(), self.chance_phases)
        for own in periods:
            ahead = whole.first(_pieces_in(own))
            yield self._total_error(customers, shares, ahead, ahead.chance_slopes(own))

    def time_error(self, customers: Customers, horizon: float, discount: float) -> TotalError:
        length = self.period.length
        ahead = self.ahead(customers, horizon / length, self.phases)
        slopes = length * ahead.time_slopes(horizon / length, discount * length)
        return self._total_error(customers, self._shares(customers), ahead, slopes)

    @property
    def term_column(self) -> str:
        source = self.layout.terms.source
        return "" if source == EVERYONE else self.layout.inputs[source].name

    def notice(self, customers: Customers) -> Floats:
        kind = self.layout.kinds(columns_of(customers), len(customers))[-1]
        return self.layout.terms.notices[kind] * self.period.length

    def terms(self, customers: Customers) -> Floats:
        length = self.layout.terms.length[self.layout.kinds(columns_of(customers), len(customers))[-1]]
        return np.where(length > 0, length * self.period.length, np.nan)

    def reasons(self, customers: Customers, horizon: float) -> tuple[pd.Categorical, pd.Categorical]:
        return risk_factors(self, customers, horizon), pd.Categorical.from_codes(np.zeros(len(customers), int), [""])

    def calculator(self) -> dict[str, Any] | None:
        return calculator_content(self) if self.columns else None

    @cached_property
    def chance_phases(self) -> Phases:
        return self.phases.evened() if self.is_rounded else self.phases

    def tenure_effect(self, customers: Customers, horizon: float) -> Floats:
        """Two rows: the log of what tenure and renewals make of the hazard over the horizon, and renewals' share."""
        periods = horizon / self.period.length

        def effect(_: slice, some: Customers) -> Floats:
            age, _bins, rows, stage = self._tenures_ahead(some, periods)
            rate, none = np.exp(self.layout.timed(rows, self.coef)), np.zeros(len(some))
            ahead = Ahead(self.chance_phases, age % 1, none + np.inf, none, stage, rows, rate, np.ones(1))
            hazard = ahead.hazard(periods)
            total = hazard.sum(axis=0) + 1e-6 * periods
            return np.array([np.log(total), (hazard * is_renewal(stage)).sum(axis=0) / total])

        return _by_block(customers, periods, effect)

    def ahead(self, customers: Customers, periods: float, phases: Phases) -> Ahead:
        columns, count, layout = columns_of(customers), len(customers), self.layout
        age, bins, rows, stage = self._tenures_ahead(customers, periods)
        lead = np.minimum(np.arange(len(bins))[:, None] // 2, LEADS - 1)
        risk, renews = layout.risk(columns, count, self.coef), is_renewal(stage)
        log_rate = risk + layout.timed(rows, self.coef)
        if self.trees:
            log_rate += self.trees.effects(self.tree_features(customers))[np.arange(count), moment_of(bins, renews)]
        if self.calendar:
            log_rate += self.calendar.level[self._calendar_rows(customers, len(bins))][:, None]
        # A new customer has no past in the side tables.
        if self.side and self.side.inputs[0].name in columns:
            log_rate += self.side.shift[lead] + self.side.slope[lead] * self.side.score(columns, risk, age)
        known = self.known_ends or KnownEnds()
        return Ahead(
            phases,
            age % 1,
            self.periods_in(customers, ends_in(customers)),
            known.gone(customers),
            stage,
            rows,
            np.exp(np.minimum(log_rate, MOST_LOG_HAZARD)),
            known.unannounced[lead, renews.astype(np.intp)],
        )

    def periods_in(self, customers: Customers, horizon: Floats | float) -> Floats:
        now, then = (self.period.count(customers, customers.duration + ahead) for ahead in (0, horizon))
        return snapped(then - now)

    def tree_features(self, customers: Customers) -> Floats:
        assert self.trees
        cohort = self.period.count(customers, customers.duration) - self._periods_since(customers)
        return features_of(self.trees.reads, self.layout.inputs, customers, cohort * bool(self.calendar))

    def _tenures_ahead(self, customers: Customers, periods: float) -> tuple[Floats, Ints, list[Ints], Ints]:
        """Today's tenure in periods, and each coming piece's bin, rows of the designs and stage."""
        age, layout = self.period.count(customers, np.maximum(customers.duration, 0)), self.layout
        bins = age.astype(np.intp) + 1 + (np.arange(_pieces_in(periods))[:, None] + 1) // 2
        kinds = layout.kinds(columns_of(customers), len(customers))
        return age, bins, *layout.rows_at(kinds, bins, term_bins(customers, self.period))

    def _periods_since(self, customers: Customers) -> int:
        """A later export starts further along the same calendar."""
        if not self.calendar or not customers.facts.as_of:
            return 0
        days = np.datetime64(customers.facts.as_of) - np.datetime64(self.calendar.as_of)
        return max(round(days.astype(int) / days_in(self.period.name)), 0)

    def _calendar_rows(self, customers: Customers, pieces: int) -> Ints:
        passed = self._periods_since(customers)
        return np.array([lead_row(passed + piece // 2) for piece in range(pieces)])

    def _shares(self, customers: Customers) -> list[Rows]:
        """Of the constant, and of each input."""
        columns, constant = columns_of(customers), (sparse.csr_array(np.ones((len(customers), 1))), np.ones((1, 1)))
        return [constant, *((each.shares(columns[each.name]), each.design) for each in self.layout.inputs)]

    def _total_error(self, customers: Customers, shares: list[Rows], ahead: Ahead, slopes: Floats) -> TotalError:
        """By the delta method, from the derivatives of each customer's figure by the log rate of each piece."""
        count, own = len(customers), slopes.sum(axis=0)
        lead = np.broadcast_to(np.arange(len(slopes))[:, None] // 2, slopes.shape)

        def by(index: Ints, size: int) -> sparse.csr_array:
            cells = slopes.T.ravel(), index.T.ravel(), np.arange(count + 1) * len(slopes)
            return sparse.csr_array(cells, shape=(count, size))

        timed = [(by(row, len(design)), design) for row, design in zip(ahead.rows, self.layout.designs, strict=True)]
        if self.calendar:
            of_month = by(self._calendar_rows(customers, len(slopes))[2 * lead], LEADS)
        if self.known_ends:
            of_notice = by(2 * np.minimum(lead, LEADS - 1) + is_renewal(ahead.stage), 2 * LEADS)

        def error(weight: Floats, group: Ints, groups: int) -> Floats:
            rows = np.flatnonzero(group >= 0)
            adder = sparse.csr_array((weight[rows], (group[rows], rows)), shape=(groups, count))
            parts = [((adder * own).tocsr(), shares), (adder, timed)]
            of_coef = np.column_stack([(add @ touched) @ design for add, some in parts for touched, design in some])
            variance = _quadratic(of_coef, self.covariance) + (self.widening * (adder @ own)) ** 2
            if self.calendar:
                variance += _quadratic((adder @ of_month).toarray(), self.calendar.covariance)
            if self.known_ends:
                variance += (adder @ of_notice).power(2) @ self.known_ends.variance.ravel()
            return np.sqrt(np.maximum(variance, 0))

        return error


def _pieces_in(periods: float) -> int:
    return 2 * int(periods) + 2


def _quadratic(slopes: Floats, covariance: Floats) -> Floats:
    return ((slopes @ covariance) * slopes).sum(axis=1)


def _by_block(customers: Customers, periods: float, work: Callable[[slice, Customers], Floats]) -> Floats:
    blocks = slices(slice(0, len(customers)), max(_BLOCK_CELLS // _pieces_in(periods), 1)) or [slice(0, 0)]
    return np.hstack(in_parallel(lambda rows: work(rows, customers.take(rows)), blocks, rows=len(customers)))

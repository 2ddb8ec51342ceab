"""Any forecaster, given how long each customer of a log of activity has been silent.

Until a whole grace has passed, a customer can leave on one day only: when their present silence outlasts it. Whoever
is left by then has been seen again, and goes on as the usual forecaster says.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.customers import Customers
from survpipe.data.side_tables import SideTable
from survpipe.data.units import days_in, tolerance_at
from survpipe.data.wording import day
from survpipe.forecast.interface import Chances, Forecaster, TotalError, worth_of
from survpipe.forecast.reasons import LEAST_RATIO, as_categories, combinations
from survpipe.forecast.silences import PastSilences, Silences, days_silent, last_seen

_RISK_DAYS = 91  # after the grace, over which customers' columns are compared
_TINY = 1e-12


def given_silence(usual: Forecaster, customers: Customers, seed: int) -> Forecaster:
    """`customers` are all of them. Without visits, the forecaster stays as it is."""
    if customers.visits is None:
        return usual
    past = PastSilences.of(customers, seed)
    rows, place = np.unique(past.row, return_inverse=True)
    return AfterSilence(usual, Silences.learn(past, _risk(usual, usual.prepared(customers).take(rows))[place]))


@dataclass(frozen=True, eq=False)
class AfterSilence(Forecaster):
    usual: Forecaster
    silences: Silences

    @property
    def method(self) -> str:
        return self.usual.method

    @property
    def reads(self) -> dict[str, bool]:
        return self.usual.reads

    @property
    def columns(self) -> list[str]:
        return self.usual.columns

    @property
    def has_coefficient_error(self) -> bool:
        return self.usual.has_coefficient_error

    def prepared(self, customers: Customers, tables: Sequence[SideTable] = ()) -> Customers:
        return self.usual.prepared(customers, tables)

    def unwarned(self) -> Forecaster:
        return replace(self, usual=self.usual.unwarned())

    def calculator(self) -> dict[str, Any] | None:
        """Visits have no anniversaries, so the page must not count months by dates."""
        content = self.usual.calculator()
        return content and {key: value for key, value in content.items() if key != "dates"}

    def chances(self, customers: Customers, horizon: Floats | float) -> Chances:
        usual = self.usual.chances(customers, horizon)
        beyond = usual.extrapolated & (horizon > _window(customers))
        return Chances(self.path(customers, [horizon])[0], usual.scored, beyond)

    def path(self, customers: Customers, horizons: Sequence[Floats | float]) -> Floats:
        final, wait = self._final(customers), _wait(customers)
        due = np.array([_is_due(customers, wait, horizon) for horizon in horizons])
        return final * due + (1 - final) * self._later(customers, horizons)[0]

    def remaining(self, customers: Customers, horizon: float, discount: float) -> Floats:
        final, wait = self._final(customers), np.minimum(_wait(customers), horizon)
        worth = worth_of(wait, discount)
        moments = final * [wait, worth, worth**2] + (1 - final) * self._stay(customers, horizon, discount)[0]
        return np.array([moments[0], moments[1], np.maximum(moments[2] - moments[1] ** 2, 0)])

    def chance_error(self, customers: Customers, horizon: float) -> TotalError:
        return next(self.path_errors(customers, [horizon]))

    def path_errors(self, customers: Customers, horizons: Sequence[float]) -> Iterator[TotalError]:
        final, wait = self._final(customers), _wait(customers)
        errors = self.usual.path_errors(_settled(customers), horizons)
        for horizon, later, share, error in zip(horizons, *self._later(customers, horizons), errors, strict=True):
            due = _is_due(customers, wait, horizon)
            yield self._error(customers, final, due - later, final * due + (1 - final) * later, error, share)

    def time_error(self, customers: Customers, horizon: float, discount: float) -> TotalError:
        final, whole = self._final(customers), worth_of(horizon, discount)
        (_, stay, _), usual = self._stay(customers, horizon, discount)
        at_stake = stay - worth_of(np.minimum(_wait(customers), horizon), discount)
        share = (whole - stay) / np.maximum(whole - usual, _TINY)
        error = self.usual.time_error(_settled(customers), horizon, discount)
        return self._error(customers, final, at_stake, whole - stay + final * at_stake, error, share)

    def reasons(self, customers: Customers, horizon: float) -> tuple[pd.Categorical, pd.Categorical]:
        """The silence comes first where it stands out. One who cannot leave within the horizon has no reason to."""
        assert customers.visits is not None
        window, final = _window(customers), self._final(customers)
        usual = self.usual if horizon > window else self.usual.unwarned()
        factors, why_unscored = usual.reasons(_as_new(customers), window + _RISK_DAYS / _unit_days(customers))
        is_due = _is_due(customers, _wait(customers), horizon)
        is_named = is_due & (final * len(final) >= LEAST_RATIO * final.sum())
        is_linked = (is_due & (self.silences.slope > 0)) | (horizon > window)
        came_once = customers.visits.counts[customers.spells()] == 1
        codes = np.array(
            [is_named * (1 + came_once), is_named * days_silent(customers), is_linked * (factors.codes + 1)]
        )
        (place, examples), today = combinations(codes), np.datetime64(str(customers.facts.as_of))
        openings, others = ("", "Last seen on {}", "Seen only on {}"), ["", *factors.categories]
        texts = [
            ". ".join(filter(None, [openings[kind].format(day(str(today - days))), others[factor]]))
            for kind, days, factor in codes[:, examples].T.tolist()
        ]
        return as_categories(texts, place), why_unscored

    def _final(self, customers: Customers) -> Floats:
        return self.silences.final(customers, _risk(self.usual, customers))

    def _later(self, customers: Customers, horizons: Sequence[Floats | float]) -> tuple[Floats, Floats]:
        """By horizon: the usual chance of one who outlasts the window, and what part of the usual error it has."""
        window = _window(customers)
        gone = self.usual.path(_settled(customers), [window, *(np.maximum(each, window) for each in horizons)])
        hazard = -np.log(np.maximum(1 - gone, _TINY))
        after = np.maximum(hazard[1:] - hazard[0], 0)
        return -np.expm1(-after), after / np.maximum(hazard[1:], _TINY) * np.exp(hazard[0])

    def _stay(self, customers: Customers, horizon: float, discount: float) -> tuple[Floats, Floats]:
        """Of one who outlasts the window: time, its worth and the mean square of that. Then the usual worth."""
        settled, window = _settled(customers), min(_window(customers), horizon)
        early, whole = (self.usual.remaining(settled, time, discount) for time in (window, horizon))
        gain = whole - early
        gain[2] += whole[1] ** 2 - early[1] ** 2
        gain /= np.maximum(1 - self.usual.chances(settled, window).probability, _TINY)
        least, most = (
            np.array([[time], [worth_of(time, discount)], [worth_of(time, discount) ** 2]])
            for time in (window, horizon)
        )
        return np.clip(least + gain, least, most), whole[1]

    def _error(
        self, customers: Customers, final: Floats, at_stake: Floats, lost: Floats, usual: TotalError, share: Floats
    ) -> TotalError:
        """The silences' errors are taken to move together, and with the usual one, which rests on the same churners."""
        own = final * (1 - final) * at_stake * self.silences.error[days_silent(customers)]

        def error(weight: Floats, group: Ints, groups: int) -> Floats:
            of_silences, level = (np.bincount(group + 1, weight * each, groups + 1)[1:] for each in (own, lost))
            of_usual = usual(weight * (1 - final) * share, group, groups)
            return np.hypot(np.abs(of_silences) + of_usual, self.widening * level)

        return error


def _risk(usual: Forecaster, customers: Customers) -> Floats:
    """The log hazard that the columns give, at one tenure for all. Side tables have no past here to learn from."""
    horizon = _window(customers) + _RISK_DAYS / _unit_days(customers)
    chance = usual.unwarned().chances(_as_new(customers), horizon).probability
    return np.log(-np.log1p(-chance.clip(1e-6, 1 - 1e-6)))


def _as_new(customers: Customers) -> Customers:
    """All from one day, so that months of unequal length tell nobody apart."""
    today = np.full(len(customers), np.datetime64(str(customers.facts.as_of)))
    return replace(customers, duration=np.zeros(len(customers)), start_date=today)


def _settled(customers: Customers) -> Customers:
    """Those who came once all leave at one tenure, within the window. A model spreads them over that month of tenure,
    so the newest customers are aged until their window ends with that month."""
    assert customers.visits is not None
    days = customers.visits.grace + 1
    longest = days + 3 * (days >= 28 and not customers.facts.even_months)  # earlier runs have a short February
    least = (np.ceil(longest / days_in("month")) * days_in("month") - days) / _unit_days(customers)
    return replace(customers, duration=np.maximum(customers.duration, least))


def _window(customers: Customers) -> float:
    """The time until the silence of one who was seen today would be churn."""
    assert customers.visits is not None
    return (customers.visits.grace + 1) / _unit_days(customers)


def _wait(customers: Customers) -> Floats:
    assert customers.visits is not None
    return customers.tenure_on(last_seen(customers) + customers.visits.grace + 1) - customers.duration


def _is_due(customers: Customers, wait: Floats, horizon: Floats | float) -> Bools:
    return wait <= horizon + tolerance_at(customers.duration + horizon)


def _unit_days(customers: Customers) -> float:
    return days_in(customers.facts.time_unit)

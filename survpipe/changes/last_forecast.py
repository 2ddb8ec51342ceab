"""The previous action list, put on the time that has really passed."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats, Ints
from survpipe.base.errors import NotEstimable
from survpipe.changes.experiment import compare_arms
from survpipe.changes.forecast_check import AN_INSTANT, Prediction, check_forecast
from survpipe.changes.outcomes import FollowUp
from survpipe.changes.pairing import Pairing
from survpipe.changes.previous import PreviousRun
from survpipe.changes.surprises import surprises_by_group
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.data.rewind import observed
from survpipe.data.units import tenure_between
from survpipe.forecast.forecast import Forecast

_MOST_BACKWARDS = 0.2
"""The share of listed customers whose tenure may have shrunk before the ids are no longer believed."""


@dataclass(eq=False)
class LastForecast:
    """The customers on the previous run's list, and what became of them. Times are in that run's unit."""

    previous: PreviousRun
    today: Customers
    config: Config
    rows: Ints  # of its customer table
    places: Ints  # on its list
    seen: FollowUp
    elapsed: float
    since: str | None  # with dates, the last day on which churn could be seen then
    until: str | None  # and the last on which it can be seen today
    units: float  # of its time, in one of today's

    @classmethod
    def of(cls, previous: PreviousRun, customers: Customers, config: Config, pairing: Pairing) -> Self:
        if not pairing.is_known:
            raise NotEstimable(pairing.reason)
        before, units = previous.customers, previous.units_in(config)
        rows, places = _listed(previous)
        seen = FollowUp.of(before, rows, customers, pairing, units)
        since, until = before.facts.as_of, None
        if before.start_date is not None and customers.start_date is not None:
            since, until = (each.facts.observed_until or each.facts.as_of for each in (before, customers))
        elapsed = float(tenure_between(str(since), until, before.facts.time_unit)) if until else None
        return cls(previous, customers, config, rows, places, seen, _elapsed(seen, elapsed), since, until, units)

    def check(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The table by decile, and the one-row summary, whose times are in today's unit."""
        prediction, notes, seen = self._followed
        deciles, summary = check_forecast(prediction, seen)
        horizon = self.previous.customers.facts.forecast_horizon
        times = {"elapsed": self.elapsed / self.units, "horizon": horizon / self.units}
        return deciles, summary.assign(**times, **notes, since_text=self.since or "", until_text=self.until or "")

    def by_group(self) -> pd.DataFrame:
        prediction, _, seen = self._followed
        listed = prediction.customers.take(prediction.rows)
        return surprises_by_group(listed, prediction.probability, seen, self.elapsed)

    def experiment(self) -> pd.DataFrame:
        """Those on the list against its control group."""
        arm = pd.Categorical(np.where(self._published("control") == 1, "control", "treated"))
        revenue = self.previous.customers.revenue
        facts = self.previous.customers.facts
        # The list's clock starts on its export's day. A payment that was overdue by then counts at that instant.
        time = float(tenure_between(str(facts.as_of), self.until, facts.time_unit)) if self.until else self.elapsed
        paid = None if revenue is None else revenue[self.rows] * self.units
        table = compare_arms(arm, "control", self.seen, max(time, AN_INSTANT), paid)
        return table.assign(elapsed=self.elapsed / self.units)

    def _published(self, column: str) -> Floats:
        return self.previous.listed(column)[self.places]

    @cached_property
    def _followed(self) -> tuple[Prediction, dict[str, object], FollowUp]:
        """In a log, the churn that has come to light is older than the list, so the forecast starts back there."""
        before = self.previous.customers
        if self.since == before.facts.as_of:
            return *self._of_the_list(), self.seen
        then, forecaster = observed(replace(before, older_than_log=None)), self.previous.forecaster[0].unwarned()
        forecast = Forecast(replace(then, scheduled_end=None, lapsing=None), self.previous.config, forecaster)
        pairing = Pairing.by_id(then, self.previous.config, self.today, self.config)
        rows, decile = forecast.rows, forecast.decile.astype(float)
        seen = FollowUp.of(then, rows, self.today, pairing)
        return *Prediction.by(forecaster, forecast.prepared, rows, decile, self.elapsed, self.until), seen

    def _of_the_list(self) -> tuple[Prediction, dict[str, object]]:
        """By the previous run's own forecaster, provided that it still gives the published probabilities."""
        before, elapsed = self.previous.customers, self.elapsed
        published, decile = self._published("churn_probability"), self._published("risk_decile")
        horizon = before.facts.forecast_horizon
        with suppress(NotEstimable):
            forecaster, with_features = self.previous.forecaster
            again = forecaster.chances(with_features.take(self.rows), horizon)
            # Sorted, since two subscriptions with one id and one tenure may be listed either way round.
            ours = np.sort(np.where(again.scored, again.probability, np.nan))
            if np.allclose(ours, np.sort(published), rtol=1e-5, atol=1e-9, equal_nan=True):
                return Prediction.by(forecaster, with_features, self.rows, decile, elapsed, self.until)
        rescaled = 1 - (1 - published) ** (elapsed / horizon)
        return Prediction(before, self.rows, rescaled, decile, elapsed), {
            "basis": "constant_hazard",
            "extrapolated": np.nan,
        }


def _listed(previous: PreviousRun) -> tuple[Ints, Ints]:
    """The previous run's active rows, and the place of each on its list."""
    before = previous.customers
    active = np.flatnonzero(before.is_active())
    if not len(active):
        raise NotEstimable("The previous run had no active customer.")
    tenure = previous.listed("tenure")
    codes, _ = pd.factorize(pd.concat([before.id.iloc[active], previous.action_list["id"]], ignore_index=True))
    ours, theirs = codes[: len(active)], codes[len(active) :]
    # In order of tenure, which makes the model's look-ups quick.
    our_order, their_order = np.lexsort((ours, before.duration[active])), np.lexsort((theirs, tenure))
    if not np.array_equal(ours[our_order], theirs[their_order]):
        raise NotEstimable("The previous run's action list does not match its customer table.")
    return active[our_order], their_order


def _elapsed(seen: FollowUp, by_dates: float | None) -> float:
    """Durations keep their own clock: whole months grow by 1, even in February."""
    if not seen.is_found.any():
        raise NotEstimable("No customer on the previous action list is in today's export.")
    elapsed = seen.growth() if by_dates is None else by_dates
    if elapsed == 0:
        raise NotEstimable("No time has passed since the previous run.")
    if elapsed < 0:
        raise NotEstimable("This export is older than the previous run's.")
    if seen.ran_backwards.sum() > seen.is_found.sum() * _MOST_BACKWARDS:
        raise NotEstimable("Many customers have less tenure than before, so the ids seem to have been given anew.")
    return elapsed

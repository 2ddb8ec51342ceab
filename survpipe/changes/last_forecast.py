"""The previous action list, put on the time that has really passed."""

from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats, Ints
from survpipe.base.errors import NotEstimable
from survpipe.changes.forecast_check import Prediction, check_forecast
from survpipe.changes.outcomes import FollowUp
from survpipe.changes.pairing import Pairing
from survpipe.changes.previous import PreviousRun
from survpipe.config.schema import Config
from survpipe.config.source import Data
from survpipe.data.customers import Customers
from survpipe.data.units import tenure_between

_MOST_BACKWARDS = 0.2
"""The share of listed customers whose tenure may have shrunk before the ids are no longer believed."""


def check_last_forecast(
    previous: PreviousRun, customers: Customers, config: Config, pairing: Pairing
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Times in the summary are in today's unit."""
    if not pairing.is_known:
        raise NotEstimable(pairing.reason)
    before, units = previous.customers, previous.units_in(config)
    rows, published, decile = _listed(previous)
    seen = FollowUp.of(before, rows, customers, pairing, units)
    elapsed = _elapsed(previous.config.data, config.data, seen)
    probability, basis, beyond = _within(previous, rows, published, elapsed)
    deciles, summary = check_forecast(Prediction(before, rows, probability, decile, elapsed), seen)
    horizon = before.facts.forecast_horizon
    return deciles, summary.assign(elapsed=elapsed / units, horizon=horizon / units, basis=basis, extrapolated=beyond)


def _listed(previous: PreviousRun) -> tuple[Ints, Floats, Floats]:
    """The previous run's active rows, with the probability and the decile that it published for each."""
    before = previous.customers
    active = np.flatnonzero(before.is_active())
    if not len(active):
        raise NotEstimable("The previous run had no active customer.")
    ids, (tenure, probability, decile) = previous.action_list("tenure", "churn_probability", "risk_decile")
    codes, _ = pd.factorize(pd.concat([before.id.iloc[active], ids], ignore_index=True))
    ours, theirs = codes[: len(active)], codes[len(active) :]
    # In order of tenure, which makes the model's look-ups quick.
    our_order, their_order = np.lexsort((ours, before.duration[active])), np.lexsort((theirs, tenure))
    if not np.array_equal(ours[our_order], theirs[their_order]):
        raise NotEstimable("The previous run's action list does not match its customer table.")
    return active[our_order], probability[their_order], decile[their_order]


def _elapsed(then: Data, now: Data, seen: FollowUp) -> float:
    """In the previous run's unit. Durations keep their own clock: whole months grow by 1, even in February."""
    if not seen.is_found.any():
        raise NotEstimable("No customer on the previous action list is in today's export.")
    if then.is_dated and now.is_dated and isinstance(then.as_of, date) and isinstance(now.as_of, date):
        elapsed, clock = float(tenure_between(str(then.as_of), str(now.as_of), then.time_unit)), "as_of is"
    else:
        elapsed, clock = seen.growth(), "most customers' tenure is"
    if elapsed == 0:
        raise NotEstimable(f"No time has passed since the previous run: {clock} the same.")
    if elapsed < 0:
        raise NotEstimable(f"This export is older than the previous run's: {clock} behind what it was.")
    if seen.ran_backwards.sum() > seen.is_found.sum() * _MOST_BACKWARDS:
        raise NotEstimable("Many customers have less tenure than before, so the ids seem to have been given anew.")
    return elapsed


def _within(previous: PreviousRun, rows: Ints, published: Floats, elapsed: float) -> tuple[Floats, str, float]:
    """By the previous run's own forecaster, provided that it still gives the published probabilities.

    Returns the probabilities, their basis, and how many of them reach past that run's follow-up.
    """
    horizon = previous.customers.facts.forecast_horizon
    with suppress(NotEstimable):
        forecaster, before = previous.forecaster
        listed = before.take(rows)
        chances = forecaster.chances(listed, horizon)
        again = np.where(chances.scored, chances.probability, np.nan)
        # Sorted, since two subscriptions with one id and one tenure may be listed either way round.
        if np.allclose(np.sort(again), np.sort(published), rtol=1e-5, atol=1e-9, equal_nan=True):
            chances = forecaster.chances(listed, elapsed)
            return np.where(chances.scored, chances.probability, np.nan), forecaster.basis, chances.extrapolated.sum()
    return 1 - (1 - published) ** (elapsed / horizon), "constant_hazard", np.nan

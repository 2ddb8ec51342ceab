"""Churn that stops, and tenures that were filled in: each against the truth that made the data."""

import numpy as np
import pandas as pd
import pytest

from survpipe.forecast.fitting import Entrants
from survpipe.forecast.forecast import Forecast
from survpipe.ingest import read_customers
from tests.forecast.cases import cox_forecast, flexible_forecast, subscribers
from tests.pipeline import config_of

FORECASTERS = pytest.mark.parametrize("forecast_of", [cox_forecast, flexible_forecast])


def with_lives(life, seen):
    return subscribers(len(life), seed=99).assign(tenure=np.minimum(life, seen), churn=(life <= seen).astype(int))


@FORECASTERS
@pytest.mark.parametrize("stragglers", [0, 2])
def test_churn_that_stopped_does_not_go_on(forecast_of, stragglers):
    rng = np.random.default_rng(0)
    life = np.where(rng.random(700) < 0.35, rng.uniform(0.5, 1.5, 700), np.inf)
    seen = rng.uniform(2, 5, 700)
    life[:stragglers], seen[:stragglers] = [2.5, 3.5][:stragglers], 5
    forecast = forecast_of(with_lives(life, seen), horizon=12.0)
    # The active have had about 900 months since the last early churn, and are asked about 5,500 more.
    assert 0 < forecast.probability.sum() < 6 * (stragglers + 2)
    assert forecast.remaining[0].mean() > (22.5 if stragglers else 23.5)


@FORECASTERS
def test_a_thin_end_of_follow_up_is_no_lull(forecast_of):
    chances = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        frame = with_lives(rng.exponential(50, 300), rng.uniform(0, 24, 300))
        forecast = forecast_of(frame, horizon=12.0)
        chances.append(forecast.probability[forecast.active.duration > 20].mean())
    assert min(chances) > 0.1
    assert np.mean(chances) == pytest.approx(1 - np.exp(-12 / 50), rel=0.2)


@FORECASTERS
def test_the_wait_for_a_renewal_is_no_lull(forecast_of):
    rng = np.random.default_rng(1)
    forecast = forecast_of(with_lives(12.0 * rng.geometric(0.3, 300), rng.uniform(0, 33, 300)), horizon=12.0)
    assert forecast.probability[forecast.active.duration > 26].mean() > 0.15


def filled_in(leavers_only=False):
    """A steady 2% a month. Then a tenth of all tenures are set to 24, or else a renewal there takes 40%."""
    rng = np.random.default_rng(2)
    life, seen = rng.exponential(50, 4000), rng.uniform(0, 40, 4000)
    if leavers_only:
        return with_lives(np.where((life > 24) & (rng.random(4000) < 0.4), 24, life), seen)
    frame = with_lives(life, seen)
    return frame.assign(tenure=frame["tenure"].mask(rng.random(4000) < 0.1, 24.0))


@pytest.mark.parametrize("is_renewal", [False, True])
def test_a_tenure_at_which_stayers_pile_up_too_is_no_term(is_renewal):
    forecast = flexible_forecast(filled_in(is_renewal))
    near = (forecast.active.duration > 21) & (forecast.active.duration < 23)
    assert np.isfinite(forecast.terms).any() == is_renewal
    assert (forecast.probability[near].mean() > 0.12) == is_renewal


def test_an_early_burst_among_the_newest_is_not_carried_through_their_lives(tmp_path):
    """Everyone leaves at 2% a month, but half of the last three months' sign-ups left within their first weeks."""
    rng, as_of = np.random.default_rng(3), np.datetime64("2024-12-31")
    age = rng.integers(1, 900, 5000)
    life = np.where((age < 90) & (rng.random(5000) < 0.5), rng.uniform(1, 75, 5000), rng.exponential(1500, 5000))
    end = pd.Series(as_of - age + np.ceil(life).astype(int))
    frame = pd.DataFrame({"start": as_of - age, "end": end.where(end <= as_of)})
    data = {"duration": None, "event": None, "start_date": "start", "end_date": "end", "as_of": str(as_of)}
    config = config_of(frame, tmp_path, data, forecast={"horizon": 12})
    customers = read_customers(config).customers
    forecast = Forecast(customers, config, Entrants(customers, config, None, ()).flexible)
    newest = (forecast.active.duration > 2) & (forecast.active.duration < 3)
    assert forecast.probability[newest].mean() < 0.6  # 0.22 in truth

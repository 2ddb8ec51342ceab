"""The flexible forecaster's parts, each against something independent."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.ensemble import HistGradientBoostingRegressor

from survpipe.config.schema import Config
from survpipe.forecast.fitting import fit_forecaster
from survpipe.forecast.flexible.calendar import Calendar
from survpipe.forecast.flexible.pieces import Period, Pieces
from survpipe.forecast.flexible.regression import Block, Family, Outcomes, regress
from survpipe.forecast.flexible.trees import Trees, times_of
from survpipe.forecast.forecast import Forecast
from survpipe.ingest import read_customers
from tests.forecast.cases import cox_forecast, flexible_forecast, subscribers
from tests.forecast.trial import case_of
from tests.ingest.reading import saved

MONTH = Period("month", 1.0)


def test_the_regression_is_the_complementary_log_log_model_when_all_leave_at_a_bill():
    rng = np.random.default_rng(0)
    own, shared = np.column_stack([np.ones(300), rng.normal(size=300)]), rng.normal(size=(7, 2))
    row, cell = rng.integers(300, size=4000), rng.integers(7, size=4000)
    X = np.column_stack([own[row], shared[cell]])
    event = rng.random(4000) < -np.expm1(-np.exp(X @ [-1.5, 0.5, 0.3, -0.2]))

    def loss(coef):
        hazard = np.exp(X @ coef)
        return hazard[~event].sum() - np.log(-np.expm1(-hazard[event])).sum() + coef @ coef / 2

    blocks = [Block(row, [Family(own, 1.0, learnt=False)]), Block(cell, [Family(shared, 1.0, learnt=False)])]
    fit = regress(blocks, Outcomes(event, np.ones(4000), 1.0 * event, np.ones(4000)), 0.0)
    assert_allclose(np.concatenate(fit.coef), minimize(loss, np.zeros(4)).x, atol=2e-3)


def test_pieces_hold_all_time_at_risk_once_and_each_churn_in_its_own_period():
    rng = np.random.default_rng(1)
    entry = rng.choice([0, 1, 2.5], 500)
    duration = entry + rng.integers(1, 40, 500) / 4
    age, event = duration + rng.integers(0, 12, 500) / 4, rng.random(500) < 0.5
    pieces = Pieces.of(entry, duration, event, age)
    assert_allclose(np.bincount(pieces.row, pieces.closes - pieces.opens), duration - entry)
    left = pieces.take(pieces.event)
    assert sorted(left.row) == np.flatnonzero(event).tolist()
    assert_allclose(left.bin - 1 + left.closes, duration[left.row])
    assert (left.ago == np.floor(age - duration)[left.row]).all()


def test_stored_trees_predict_as_scikit_learn_does():
    rng = np.random.default_rng(2)
    moment, features = rng.integers(100, size=3000), rng.integers(5, size=(3, 3000)).astype(float)
    X = np.vstack([times_of(moment), features]).T
    y = rng.poisson(np.exp(0.3 * X[:, 2] * X[:, 4] - 0.1 * X[:, 0] * (X[:, 5] > 1) + 0.05 * X[:, 1]))
    booster = HistGradientBoostingRegressor(loss="poisson", max_iter=15, max_leaf_nodes=6).fit(X, y)
    trees = Trees.of(np.zeros((2, 2), dtype=int), booster)
    effects = trees.joined(trees).effects(features, 100)[np.arange(3000), moment] / 2
    assert_allclose(effects + np.log(y.mean()), np.log(booster.predict(X)), atol=1e-9)


@pytest.mark.parametrize(("months", "level"), [(0, 0), (1, 0), (3, 0.5), (12, 0.5)])
def test_one_bad_month_is_no_new_level_but_several_are(months, level):
    past = np.random.default_rng(3).normal(0, 0.05, 36) + 0.5 * (np.arange(36) < months)
    assert Calendar.learn("2025-11-30", MONTH, past, np.full(36, 400.0)).level[:3] == pytest.approx(
        [level] * 3, abs=0.1
    )


def test_the_calendars_limits_hold_under_shocks_and_drift():
    rng, held = np.random.default_rng(4), []
    for shock, drift in [(0.2, 0), (0.05, 0.05)] * 30:
        level = rng.normal(0, shock, 27) + np.cumsum(rng.normal(0, drift, 27))
        calendar = Calendar.learn("2025-11-30", MONTH, level[3:] + rng.normal(0, 0.07, 24), np.full(24, 200.0))
        held.append(abs(level[:3].sum() - calendar.level[:3].sum()) < 1.96 * np.sqrt(calendar.covariance[:3, :3].sum()))
    assert np.mean(held) > 0.86


@pytest.mark.parametrize("name", ["any day", "bills"])
def test_remaining_time_is_the_area_under_the_chances(name):
    if name == "bills":
        forecast = case_of("renewals", customers=1500, notice=0.5).forecast()
    else:
        forecast = flexible_forecast(subscribers(shape=0.7), {})
    some, times = forecast.active.take(np.arange(0, len(forecast.active), 9)), (np.arange(1500) + 0.5) / 200
    staying, worth = 1 - forecast.forecaster.path(some, list(times)), np.exp(-0.02 * times)
    time, discounted, variance = forecast.forecaster.remaining(some, 7.5, 0.02)
    assert_allclose([time, discounted], [staying.sum(axis=0) / 200, worth @ staying / 200], rtol=3e-3, atol=3e-3)
    assert_allclose(variance, 2 * (worth * (1 - worth) / 0.02) @ staying / 200 - (worth @ staying / 200) ** 2, atol=0.1)


def test_errors_are_the_delta_methods():
    forecast = flexible_forecast(subscribers(800), {})
    forecaster, active = forecast.forecaster, forecast.active

    def totals(coef):
        moved = Forecast(forecast.customers, forecast.config, replace(forecaster, coef=coef))
        return np.array([moved.probability.sum(), moved.forecaster.remaining(active, 9, 0.01)[1].sum()])

    slopes = np.array([totals(forecaster.coef + 1e-6 * step) for step in np.eye(len(forecaster.coef))])
    slopes = (slopes - totals(forecaster.coef)) / 1e-6
    errors = forecaster.chance_error(active, 3), forecaster.time_error(active, 9, 0.01)
    found = [error(np.ones(len(active)), np.zeros(len(active), dtype=int), 1)[0] for error in errors]
    assert_allclose(found, np.sqrt(np.diag(slopes.T @ forecaster.covariance @ slopes)), rtol=0.02)


@pytest.mark.parametrize("whole_months", [False, True])
def test_without_dates_it_is_as_close_to_the_truth_as_cox_is_on_its_home_ground(whole_months):
    frame = subscribers(4000, whole_months=whole_months)
    ours, cox = flexible_forecast(frame, {}, horizon=2.5), cox_forecast(frame, {}, horizon=2.5)
    rate = 0.025 * np.exp(0.9 * (ours.active.labels["contract"] == "Monthly") + 0.008 * (ours.revenue - 70))
    errors = [np.mean((forecast.probability + np.expm1(-2.5 * rate)) ** 2) for forecast in (ours, cox)]
    assert errors[0] < min(errors[1], 0.03 * np.var(2.5 * rate))


def test_a_record_of_two_unlike_months_is_forecast(tmp_path):
    rng = np.random.default_rng(0)
    start = np.datetime64("2023-12-31") - rng.integers(0, 900, 2000)
    end = np.where(rng.random(2000) < 0.3, np.datetime64("2024-01-01") + rng.geometric(0.2, 2000) % 33, None)
    frame = pd.DataFrame({"start": start, "end": end})
    data = {"start_date": "start", "end_date": "end", "as_of": "2024-02-02", "observed_from": "2023-12-31"}
    config = Config.model_validate({"data": data | {"path": saved(tmp_path, frame)}})
    customers = read_customers(config).customers
    forecaster, _ = fit_forecaster(customers, config, None)
    chances = forecaster.chances(customers.take(customers.is_active()), 1.0)
    assert 0 < chances.probability.mean() < 0.6

"""Forecasts against what then happens, in simulations whose future is known."""

from dataclasses import replace

import numpy as np
import pytest

from survpipe.forecast import sample
from survpipe.forecast.cox.finite import fit_at
from survpipe.forecast.totals import Totals
from survpipe.model.covariates import values_of
from survpipe.model.rows import ModelRows
from survpipe.stats.cox.baseline import baseline_error
from tests.forecast.cases import cox_forecast, subscribers

TOTALS = {"churners": "expected_churners", "revenue": "revenue_at_risk", "value": "total_value"}


def summary_of(forecast):
    return Totals.of(forecast).summary()


def trial(seed, model, **population):
    """For churners, revenue and value: the forecast, its limits and what came to pass."""
    frame = subscribers(seed=seed, **population)
    forecast = cox_forecast(frame, model, horizon=6, value_horizon=12)
    summary, active = summary_of(forecast), frame[frame["churn"] == 0]
    stay, price = (active["life"] - active["tenure"]).to_numpy(), active["price"].to_numpy()
    earned = (1 - 1.1 ** (-np.minimum(stay, 12) / 12)) / (np.log(1.1) / 12)
    actual = [(stay <= 6).sum(), price[stay <= 6].sum(), price @ earned]
    return [
        [summary[total], summary[f"{name}_lower"], summary[f"{name}_upper"], outcome]
        for (name, total), outcome in zip(TOTALS.items(), actual, strict=True)
    ]


def test_totals_are_unbiased_and_their_intervals_cover_what_happens():
    expected, lower, upper, actual = np.array([trial(seed, {}, n=800, whole_months=True) for seed in range(200)]).T
    assert expected.mean(axis=1) == pytest.approx(actual.mean(axis=1), rel=0.02)
    assert ((lower <= actual) & (actual <= upper)).mean(axis=1) == pytest.approx([0.95] * 3, abs=0.035)


def test_one_customers_error_is_tsiatis_s():
    forecast = cox_forecast(subscribers(whole_months=True), {"ties": "breslow"}, horizon=10)
    errors, model = forecast.errors, forecast.cox.model
    fit = fit_at(ModelRows.of(forecast.customers, forecast.config.model, model.design), model.coef)
    newcomer = forecast.active.take(np.array([0]))
    slopes = errors.of_probability(values_of(newcomer), model.score(newcomer), newcomer.duration, 10)
    at_ten = baseline_error(fit, rows=np.flatnonzero(model.baseline_time == 10))
    error = at_ten.std_error(model.design.matrix(values_of(newcomer), 1)[0], model.coef, model.covariance)
    assert np.sqrt(errors.variance(slopes)) == pytest.approx(error * (1 - forecast.probability[0]), rel=1e-8)


def test_limits_from_a_sample_are_close_to_those_from_everyone(monkeypatch):
    forecast = cox_forecast(subscribers(8000), {})
    whole = summary_of(forecast)
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 1500)
    forecast = replace(forecast)  # draws its sample again
    assert len(forecast.sample.rows) < len(forecast.active) / 2
    sampled = summary_of(forecast)
    for name, total in TOTALS.items():
        assert sampled[total] == whole[total]
        widths = [each[f"{name}_upper"] - each[f"{name}_lower"] for each in (sampled, whole)]
        assert widths[0] == pytest.approx(widths[1], rel=0.05)

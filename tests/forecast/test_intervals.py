"""Forecasts against what then happens, in simulations whose future is known."""

import numpy as np
import pytest

from survpipe.forecast import sample
from survpipe.forecast.finite import fit_at
from survpipe.forecast.sample import Sample
from survpipe.forecast.totals import Totals
from survpipe.forecast.uncertainty import Uncertainty
from survpipe.model.covariates import values_of
from survpipe.model.rows import ModelRows
from survpipe.stats.cox.baseline import baseline_error
from tests.forecast.cases import outlook_of, subscribers

TOTALS = {"churners": "expected_churners", "revenue": "revenue_at_risk", "value": "total_value"}


def errors_of(outlook):
    model = outlook.forecaster.model
    fit = fit_at(ModelRows.of(outlook.customers, outlook.config.model, model.design), model.coef)
    return fit, Uncertainty.of(outlook.grid, fit, model.covariance)


def summary_of(outlook):
    return Totals.of(outlook, errors_of(outlook)[1], Sample.of(outlook)).summary()


def trial(seed, model, **population):
    """For churners, revenue and value: the forecast, its limits and what came to pass."""
    frame = subscribers(seed=seed, **population)
    outlook = outlook_of(frame, model, horizon=6, value_horizon=12)
    summary, active = summary_of(outlook), frame[frame["churn"] == 0]
    stay, price = (active["life"] - active["tenure"]).to_numpy(), active["price"].to_numpy()
    earned = (1 - 1.1 ** (-np.minimum(stay, 12) / 12)) / (np.log(1.1) / 12)
    actual = [(stay <= 6).sum(), price[stay <= 6].sum(), price @ earned]
    return [
        [summary[total], summary[f"{name}_lower"], summary[f"{name}_upper"], outcome]
        for (name, total), outcome in zip(TOTALS.items(), actual, strict=True)
    ]


def test_totals_are_unbiased_and_their_intervals_cover_what_happens():
    forecast, lower, upper, actual = np.array([trial(seed, {}, n=800, whole_months=True) for seed in range(200)]).T
    assert forecast.mean(axis=1) == pytest.approx(actual.mean(axis=1), rel=0.02)
    assert ((lower <= actual) & (actual <= upper)).mean(axis=1) == pytest.approx([0.95] * 3, abs=0.035)


def test_one_customers_error_is_tsiatis_s():
    outlook = outlook_of(subscribers(whole_months=True), {"ties": "breslow"}, horizon=10)
    (fit, errors), model = errors_of(outlook), outlook.forecaster.model
    newcomer = outlook.active.take(np.array([0]))
    slopes = errors.of_probability(values_of(newcomer), model.score(newcomer), newcomer.duration, 10)
    at_ten = baseline_error(fit, rows=np.flatnonzero(model.baseline_time == 10))
    error = at_ten.std_error(model.design.matrix(values_of(newcomer), 1)[0], model.coef, model.covariance)
    assert np.sqrt(errors.variance(slopes)) == pytest.approx(error * (1 - outlook.probability[0]), rel=1e-8)


def test_limits_from_a_sample_are_close_to_those_from_everyone(monkeypatch):
    outlook = outlook_of(subscribers(8000), {})
    whole = summary_of(outlook)
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 1500)
    assert len(Sample.of(outlook).rows) < len(outlook.active) / 2
    sampled = summary_of(outlook)
    for name, total in TOTALS.items():
        assert sampled[total] == whole[total]
        widths = [each[f"{name}_upper"] - each[f"{name}_lower"] for each in (sampled, whole)]
        assert widths[0] == pytest.approx(widths[1], rel=0.05)

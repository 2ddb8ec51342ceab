"""The calculator's aggregates. The report's browser tests run the script itself."""

import json

import numpy as np
from numpy.testing import assert_allclose

from survpipe.forecast.advice.calculator import MOST_BYTES, calculator_json
from tests.forecast.cases import MODELS, cox_forecast, subscribers


def text_of(forecast):
    return calculator_json(forecast)


def test_a_profile_gets_the_probability_of_the_same_customer_on_the_list():
    forecast = cox_forecast(subscribers(), MODELS["everything"])
    active = forecast.active
    for row in (0, 300, len(active) - 1):
        profile = {name: cells[row] for name, cells in (active.labels | active.numbers).items()}
        probability, extrapolated = forecast.cox.profile_probability(profile, active.duration[row], 3)
        assert_allclose(probability, forecast.probability[row], rtol=1e-12)
        assert extrapolated == forecast.chances.extrapolated[row]


def test_the_spline_is_the_models_and_quotes_no_customer():
    frame = subscribers(300)
    frame["price"] += 0.00123
    forecast = cox_forecast(frame, MODELS["spline"])
    text = text_of(forecast)
    assert not any(f"{value:.4f}" in text for value in frame["price"].agg(["min", "max"]))
    spline, values = json.loads(text)["covariates"][1]["spline"], np.linspace(0, 150, 601)
    piece = np.searchsorted(spline["knots"], values, side="right")
    offset = values - np.take(spline["knots"], np.maximum(piece - 1, 0))
    columns = np.einsum("rpc,rp->rc", np.array(spline["polynomials"])[piece], offset[:, None] ** np.arange(4))
    assert_allclose(columns, forecast.cox.model.design.covariates["price"].encode(values), atol=1e-7)


def test_many_churn_times_are_thinned_within_the_stated_error():
    forecast = cox_forecast(subscribers(30_000), MODELS["strata"])
    text, model = text_of(forecast), forecast.cox.model
    content, times = json.loads(text), np.linspace(0, 30, 5000)
    assert content["thinned"]
    assert len(text) < MOST_BYTES
    for place, stratum in enumerate(content["strata"]):
        kept = np.take(stratum["hazard"], np.searchsorted(stratum["time"], times, side="right") - 1)
        assert np.abs(kept - model.baseline_at(place, times)).max() < stratum["hazard_error"] + 1e-9 < 0.002
        assert min(stratum["gap_rate"]) > 0


def test_too_many_strata_give_no_calculator():
    frame = subscribers()
    assert text_of(cox_forecast(frame.assign(region=(frame.index % 101).astype(str)), MODELS["strata"])) is None

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.forecast import brute
from tests.forecast.cases import MODELS, cox_forecast, subscribers


def customers_of(tenure, churn, **columns):
    frame = pd.DataFrame({"tenure": tenure, "churn": churn, "contract": "Annual", "region": "North", "price": 50.0})
    return frame.assign(id=frame.index.astype(str), **columns)


@pytest.mark.parametrize("whole_months", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_probability_remaining_time_and_value_match_brute_force(model, whole_months):
    forecast = cox_forecast(subscribers(whole_months=whole_months), MODELS[model], horizon=5)
    forecaster, scores, compared = forecast.cox, forecast.scores, 0
    for row in range(0, len(forecast.active), 41):
        tenure = forecast.active.duration[row]
        end = forecaster.model.follow_up[scores.stratum[row]]
        if brute.hazard_between(forecaster, scores, row, tenure, min(tenure + 5, end)) > 0:
            hazard = brute.hazard_between(forecaster, scores, row, tenure, tenure + 5)
            assert_allclose(forecast.probability[row], 1 - np.exp(-hazard), rtol=1e-10)
            compared += 1
        assert forecast.chances.extrapolated[row] == (tenure + 5 > end)
        expected = brute.remaining(forecaster, scores, row, tenure, 24, np.log(1.1) / 12)
        assert_allclose(forecast.remaining[:2, row], expected[:2], rtol=1e-6 if whole_months else 2e-3)
        assert_allclose(forecast.remaining[2, row], expected[2], rtol=0.05)
    assert compared > 15


def test_without_a_model_it_is_the_ratio_of_the_curve():
    # Survival is 5/6 after month 1, x 3/4 after month 2, and x 1/2 after month 4.
    forecast = cox_forecast(customers_of([1, 1, 2, 2, 4, 6], [1, 0, 1, 0, 1, 0]), horizon=3)
    assert_allclose(forecast.probability[:2], [1 - 3 / 4 * 1 / 2, 1 / 2])
    # With under 20 churners the tail is the mean hazard of all 16 months at risk.
    churners = -(6 * np.log(5 / 6) + 4 * np.log(3 / 4) + 2 * np.log(1 / 2))
    assert_allclose(forecast.probability[2], 1 - np.exp(-3 * (churners + 0.5) / (16 + 0.5 * 16 / 3)))
    assert forecast.chances.extrapolated.tolist() == [False, False, True]


def test_customers_near_the_end_of_follow_up_are_not_safe():
    forecast = cox_forecast(subscribers(20_000), {})
    last = forecast.active.duration > 29.5
    rate = 0.025 * np.exp(0.9 * (forecast.active.labels["contract"] == "Monthly") + 0.008 * (forecast.revenue - 70))
    assert forecast.chances.extrapolated[last].all()
    assert_allclose(forecast.probability[last], 1 - np.exp(-3 * rate[last]), rtol=0.2)


def test_ranking_depends_on_tenure_and_not_on_the_score_alone():
    forecast = cox_forecast(subscribers(4000, shape=0.5), {})
    by_score = np.argsort(-forecast.scores.linear_predictor[:, 0])[:300]
    assert 0 < len(np.intersect1d(by_score, forecast.ranking[:300])) < 220


def test_smoothing_does_not_count_a_renewal_cliff_twice():
    frame = customers_of([*[12] * 300, *[24] * 400, *range(1, 24)], [*[1] * 500, *[0] * 223])
    forecast = cox_forecast(frame, horizon=3)
    by_tenure = dict(zip(forecast.active.duration, forecast.probability, strict=True))
    assert 0 < by_tenure[3] < 0.001
    assert by_tenure[10] == pytest.approx(300 / 712)


def test_a_horizon_shorter_than_the_gap_between_tenures_gets_its_share_of_the_next_step():
    frame = subscribers(5000, whole_months=True)
    half, whole = (cox_forecast(frame, {}, horizon=horizon) for horizon in (0.5, 1))
    early = whole.active.duration < 20
    assert_allclose((1 - half.probability[early]) ** 2, 1 - whole.probability[early])


@pytest.mark.parametrize(
    "model",
    [{}, {"reference": {"contract": "Lifetime"}}, {"covariates": ["price"], "strata": ["contract"]}],
    ids=["level", "reference", "stratum"],
)
def test_a_level_without_churn_is_credited_with_about_half_a_churner(model):
    frame = subscribers()
    frame.loc[:59, ["contract", "churn"]] = ["Lifetime", 0]
    forecast = cox_forecast(frame, model)
    quiet = np.asarray(forecast.active.labels["contract"] == "Lifetime")
    monthly_hazard = -np.log1p(-forecast.probability[quiet]) / 3
    assert 0.25 < monthly_hazard.mean() * frame["tenure"][:60].sum() < 1.5
    others = cox_forecast(frame[60:].reset_index(drop=True), model if "strata" in model else {})
    assert forecast.probability[~quiet].sum() == pytest.approx(others.probability.sum(), rel=0.01)


@pytest.mark.parametrize("model", MODELS)
def test_nobody_has_zero_risk_and_the_order_of_rows_is_immaterial(model):
    frame = subscribers(200)
    settings = MODELS[model]
    forecasts = [cox_forecast(rows.reset_index(drop=True), settings, horizon=0.2) for rows in (frame, frame[::-1])]
    assert forecasts[0].probability.min() > 1e-5
    assert_allclose(forecasts[0].probability, forecasts[1].probability, rtol=1e-5)


def test_a_level_without_churn_leaves_the_others_the_chances_of_the_reported_model():
    frame = subscribers()
    frame.loc[:59, ["contract", "churn"]] = ["Lifetime", 0]
    forecast, others = cox_forecast(frame, {}), cox_forecast(frame[60:].reset_index(drop=True), {})
    kept, inside = np.asarray(forecast.active.labels["contract"] != "Lifetime"), others.active.duration < 20
    assert forecast.probability[kept][inside] == pytest.approx(others.probability[inside], rel=1e-6)

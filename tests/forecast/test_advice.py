"""Drivers and recommendations."""

import numpy as np
import pytest

from survpipe.stats.core.power import customers_per_arm, smallest_reduction
from tests.forecast.cases import MODELS, run_forecast, subscribers


def true_rate(monthly, price):
    return 0.025 * np.exp(0.9 * monthly + 0.008 * (price - 70))


@pytest.mark.parametrize(
    "model",
    [{"covariates": ["region", "price", "contract"]}, {"covariates": ["region", "price"], "strata": ["contract"]}],
    ids=["covariate", "stratum"],
)
def test_drivers_recover_the_truth_in_customers_and_months(tmp_path, model):
    frame = subscribers(8000)
    drivers = run_forecast(frame, tmp_path, model).table("drivers")
    assert drivers["variable"].tolist() == ["contract", "price", "region"]
    assert drivers["strong"].tolist() == [True, True, False]
    contract, price = drivers.iloc[0], drivers.iloc[1]
    assert contract["comparison_text"] == "Monthly against Annual"
    assert (price["value"], price["other_value"]) == pytest.approx((95, 45), abs=1.1)
    assert price["hazard_ratio"] == pytest.approx(np.exp(0.008 * 50), rel=0.08)
    assert np.isnan(contract["hazard_ratio"]) == ("strata" in model)

    annual, monthly = true_rate(0, frame["price"]), true_rate(1, frame["price"])
    lost = (np.expm1(-24 * monthly) / monthly - np.expm1(-24 * annual) / annual).mean()
    concerned = (frame["churn"] == 0) & (frame["contract"] == "Monthly")
    excess = (np.exp(-3 * annual) - np.exp(-3 * monthly))[concerned].sum()
    assert contract["customers"] == concerned.sum()
    assert 0.9 * lost < contract["time_lost_lower"] < lost < contract["time_lost_upper"] < 1.15 * lost
    assert 0.8 * excess < contract["excess_lower"] < excess < contract["excess_upper"] < 1.2 * excess


@pytest.mark.parametrize("model", ["periods", "interaction"])
def test_no_single_hazard_ratio_is_given_where_it_varies(tmp_path, model):
    drivers = run_forecast(subscribers(), tmp_path, MODELS[model]).table("drivers")
    assert drivers["hazard_ratio"].isna().all()
    assert drivers["strong"].all()


@pytest.mark.parametrize("model", [None, {}], ids=["curve", "model"])
def test_a_clear_segment_is_recommended_with_its_experiment(tmp_path, model):
    frame = subscribers(4000)
    table = run_forecast(frame, tmp_path, model, groups=["region", "contract"]).table("recommendations")
    first, members = table.iloc[0], frame[(frame["churn"] == 0) & (frame["contract"] == "Monthly")]
    assert table["variable"].tolist() == ["contract", *["price"] * (model is not None)]
    assert (first["level"], first["active"], first["window_basis"]) == ("Monthly", len(members), "tenure")
    assert first["churn_probability"] == pytest.approx(
        (1 - np.exp(-3 * true_rate(1, members["price"]))).mean(), rel=0.1
    )
    assert members["tenure"].between(first["window_start"], first["window_end"]).mean() == pytest.approx(0.53, abs=0.07)
    assert first["per_arm"] == customers_per_arm(first["churn_probability"], 0.2)
    assert not first["large_enough"]
    assert first["smallest_reduction"] > 0.2


def test_the_window_is_the_renewal_cliff_when_there_is_one(tmp_path):
    frame = subscribers(6000, whole_months=True)
    leaves = (frame["tenure"] >= 12) & (np.random.default_rng(1).random(len(frame)) < 0.5)
    frame.loc[leaves, ["tenure", "churn"]] = [12, 1]
    first = run_forecast(frame, tmp_path, {}).table("recommendations").iloc[0]
    assert (first["window_basis"], first["window_start"], first["window_end"]) == ("spike", 11, 12)


@pytest.mark.parametrize("seed", range(8))
def test_pure_noise_gives_no_recommendation(tmp_path, seed):
    frame = subscribers(1000, seed, effect=0)
    frame["shop"] = np.random.default_rng(seed).choice(list("ABCDEFGHIJKLMNOP"), len(frame))
    model = {"covariates": ["contract", "price"], "strata": ["region"]} if seed % 2 else None
    job = run_forecast(frame, tmp_path, model, groups=["contract", "region", "shop"])
    assert not job.has("tables/recommendations.csv")


def test_sample_sizes_are_those_of_r():
    # power.prop.test(p1 = p, p2 = 0.8 * p, power = 0.8)$n: 3212.94 and 387.34
    assert [customers_per_arm(p, 0.2) for p in (0.1, 0.5)] == [3213, 388]
    assert smallest_reduction(0.1, 3213) == 0.2
    assert np.isnan(smallest_reduction(0.01, 20))


@pytest.mark.parametrize("active", [49, 50])
def test_a_segment_needs_fifty_active_customers(tmp_path, active):
    frame = subscribers(3000)
    frame = frame.drop(frame.query("contract == 'Monthly' and churn == 0").index[active:])
    table = run_forecast(frame, tmp_path, {"covariates": ["contract"]}).optional_table("recommendations")
    assert ([] if table is None else table["active"].tolist()) == [50] * (active == 50)


def test_a_driver_is_not_sized_past_follow_up(tmp_path):
    assert set(run_forecast(subscribers(), tmp_path, {}, horizons=[12, 100]).table("drivers")["time_horizon"]) == {12}


def test_a_rare_level_does_not_make_a_driver_of_two_alike_ones(tmp_path):
    frame = subscribers(3000)
    frame.loc[:11, ["region", "churn"]] = "Island", 1
    frame.loc[:11, "tenure"] = np.linspace(0.2, 2, 12)
    job = run_forecast(frame, tmp_path, {"covariates": ["region", "contract"]})
    region = job.table("drivers").set_index("variable").loc["region"]
    assert region["p_holm"] < 1e-6
    assert region["time_lost_lower"] < 0
    assert not region["strong"]

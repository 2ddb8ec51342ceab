from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from survpipe.data.tables import read_csv
from survpipe.forecast.advice.actions import control_flags
from tests.forecast.cases import COX, MODELS, flexible_forecast, run_forecast, subscribers

MONEY = {"revenue": "price"}


def actions(job):
    return read_csv(job.folder / "customers/at_risk.csv")


@pytest.mark.parametrize(("method", "model"), [*product(["auto", "cox"], ["none", "everything"]), ("cox", "lasso")])
def test_the_list_holds_every_active_customer_and_the_tables_add_up_to_it(tmp_path, method, model):
    frame = subscribers(600)
    job = run_forecast(
        frame, tmp_path, MODELS.get(model), MONEY, groups=["contract"], forecast=COX | {"method": method}
    )
    listed, summary = actions(job), job.table("forecast_summary").iloc[0]
    assert sorted(listed["id"]) == sorted(frame["id"][frame["churn"] == 0])
    assert listed["churn_probability"].is_monotonic_decreasing
    assert listed["risk_decile"].is_monotonic_increasing
    assert np.ptp(job.table("forecast_deciles")["customers"]) <= 1
    assert summary["basis"] == ("curve" if (method, model) == ("cox", "none") else "model")
    assert job.has("work/calculator.json") == (summary["basis"] == "model")
    path = job.table("forecast_path").set_index("time")
    assert_allclose(path["churners"][[0, 3]], [0, summary["expected_churners"]])
    assert_allclose(path["revenue"][0] - path["revenue"][3], summary["revenue_at_risk"])
    assert path["customers_upper"][3] == summary["active"] - summary["churners_lower"]
    assert_allclose(listed["revenue_at_risk"], listed["revenue"] * listed["churn_probability"])
    for total, column in [("expected_churners", "churn_probability"), ("total_value", "value")]:
        assert_allclose([summary[total], job.table("forecast_groups")[total].sum()], listed[column].sum())
    assert summary["churners_lower"] < summary["expected_churners"] < summary["churners_upper"]


def test_money_and_the_control_flag_are_absent_unless_asked_for(tmp_path):
    job = run_forecast(subscribers(300), tmp_path, {})
    tables = [actions(job), *map(job.table, ["forecast_summary", "forecast_groups", "forecast_deciles"])]
    words = ("revenue", "value", "remaining", "control")
    assert not [name for table in tables for name in table if any(word in name for word in words)]


def test_unscored_customers_stay_on_the_list_and_in_the_totals(tmp_path):
    frame = subscribers(800)
    first, second, third = frame.index[frame["churn"] == 0][:3]
    frame.loc[first, "price"] = np.nan
    frame.loc[second, "region"] = None
    frame.loc[third, ["contract", "region"]] = [None, "Moon"]
    job = run_forecast(frame, tmp_path / "model", MODELS["strata"], MONEY, forecast=COX)
    unscored, summary = actions(job).tail(3), job.table("forecast_summary").iloc[0]
    assert unscored["reason"].tolist() == [
        "Not scored: price is missing",
        "Not scored: region is missing",
        "Not scored: contract is missing; the model never saw this region",
    ]
    assert unscored[["churn_probability", "risk_decile", "value"]].isna().all(axis=None)
    overall = actions(run_forecast(frame, tmp_path / "curve", forecast=COX)).set_index("id")["churn_probability"]
    assert (summary["unscored"], summary["revenue_missing"]) == (3, 1)
    assert_allclose(
        summary["expected_churners"], actions(job)["churn_probability"].sum() + overall[unscored["id"]].sum()
    )
    assert_allclose(summary["active_revenue"], actions(job)["revenue"].mean() * summary["active"])


def test_a_history_is_scored_by_its_latest_row(tmp_path):
    frame = subscribers(600).assign(entry=0.0)
    split = frame["tenure"] > 5
    before, after = frame[split].assign(tenure=5.0, churn=0), frame[split].assign(entry=5.0)
    whole = actions(run_forecast(frame, tmp_path / "whole", {}, {"entry": "entry"}, forecast=COX))
    history = pd.concat([frame[~split], before, after])
    pieces = actions(run_forecast(history, tmp_path / "pieces", {}, {"entry": "entry"}, forecast=COX))
    assert pieces["id"].tolist() == whole["id"].tolist()
    assert_allclose(pieces["churn_probability"], whole["churn_probability"], rtol=1e-6)


def test_each_active_subscription_of_a_customer_has_a_row(tmp_path):
    frame = subscribers(400)
    frame["id"] = [f"c{row // 2}" for row in range(400)]
    assert len(actions(run_forecast(frame, tmp_path, {}))) == (frame["churn"] == 0).sum()


def test_reasons_name_what_goes_with_a_higher_risk(tmp_path):
    frame = subscribers(3000)
    listed = actions(run_forecast(frame, tmp_path, {})).merge(frame, on="id")
    words = listed["risk_factors_text"]
    assert words.str.contains("contract is Monthly").equals(listed["contract"] == "Monthly")
    assert words[listed["price"] > 100].str.contains("high price").all()
    assert not words[listed["price"] < 70].str.contains("price").any()


def test_the_control_flag_depends_on_the_seed_and_the_id_alone(tmp_path):
    ids = pd.Series([f"c{number}" for number in range(20_000)])
    flags = control_flags(ids, 1, 0.1)
    assert flags.mean() == pytest.approx(0.1, abs=0.007)
    assert (flags & control_flags(ids, 2, 0.1)).mean() == pytest.approx(0.01, abs=0.003)
    # A campaign outlives library versions, so a change in the hash must not pass unseen.
    assert np.flatnonzero(flags)[:4].tolist() == [5, 9, 22, 67]
    listed = actions(run_forecast(subscribers(500), tmp_path, forecast={"control_share": 0.1}))
    assert listed["control"].tolist() == flags[listed["id"].str[1:].astype(int)].tolist()


THIN = {
    "nobody active": {"tenure": [1, 2, 3, 4, 5, 6], "churn": 1},
    "one churner": {"tenure": [1, 2, 3, 4, 5, 6], "churn": [0, 1, 0, 0, 0, 0]},
    "equal times": {"tenure": 4, "churn": [0, 1, 1, 0, 0, 0]},
    "all at time 0": {"tenure": 0, "churn": [0, 1, 1, 0, 0, 0]},
    "churn at time 0": {"tenure": [0, 0, 0, 2, 3, 9], "churn": [0, 1, 1, 0, 0, 0]},
    "the last one leaves": {"tenure": [1, 2, 3, 4, 5, 6], "churn": [0, 0, 0, 0, 0, 1]},
    "constant columns": {"tenure": [1, 2, 3, 4, 5, 6], "churn": [1, 0, 1, 0, 0, 0], "contract": "A", "price": 5},
    "nobody scored": {"churn": [1, 1, 1, 1, 0, 0], "price": [3, 1, 4, 2, None, None]},
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", ["everything", "lasso"])
@pytest.mark.parametrize("case", THIN)
def test_thin_data_gives_finite_figures(tmp_path, case, model):
    frame = subscribers(6).assign(**THIN[case])
    job = run_forecast(frame, tmp_path, MODELS[model] | {"time_varying": {}, "trusted": ["contract", "price"]}, MONEY)
    listed, summary = actions(job), job.table("forecast_summary").iloc[0]
    assert len(listed) == summary["active"] == (frame["churn"] == 0).sum()
    assert (listed["churn_probability"].dropna() > 0).all()
    assert listed["churn_probability"].count() == summary["scored"]
    assert 0 <= summary["churners_lower"] <= summary["expected_churners"] <= summary["churners_upper"] <= len(listed)
    assert not job.has("tables/recommendations.csv")


@pytest.mark.parametrize("label", ["Pop-up", None])
def test_the_money_of_a_few_is_not_the_total_less_the_other_rows(tmp_path, label):
    frame = subscribers(600)
    frame.loc[frame.index[frame["churn"] == 0][:3], "region"] = label
    job = run_forecast(frame, tmp_path, None, MONEY, groups=["region", "contract"])
    for name, size, money in [
        ("forecast_groups", "active", "total_value"),
        ("lifetime_value", "customers", "mean_revenue"),
    ]:
        table = job.table(name)
        regions = table[table["variable"] == "region"].sort_values(size)
        assert regions[money].isna().tolist() == [True] * (len(regions) - 2) + [False] * 2
        assert table[money][table["variable"] == "contract"].notna().all()


def test_nobody_is_sure_to_leave_without_a_scheduled_end():
    forecast = flexible_forecast(subscribers(effect=6.0), {}, horizon=6.0)
    assert forecast.probability.max() == pytest.approx(0.99)
    assert forecast.forecaster.chances(forecast.active, 36.0).probability.max() > 0.9999


@pytest.mark.parametrize("others", [0.0, np.nan])
def test_free_and_unpriced_customers_do_not_hide_the_price_of_three(tmp_path, others):
    frame, column = subscribers(600), MONEY["revenue"]
    frame[column] = others
    frame.loc[frame.index[frame["churn"] == 0][:3], column] = 499.0
    job = run_forecast(frame, tmp_path, None, MONEY, groups=["region"])
    for name in ("forecast_summary", "forecast_groups", "forecast_deciles", "forecast_path", "lifetime_value"):
        money = job.table(name).filter(regex="revenue(?!_missing)|value(?!_horizon)")
        assert money.shape[1] and money.isna().all(axis=None), name


def test_a_free_plan_with_three_payers_shows_no_money(tmp_path):
    frame, column = subscribers(600), MONEY["revenue"]
    frame["tier"] = np.resize(["free", "basic", "plus"], len(frame))
    free = frame.index[frame["tier"] == "free"]
    frame.loc[free.difference(free[frame["churn"][free] == 0][:3]), column] = 0
    groups = run_forecast(frame, tmp_path, None, MONEY, groups=["tier"]).table("forecast_groups").set_index("level")
    assert np.isnan(groups["active_revenue"]["free"]) and groups["active_revenue"].count() == 1

"""The last forecast against what happened."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from survpipe.changes.alerts import fired_alerts
from survpipe.changes.forecast_check import Prediction, check_forecast
from survpipe.changes.outcomes import FollowUp
from survpipe.changes.pairing import Pairing
from survpipe.config.schema import Config
from survpipe.data.customers import Customers, Facts
from survpipe.data.tables import read_csv
from survpipe.data.units import tenure_between
from survpipe.forecast.fitting import fit_forecaster
from survpipe.forecast.forecast import Forecast
from survpipe.model.estimation import fit_model
from tests.changes.exports import MODEL, MONTH, business, compared, dated_customers_on, export, finished_run, with_dates

EVERYONE = business()
OLD, NEW = export(EVERYONE, 730), export(EVERYONE, 775)
CONFIG = Config.model_validate({"data": {"id": "id"}, "model": MODEL})


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return finished_run(OLD, tmp_path_factory.mktemp("old"))


def action_list(job):
    return read_csv(job.folder / "customers/at_risk.csv")


def table_of(rows, repeats):
    ids, duration, event = map(np.array, zip(*rows, strict=True))
    facts = Facts([], [1.0], 1.0, repeats)
    return Customers(facts, pd.Series(ids), np.arange(len(ids)), pd.factorize(ids)[0], duration * 1.0, event == 1)


def followed(before, after):
    listed = np.flatnonzero(before.is_latest() & ~before.event)
    seen = FollowUp.of(before, listed, after, Pairing.by_id(before, CONFIG, after, CONFIG))
    return list(zip(np.nan_to_num(seen.time, nan=99).tolist(), seen.churned.tolist(), strict=True))


def simulated_check(size, seed, **shock):
    """The default forecaster's verdict and alert, for two dated exports that are 30 days apart."""
    before, after = (dated_customers_on(business(size, seed, **shock), day) for day in (730, 760))
    forecaster, _ = fit_forecaster(before, CONFIG, fit_model(before, CONFIG))
    listed = Forecast(forecaster.prepared(before), CONFIG, forecaster)
    seen = FollowUp.of(before, listed.rows, after, Pairing(before.customer, after.customer))
    elapsed = float(tenure_between(before.facts.as_of, after.facts.as_of, "months"))
    forecast, _ = Prediction.by(
        forecaster, listed.customers, listed.rows, listed.decile * 1.0, elapsed, after.facts.as_of
    )
    summary = check_forecast(forecast, seen)[1].assign(since_text="", until_text="")
    alerts = fired_alerts(CONFIG, {"forecast_check_summary": summary, "churn_groups": pd.DataFrame()})
    return summary["verdict"][0], "".join(alerts["alert"])


@pytest.mark.parametrize("dated", [True, False])
def test_the_check_is_the_list_that_the_previous_run_would_have_made_for_the_elapsed_time(dated, tmp_path):
    then, now = (with_dates(day) if dated else None for day in (730, 775))
    before = finished_run(OLD, tmp_path / "a", then)
    changes = compared(before, finished_run(NEW, tmp_path / "b", now))
    elapsed = float(tenure_between(then["as_of"], now["as_of"], "months")) if dated else 45 / MONTH
    exact = action_list(finished_run(OLD, tmp_path / "c", then, forecast={"horizon": elapsed}))
    joined = action_list(before)[["id", "risk_decile"]].merge(exact[["id", "churn_probability"]]).merge(NEW)
    by_decile = joined.groupby("risk_decile")[["churn_probability", "churn"]].mean()
    assert changes["forecast_check"]["actual"].to_numpy() == pytest.approx(by_decile["churn"])
    # With dates, the same days are a little more or less of a month for each customer.
    assert changes["forecast_check"]["predicted"].to_numpy() == pytest.approx(
        by_decile["churn_probability"], rel=0.04 if dated else 1e-6
    )
    total = changes.first("forecast_check_summary")
    assert (total.customers, total.vanished, total.censored, total.horizon) == (len(joined), 0, 0, 3)
    assert (total.elapsed, total.actual_churners) == pytest.approx((elapsed, joined["churn"].sum()))
    assert (total.basis, total.verdict) == ("model", "as_predicted")


def test_a_renewal_cliff_is_not_spread_over_the_horizon(tmp_path):
    """Half leave at month 12, and nobody else. One month on, only those who were at month 11 had that chance."""
    age, leaves = np.tile(np.arange(1, 21), 20), np.repeat([True, False], 200)

    def frame(age):
        churn = leaves & (age >= 12)
        return pd.DataFrame({"id": np.arange(400), "tenure": np.where(churn, 12, age), "churn": churn * 1})

    runs = [finished_run(frame(age + month), tmp_path / str(month), model=None) for month in (0, 1)]
    changes = compared(*runs)
    top = changes["forecast_check"].query("decile <= 2")
    assert (top["actual"] * top["customers"]).sum() == pytest.approx(10)
    total = changes.first("forecast_check_summary")
    assert (total.elapsed, total.basis) == (1, "curve")
    exact = action_list(finished_run(frame(age), tmp_path / "exact", model=None, forecast={"horizon": 1}))
    assert total.predicted_churners == pytest.approx(exact["churn_probability"].sum())
    spread = 1 - (1 - action_list(runs[0])["churn_probability"]) ** (1 / 3)
    assert total.predicted_churners != pytest.approx(spread.sum(), rel=0.05)


def test_without_the_previous_model_the_hazard_is_taken_as_constant(old, tmp_path):
    broken = type(old)("test", shutil.copytree(old.folder, tmp_path / "old"), old.config)
    (broken.folder / "model/forecaster.npz").unlink()
    total = compared(broken, finished_run(NEW, tmp_path / "new")).first("forecast_check_summary")
    expected = 1 - (1 - action_list(old)["churn_probability"]) ** (45 / MONTH / 3)
    assert total.basis == "constant_hazard" and total.predicted == pytest.approx(expected.mean())


def test_censored_customers_count_for_as_long_as_they_were_seen():
    """Of 5, one leaves at once and one is lost halfway. Of the 3 left, one leaves: 1 - 4/5 x 2/3. A sixth vanished."""
    before = table_of([(name, 3, 0) for name in "abcdef"] + [("g", 3.5, 1)], "none")
    seen = FollowUp(np.array([-0.2, 0.5, 0.8, 1, 1.4, np.nan]), np.array([1, 0, 1, 0, 1, 0]) == 1)
    total = check_forecast(Prediction(before, np.arange(6), np.full(6, 0.4), np.ones(6), 1.0), seen)[1].iloc[0]
    assert total["actual"] == pytest.approx(1 - 4 / 5 * 2 / 3)
    assert total[["customers", "censored", "vanished"]].tolist() == [5, 1, 1]


def test_repeat_subscriptions_are_told_apart():
    before = table_of([("a", 9, 1), ("a", 2, 0), ("b", 5, 0), ("c", 7, 0), ("c", 3, 0), ("d", 1, 0)], "subscriptions")
    after = [("a", 3, 0), ("a", 9, 1), ("b", 0.25, 0), ("b", 5.5, 1), ("c", 4, 0), ("c", 7.25, 1)]
    outcomes = [(1, False), (0.5, True), (0.25, True), (1, False), (99, False)]
    assert followed(before, table_of(after, "subscriptions")) == outcomes


def test_start_dates_tell_a_new_subscription_from_a_short_old_one():
    before = table_of([("a", 0.1, 0)], "none")
    before = replace(
        before, facts=replace(before.facts, as_of="2024-04-04"), start_date=np.array(["2024-04-01"], "M8[D]")
    )
    after = table_of([("a", 0.7, 0), ("a", 0.3, 1)], "subscriptions")
    after = replace(after, start_date=np.array(["2024-04-20", "2024-04-01"], "M8[D]"))
    assert followed(before, after) == [(pytest.approx(0.2), True)]


def test_a_history_is_followed_to_its_first_churn():
    before = table_of([("a", 2, 1), ("a", 6, 0), ("b", 4, 0), ("c", 1, 0)], "history")
    after = [("a", 2, 1), ("a", 6.5, 0), ("a", 7, 0), ("b", 5, 0), ("b", 4.25, 1), ("b", 4.75, 1)]
    assert followed(before, table_of(after, "history")) == [(1, False), (0.25, True), (99, False)]


def test_an_export_that_drops_its_leavers_is_not_good_news(old, tmp_path):
    left = NEW["id"].isin(OLD.query("churn == 0")["id"]) & (NEW["churn"] == 1)
    total = compared(old, finished_run(NEW[~left], tmp_path)).first("forecast_check_summary")
    assert (total.actual, total.vanished, total.verdict) == (0, left.sum(), "unclear")


@pytest.mark.parametrize(
    ("frame", "data", "words"),
    [
        (NEW, {"id": None}, "only row numbers"),
        (NEW.rename(columns={"id": "account"}), {"id": "account"}, "id column changed"),
        (OLD, None, "No time has passed"),
        (export(EVERYONE, 700), None, "older than"),
        (NEW.assign(id="X" + NEW["id"]), None, "No customer on the previous action list"),
        (NEW.assign(id=np.roll(NEW["id"], 1)), None, "given anew"),
        (NEW, {"time_unit": "days"}, "time unit changed"),
    ],
)
def test_the_check_is_skipped_with_its_reason(frame, data, words, old, tmp_path):
    changes = compared(old, finished_run(frame, tmp_path, data, model=None))
    assert words in changes.skipped["forecast_check"] and "forecast_check" not in changes


def test_a_sound_forecast_raises_no_alert_and_a_shock_does():
    assert [simulated_check(2000, seed)[1] for seed in range(5)] == [""] * 5
    assert simulated_check(2000, 0, shock=3) == ("more_churn", "churn_up")
    assert simulated_check(2000, 0, shock=0.2) == ("less_churn", "churn_down")

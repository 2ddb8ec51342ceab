"""The backtest, against really reading and running the export as of the earlier day."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from survpipe.data.units import tenure_between
from tests.changes.exports import (
    MODEL,
    OPENING,
    business,
    compared,
    config_for,
    export,
    finished_run,
    with_dates,
)
from tests.pipeline import run_steps

DAY = OPENING + timedelta(700)
ELAPSED = float(tenure_between(DAY, DAY + timedelta(90), "months"))
PLAIN = export(business(), 790)
PLAIN.loc[PLAIN["start"] > str(DAY + timedelta(60)), "plan"] = "newest"
EXPORTS = {
    "plain": (PLAIN, {}),
    "observed_from": (PLAIN, {"observed_from": OPENING + timedelta(300)}),
    "subscriptions": (PLAIN.assign(id=np.arange(len(PLAIN)) // 2), {}),
}


def backtested(frame, folder, data=None, day=DAY, **keys):
    config = config_for(frame, folder, with_dates(790) | (data or {}), backtest={"as_of": day}, **keys)
    return run_steps(config, folder, "read_data", "backtest")


@pytest.mark.parametrize("name", ["plain", "observed_from", "subscriptions"])
def test_the_backtest_equals_the_check_of_a_run_made_on_that_day(name, tmp_path):
    frame, data = EXPORTS[name]
    then = with_dates(700) | data | {"backdated": True}
    before = finished_run(frame, tmp_path / "a", then, forecast={"horizon": ELAPSED})
    changes = compared(before, finished_run(frame, tmp_path / "b", with_dates(790) | data))
    job = backtested(frame, tmp_path / "c", data)
    pd.testing.assert_frame_equal(
        job.table("backtest"), changes["forecast_check"], atol=0.02 * (name == "subscriptions")
    )
    columns = ["listed", "customers", "elapsed", "predicted", "actual", "lower", "upper", "verdict", "extrapolated"]
    pd.testing.assert_frame_equal(job.table("backtest_summary")[columns], changes["forecast_check_summary"][columns])


def test_it_needs_no_ids_and_no_model(tmp_path):
    total = backtested(PLAIN, tmp_path, {"id": None}, model=None).table("backtest_summary").iloc[0]
    active = PLAIN[(PLAIN["start"] <= str(DAY)) & ~(PLAIN["end"] <= str(DAY))]
    assert (total["basis"], total["customers"], total["as_of_text"]) == ("curve", len(active), str(DAY))
    assert total["actual_churners"] == pytest.approx(active["churn"].sum())


@pytest.mark.parametrize("days", [8, 12, 20, 40])
@pytest.mark.parametrize("model", [MODEL, {**MODEL, "penalty": {}}, {"covariates": ["price"], "strata": ["plan"]}])
def test_a_very_early_day_gives_a_result_or_a_reason(days, model, tmp_path):
    job = backtested(PLAIN, tmp_path, day=OPENING + timedelta(days), model=model)
    assert job.has("tables/backtest_summary.csv") != job.has("tables/backtest_not_estimable.csv")


def test_a_day_before_any_churn_is_explained(tmp_path):
    job = backtested(PLAIN, tmp_path, day=OPENING - timedelta(1))
    assert "Nobody had churned" in job.table("backtest_not_estimable")["reason"][0]

"""Arms against their control, and the alert on churn."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from survpipe.base.errors import Refusal
from survpipe.changes.experiment import compare_arms, experiment_table
from survpipe.changes.outcomes import FollowUp
from survpipe.config.monitoring import Experiment
from survpipe.data.tables import read_csv
from tests.changes.exports import (
    OPENING,
    business,
    compared,
    config_for,
    dated_customers_on,
    export,
    finished_run,
    with_dates,
)
from tests.pipeline import run_steps


def test_newcombes_own_example():
    """56 of 70 against 48 of 80, from Statistics in Medicine 17 (1998), method 10."""
    churned = np.r_[np.arange(70) < 56, np.arange(80) < 48]
    arm = pd.Categorical(["offer"] * 70 + ["none"] * 80)
    table = compare_arms(arm, "none", FollowUp(np.ones(150), churned), 1.0, np.full(150, 10.0))
    assert table["arm"].tolist() == ["none", "offer"]
    assert table.loc[1, ["difference", "lower", "upper"]].tolist() == pytest.approx([0.2, 0.0524, 0.3339], abs=5e-5)
    assert table.loc[1, "revenue_saved"] == pytest.approx(-140)


@pytest.mark.parametrize(("size", "control_share"), [(400, 0.5), (2000, 0.1)])
def test_a_placebo_is_called_an_effect_one_time_in_twenty(size, control_share):
    rng, verdicts = np.random.default_rng(size), []
    for _ in range(500):
        life, lost = rng.exponential(8, size), rng.exponential(10, size)
        arm = pd.Categorical(np.where(rng.random(size) < control_share, "control", "placebo"))
        table = compare_arms(arm, "control", FollowUp(np.minimum(life, lost), life <= lost), 1.0, None)
        verdicts.append(table["verdict"][1] == "clear")
    assert 0.025 <= np.mean(verdicts) <= 0.075


def test_the_clock_starts_on_the_day_for_those_active_then(tmp_path):
    everyone = business(3000, shock=0.4, shocked="plus")
    everyone["arm"] = everyone["plan"].map({"plus": "call", "basic": "None"})
    settings = {"arm": "ARM", "control": "none", "start": OPENING + timedelta(730)}
    config = config_for(export(everyone, 790), tmp_path, with_dates(790), model=None, experiment=settings)
    table = run_steps(config, tmp_path, "read_data", "measure_experiment").table("experiment").set_index("arm")
    taking_part = everyone.query("start <= 730 and end > 730")
    expected = (taking_part["end"] <= 790).groupby(taking_part["arm"]).agg(["size", "mean"]).loc[["None", "call"]]
    assert table[["customers", "churn_probability"]].to_numpy() == pytest.approx(expected.to_numpy())
    assert table.loc["call", "verdict"] == "clear"

    mistyped = config.model_copy(update={"experiment": config.experiment.model_copy(update={"control": "nome"})})
    with pytest.raises(Refusal, match="Did you mean 'None'"):
        run_steps(mistyped, tmp_path, "read_data")


def test_customers_who_are_older_than_a_log_take_part():
    customers = dated_customers_on(business(), 790)
    settings = Experiment(arm="plan", control="basic", start=OPENING + timedelta(730))
    in_log = replace(customers, older_than_log=customers.duration > 12)
    pd.testing.assert_frame_equal(experiment_table(in_log, settings), experiment_table(customers, settings))


def test_the_next_run_reads_out_the_lists_control_group(tmp_path):
    everyone, keys = business(4000), {"model": None, "forecast": {"control_share": 0.3}}
    before = finished_run(export(everyone, 730), tmp_path / "a", with_dates(730), **keys)
    listed = read_csv(before.folder / "customers/at_risk.csv")
    is_treated = everyone["id"].isin(listed.query("not control")["id"])
    everyone["end"] = everyone["end"].mask(is_treated, 730 + 2 * (everyone["end"] - 730))
    table = compared(before, finished_run(export(everyone, 820), tmp_path / "b", with_dates(820), **keys))["experiment"]
    left = listed["id"].isin(everyone.query("end <= 820")["id"]).groupby(listed["control"]).mean()
    assert table["churn_probability"].tolist() == pytest.approx([left[True], left[False]])
    assert table["verdict"][1] == "clear"


def test_the_alert_says_which_way_since_when_and_who(tmp_path):
    everyone = business(4000, shock=5, shocked="plus")
    runs = (finished_run(export(everyone, day), tmp_path / str(day), with_dates(day)) for day in (730, 760))
    [alert] = compared(*runs).records("alerts")
    assert alert.alert == "churn_up"
    assert all(words in alert.message_text for words in ("risen", "31 December 2021", "plan is plus"))
    assert "basic" not in alert.message_text

"""Causes, counts and intervals, from an export to the tables."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from survpipe import aalen_johansen, fit_cox
from survpipe.config.rules import conflicts
from survpipe.model.causes import is_failed_payment
from tests.pipeline import config_of, run_steps
from tests.stats.test_turnbull import checked_now_and_then

KEYS = {"groups": ["card"], "horizons": [6, 12]}


def two_ways_out(rows=3000, seed=0):
    """A prepaid card makes a failed payment four times as likely, and has nothing to do with cancelling."""
    rng = np.random.default_rng(seed)
    prepaid, age = rng.random(rows) < 0.3, rng.integers(20, 70, rows)
    ends = [rng.exponential(np.where(prepaid, 20, 80)), rng.exponential(30, rows), rng.uniform(0, 30, rows)]
    why = np.array(["payment failed", "cancelled", ""])[np.argmin(ends, axis=0)]
    columns = {"card": np.where(prepaid, "prepaid", "credit"), "age": age, "why": why, "churn": 1 * (why != "")}
    return pd.DataFrame({"id": range(rows), "tenure": np.ceil(np.min(ends, axis=0)), **columns})


def with_causes(frame, folder, data=None, **model):
    config = config_of(
        frame, folder, {"cause": "why", **(data or {})}, model={"covariates": ["card", "age"], **model}, **KEYS
    )
    return run_steps(config, folder, "read_data", "estimate_curves", "estimate_causes")


def test_each_cause_gets_its_incidence_and_its_own_model(tmp_path):
    frame = two_ways_out()
    job = with_causes(frame, tmp_path)
    assert job.table("causes")[["cause", "kind"]].to_numpy().tolist() == [
        ["cancelled", "other"],
        ["payment failed", "payment"],
    ]
    incidence, prepaid = job.table("incidence"), frame.query("card == 'prepaid'")
    lost = incidence.groupby(["variable", "level", "time"])["incidence"].sum()
    assert_allclose(lost + job.table("retention")["survival"].to_numpy(), 1)
    alone = aalen_johansen(prepaid.tenure, prepaid.churn, prepaid.why).at([6, 12])
    assert_allclose(incidence.query("level == 'prepaid'")["std_error"], alone.std_error.ravel())

    ratios = job.table("cause_coefficients").query("level == 'prepaid'").set_index("cause")
    assert ((ratios["lower"] < [1, 4]) & (ratios["upper"] > [1, 4])).all()
    X = np.column_stack([frame.card == "prepaid", frame.age])
    assert ratios["coef"]["cancelled"] == pytest.approx(fit_cox(frame.tenure, frame.why == "cancelled", X).coef[0])
    assert job.table("cause_models")["cross_check"].tolist() == ["agrees", "agrees"]
    contrasts = job.table("cause_contrasts")
    assert contrasts["verdict"].tolist() == ["clear", "unclear"]
    assert contrasts["chi_square"][0] == pytest.approx(np.ptp(ratios["coef"]) ** 2 / (ratios["std_error"] ** 2).sum())


def test_start_stop_rows_give_the_results_of_whole_ones(tmp_path):
    frame = two_ways_out(600)
    early = frame.query("tenure > 4").assign(tenure=4, churn=0, why="", entry=0)
    split = pd.concat([early, frame.assign(entry=np.where(frame.tenure > 4, 4, 0))])
    whole = with_causes(frame, tmp_path / "whole", time_varying={"card": [6]})
    parts = with_causes(split, tmp_path / "split", {"id": "id", "entry": "entry"}, time_varying={"card": [6]})
    for name in ("causes", "incidence", "cause_coefficients", "survival_summary", "kaplan_meier"):
        assert_frame_equal(parts.table(name), whole.table(name), rtol=1e-6)


def test_a_count_equals_repeated_rows(tmp_path):
    frame = two_ways_out(1000).assign(age=lambda table: table.age // 25).drop(columns="id")
    counted = frame.value_counts().reset_index(name="customers")
    rows, counts = (
        with_causes(frame, tmp_path / "rows"),
        with_causes(counted, tmp_path / "counts", {"count": "customers"}),
    )
    for name in ("retention", "logrank", "survival_summary", "incidence", "cause_coefficients"):
        assert_frame_equal(counts.table(name), rows.table(name), rtol=1e-6)


def test_rare_causes_are_pooled_and_too_few_get_no_model(tmp_path):
    frame = two_ways_out()
    frame.loc[frame.query("churn == 1").index[:6], "why"] = ["moved", "moved", "died", "Other", "fraud", "fraud"]
    job = with_causes(frame, tmp_path)
    assert job.table("causes").iloc[-1][["cause", "events", "pooled"]].tolist() == ["other", 6, 4]
    assert job.table("cause_models")["status"].tolist() == ["fitted", "fitted", "too_few"]


@pytest.mark.parametrize(
    "cause", ["payment_failed", "Card declined", "Non-payment", "past_due", "Expired card", "not_paid", "BILLING_ERROR"]
)
def test_a_failed_payment_is_known_by_its_name(cause):
    assert is_failed_payment(cause)


@pytest.mark.parametrize(
    "cause",
    [
        *("voluntary", "Too expensive", "missing_features", "Payment too high", "expired", "Missing payroll features"),
        *(
            "Related to billing",
            "Declined renewal",
            "Renewal declined",
            "Involuntary termination",
            "Overcharged in error",
        ),
    ],
)
def test_other_causes_are_no_failed_payments(cause):
    assert not is_failed_payment(cause)


def test_intervals_give_curves_and_leave_out_what_needs_exact_times(tmp_path):
    seen, gone = checked_now_and_then(0, 1200)
    frame = pd.DataFrame({"tenure": seen, "gone": gone, "card": ["credit", "prepaid"] * 600})
    config = config_of(frame, tmp_path, {"event": None, "gone_by": "gone"}, **KEYS, bootstrap={"replicates": 50})
    job = run_steps(config, tmp_path, "read_data", "estimate_curves", "time_churn")
    retention, summary = job.table("retention"), job.table("survival_summary")
    assert retention["level"].tolist() == ["", "", "credit", "credit", "prepaid", "prepaid"]
    assert (abs(retention["survival"] - np.exp(-retention["time"] / 15)) < 3 * retention["std_error"]).all()
    assert summary["median_lower"][0] < 15 * np.log(2) < summary["median_upper"][0]
    assert not any(name in job.tables() for name in ("kaplan_meier", "logrank", "hazard_by_tenure"))

    with_model = config_of(frame, tmp_path, {"event": None, "gone_by": "gone"}, model={"covariates": ["card"]})
    assert "data.gone_by" in conflicts(with_model)[0]


def test_a_difference_that_counts_alone_but_not_among_two_has_one_verdict(tmp_path):
    # Ten lives against the same ten, each 3 longer.
    frame = pd.DataFrame(
        {"tenure": np.r_[1:11, 4:14], "churn": 1, "plan": np.repeat(["a", "b"], 10), "side": ["x", "y"] * 10}
    )
    job = run_steps(config_of(frame, tmp_path, groups=["plan", "side"]), tmp_path, "read_data", "estimate_curves")
    assert 0.025 < job.table("logrank")["p_value"][0] < 0.05
    assert (
        job.table("logrank")["verdict"].tolist()
        == job.table("logrank_pairwise")["verdict"].tolist()
        == ["borderline", "unclear"]
    )


def test_a_change_of_plan_is_no_new_customer_and_a_return_is(tmp_path):
    rows = [
        ("a", "2023-01-10", "2023-02-10", "S"),
        ("a", "2023-02-10", None, "L"),
        ("b", "2023-01-20", "2023-02-05", "S"),
    ]
    frame = pd.DataFrame([*rows, ("b", "2023-03-15", None, "S")], columns=["id", "start", "end", "plan"])
    data = {
        "duration": None,
        "event": None,
        "id": "id",
        "start_date": "start",
        "end_date": "end",
        "as_of": "2023-04-30",
    }
    job = run_steps(
        config_of(frame, tmp_path, data, groups=["plan"]), tmp_path, "read_data", "estimate_curves", "time_churn"
    )
    assert job.table("survival_summary")["n"].tolist() == [3, 1, 3]
    assert job.table("kaplan_meier").query("variable == ''")["n_censor"].sum() == 2
    months = job.table("calendar_churn")[["active_at_start", "new", "churned"]]
    assert months.to_numpy().tolist() == [[0, 2, 0], [2, 0, 1], [1, 1, 0], [2, 0, 0]]
    assert job.table("cohort_retention").drop_duplicates("cohort_text")["customers"].tolist() == [2, 1]

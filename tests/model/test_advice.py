"""The diagnostics find what was planted, and the lines that they print mend it."""

import numpy as np
import pandas as pd
import pytest
import yaml
from pytest import approx

from survpipe.config.model import Model
from survpipe.model.config_lines import config_lines
from survpipe.model.verdicts import verdicts
from tests.model.cases import fitted, simulated

CHECKS = ("check_hazards", "check_form", "validate_cox", "review_model")


def failing(job, table):
    rows = job.table(table)
    return list(rows["variable"][rows["verdict"] == "fail"])


def test_the_clean_scenario_passes_and_gets_no_advice(tmp_path):
    job = simulated(tmp_path, "clean", *CHECKS)
    assert (job.table("ph_test")["p_value"] > 0.05).all()
    assert (job.table("functional_form")["p_value"] > 0.05).all()
    assert not [name for name in job.artefacts() if "mend" in name or "doubts" in name]
    assert job.table("model_verdict")["verdict"][0] == "pass"


def test_the_printed_lines_mend_a_fading_effect(tmp_path):
    before = simulated(tmp_path / "before", "fading", *CHECKS)
    assert failing(before, "ph_test") == ["contract_type"]
    assert before.table("ph_test")["drift"][0] > 2
    after = simulated(tmp_path / "after", "fading", *CHECKS, lines=before.table("mend")["config_text"][0])
    assert (after.table("ph_test")["p_value"] > 0.05).all()
    monthly = after.table("cox_coefficients").query("level == 'Monthly'")
    assert list(monthly["period_start"]) == [0, 6]
    assert (monthly["lower"] < [4, 1]).all()
    assert (monthly["upper"] > [4, 1]).all()
    assert list(monthly["true_hazard_ratio"]) == approx([4, 1])


def test_the_printed_lines_mend_a_curved_effect(tmp_path):
    before = simulated(tmp_path / "before", "curved", *CHECKS)
    assert failing(before, "functional_form") == ["monthly_charges"]
    assert before.table("functional_form")["gap"][0] > 2
    lines = before.table("mend")["config_text"][0]
    after = simulated(tmp_path / "after", "curved", *CHECKS, "predict_effects", lines=lines)
    assert after.table("functional_form")["p_value"][0] > 0.05
    curve = after.table("spline_curves")
    planted = np.exp(0.45 * ((curve["value"] - 90) ** 2 - (curve["reference_value"] - 90) ** 2) / 1200)
    assert planted.between(curve["lower"], curve["upper"]).mean() > 0.9
    assert np.abs(np.log(curve["hazard_ratio"] / planted)).max() < 0.35


def test_a_covariate_with_many_levels_is_mended_by_strata(tmp_path):
    rng = np.random.default_rng(4)
    region = rng.integers(12, size=2400)
    frame = pd.DataFrame(
        {"customer_id": range(2400), "region": [f"r{code}" for code in region], "fee": rng.normal(size=2400)}
    )
    frame["tenure"], frame["churn"] = 10 * rng.weibull(np.where(region % 2, 0.6, 2.0)), rng.random(2400) < 0.8
    job = fitted(tmp_path, *CHECKS, frame=frame, covariates=["region", "fee"], reference={"region": "r1"})
    changes = yaml.safe_load(job.table("mend")["config_text"][0])
    assert changes == {"covariates": ["fee"], "strata": ["region"], "reference": {}}


def test_a_verdict_weighs_size_and_the_number_of_tests():
    p_values, sizes = np.array([1e-9, 1e-9, 0.04, 0.5, np.nan]), np.array([2, 1.05, 2, 2, np.nan])
    assert list(verdicts(p_values, sizes)) == ["fail", "small", "borderline", "pass", "untested"]


def test_config_lines_quote_odd_names():
    cuts = {name: [1.5, 6.0] for name in ["NO", "a: b, {c}", "fee # net", "01", "東京"]}
    lines = config_lines(Model(covariates=list(cuts)), Model(covariates=list(cuts), time_varying=cuts))
    assert "\n" not in lines
    assert yaml.safe_load(lines) == {"time_varying": cuts}


def test_periods_are_not_advised_beside_a_strength_that_they_would_multiply(tmp_path):
    job = simulated(tmp_path, "fading", *CHECKS, penalty={"strength": 0.01, "l1_ratio": 0.5})
    assert yaml.safe_load(job.table("mend")["config_text"][0])["penalty"] == {"l1_ratio": 0.5, "strength": "cv"}


def test_no_mend_is_printed_when_one_term_would_still_drift(tmp_path):
    rng = np.random.default_rng(1)
    a, b, c = rng.choice([-1, 1], (3, 3000))
    tenure = 10 * rng.exponential(size=3000) ** np.exp(0.3 * a * b + 0.3 * c)
    frame = pd.DataFrame({"customer_id": range(3000), "a": a, "b": b, "c": c, "tenure": tenure, "churn": 1})
    job = fitted(tmp_path, *CHECKS, frame=frame, covariates=list("abc"), interactions=[["a", "b"]])
    assert job.table("mend").loc[0, ["verdict", "config_text"]].tolist() == ["none_found", ""]
    assert job.table("model_verdict")["verdict"][0] != "pass"


def business(seed, faults, rows=3000):
    """Month by month, with the named faults planted. The fee is all but fixed by the plan and an add-on."""
    rng, month = np.random.default_rng(seed), np.arange(1, 37)
    contract, plan = rng.choice(["Monthly", "Annual"], rows), rng.choice(3, rows)
    add_on, age = rng.integers(2, size=rows), rng.uniform(20, 70, rows).round()
    log_rate = np.tile(-4 + 0.35 * plan - 0.4 * add_on + 0.6 * (contract == "Monthly"), (36, 1)).T
    if "renewals" in faults:
        log_rate += np.outer(contract == "Annual", np.where(month % 12, -1.5, 2.6))
    if "fading" in faults:
        log_rate += np.outer(plan == 2, 1.3 * (month <= 3))
    if "bend" in faults:
        log_rate += 0.002 * (age[:, None] - 45) ** 2 - 0.4
    leaves, seen = rng.random((rows, 36)) < -np.expm1(-np.exp(log_rate)), rng.integers(6, 37, rows)
    last = np.where(leaves.any(axis=1), leaves.argmax(axis=1) + 1, 99)
    columns = {"contract": contract, "plan": np.array(list("SML"))[plan], "add_on": add_on, "age": age}
    columns["fee"] = (20 + 25 * plan + 10 * add_on + rng.normal(size=rows)).round(2)
    return pd.DataFrame({"customer_id": range(rows), "tenure": np.minimum(last, seen), "churn": last <= seen} | columns)


@pytest.mark.parametrize(
    "faults", [["renewals"], ["fading"], ["bend"], ["fading", "bend"], ["renewals", "fading", "bend"]], ids="+".join
)
def test_the_pasted_mend_gives_a_sound_model(tmp_path, faults):
    frame, model = business(len(faults), faults), {"covariates": ["contract", "plan", "add_on", "age", "fee"]}
    before = fitted(tmp_path / "before", *CHECKS, frame=frame, **model)
    mend = before.table("mend").iloc[0]
    assert (before.table("model_verdict")["verdict"][0], mend["verdict"]) == ("borderline", "found")
    assert mend["held_out_gain"] > 0
    assert before.table("mend_changes")["variable"].nunique() <= len(faults) + 1

    after = fitted(tmp_path / "after", *CHECKS, frame=frame, **model | yaml.safe_load(mend["config_text"]))
    assert not [name for name in after.artefacts() if "mend" in name or "doubts" in name]
    assert after.table("cox_coefficients")["hazard_ratio"].dropna().between(0.02, 50).all()
    assert after.table("validation_horizons")["brier"].sum() < before.table("validation_horizons")["brier"].sum()


def test_a_fault_too_faint_for_the_small_sample_is_still_mended(tmp_path, monkeypatch):
    monkeypatch.setattr("survpipe.model.mend.SEARCH_ROWS", 60)
    assert simulated(tmp_path, "fading", *CHECKS).table("mend")["verdict"][0] == "found"


def test_an_absurd_ratio_fails_the_model_but_a_small_unit_does_not(tmp_path):
    rng = np.random.default_rng(0)
    flag, share = rng.integers(2, size=2000), rng.normal(size=2000) / 1000
    frame = pd.DataFrame({"customer_id": range(2000), "flag": np.where(flag, "on", "off"), "share": share, "churn": 1})
    frame["tenure"] = rng.exponential(np.exp(-5.5 * flag - 500 * share))
    job = fitted(tmp_path, *CHECKS, frame=frame, covariates=["flag", "share"], trusted=["flag"])
    assert job.table("cox_coefficients")["hazard_ratio"][1] > 1e100
    assert job.table("model_doubts").query("doubt == 'absurd'")["variable"].tolist() == ["flag"]
    assert job.table("model_verdict")["verdict"][0] == "fail"

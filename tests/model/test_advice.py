"""The diagnostics find what was planted, and the lines that they print mend it."""

import numpy as np
import pandas as pd
import yaml
from pytest import approx

from survpipe.config.model import Model
from survpipe.model.config_lines import config_lines
from survpipe.model.verdicts import verdicts
from tests.model.cases import fitted, simulated

CHECKS = ("check_hazards", "check_form")


def failing(job, table):
    rows = job.table(table)
    return list(rows["variable"][rows["verdict"] == "fail"])


def test_the_clean_scenario_passes_and_gets_no_advice(tmp_path):
    job = simulated(tmp_path, "clean", *CHECKS)
    assert (job.table("ph_test")["p_value"] > 0.05).all()
    assert (job.table("functional_form")["p_value"] > 0.05).all()
    assert not [name for name in job.artefacts() if "advice" in name]


def test_the_printed_lines_mend_a_fading_effect(tmp_path):
    before = simulated(tmp_path / "before", "fading", *CHECKS)
    assert failing(before, "ph_test") == ["contract_type"]
    assert before.table("ph_test")["drift"][0] > 2
    after = simulated(tmp_path / "after", "fading", *CHECKS, lines=before.table("ph_advice")["config_text"][0])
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
    lines = before.table("form_advice")["config_text"][0]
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
    changes = yaml.safe_load(job.table("ph_advice")["config_text"][0])
    assert changes == {"covariates": ["fee"], "strata": ["region"], "reference": {}}


def test_a_verdict_weighs_size_and_the_number_of_tests():
    p_values, sizes = np.array([1e-9, 1e-9, 0.04, 0.5, np.nan]), np.array([2, 1.05, 2, 2, np.nan])
    assert list(verdicts(p_values, sizes)) == ["fail", "small", "borderline", "pass", "untested"]


def test_config_lines_quote_odd_names():
    cuts = {name: [1.5, 6.0] for name in ["NO", "a: b, {c}", "fee # net", "01", "東京"]}
    lines = config_lines(Model(covariates=list(cuts)), {"time_varying": cuts, "strata": []})
    assert "\n" not in lines
    assert yaml.safe_load(lines) == {"time_varying": cuts}


def test_periods_are_not_advised_beside_a_strength_that_they_would_multiply(tmp_path):
    job = simulated(tmp_path, "fading", "check_hazards", penalty={"strength": 0.01, "l1_ratio": 0.5})
    assert yaml.safe_load(job.table("ph_advice")["config_text"][0])["penalty"] == {"l1_ratio": 0.5, "strength": "cv"}


def test_advice_names_a_drifting_term_that_it_cannot_mend(tmp_path):
    rng = np.random.default_rng(1)
    a, b, c = rng.choice([-1, 1], (3, 3000))
    tenure = 10 * rng.exponential(size=3000) ** np.exp(0.3 * a * b + 0.3 * c)
    frame = pd.DataFrame({"customer_id": range(3000), "a": a, "b": b, "c": c, "tenure": tenure, "churn": 1})
    job = fitted(tmp_path, "check_hazards", frame=frame, covariates=list("abc"), interactions=[["a", "b"]])
    assert job.table("ph_remedies").set_index("variable").loc["a × b", "p_value_after"] < 0.001

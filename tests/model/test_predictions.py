import numpy as np
import pytest
from pytest import approx

from tests.model.cases import fitted, tutorial

LIMITS = ["survival", "lower", "upper"]


def test_a_profile_has_the_curve_and_band_of_r_survfit(tmp_path):
    profile = {"contract_type": "monthly", "service_plan": "Premium", "monthly_charges": "100"}
    table = fitted(tmp_path, "predict_effects", keys={"profiles": {"one": profile}}).table("profile_survival")
    expected = [[0.778387715418, 0.739518179480, 0.812206464862], [0.370873185544, 0.310943071033, 0.430745656778]]
    assert table[LIMITS].to_numpy() == approx(np.array(expected))


def test_a_profile_follows_effects_that_vary_by_period(tmp_path):
    keys = {"profiles": {"one": {"contract_type": "Monthly", "monthly_charges": "100"}}}
    model = {"covariates": ["contract_type", "monthly_charges"], "time_varying": {"contract_type": [6]}}
    table = fitted(tmp_path, "predict_effects", keys=keys, **model).table("profile_survival")
    expected = [[0.698045721650, 0.661593434800, 0.731395794107], [0.265563712141, 0.228974006952, 0.303442705851]]
    assert table[LIMITS].to_numpy() == approx(np.array(expected))


@pytest.mark.parametrize("as_stratum", [False, True])
def test_an_adjusted_curve_is_the_mean_of_predicted_curves(tmp_path, as_stratum):
    model = {
        "covariates": ["monthly_charges"] + ["contract_type"] * (not as_stratum),
        "strata": ["contract_type"] * as_stratum,
    }
    job = fitted(tmp_path, "predict_effects", keys={"groups": ["contract_type"], "horizons": [12, 99]}, **model)
    coef, baseline, charges = (
        job.table("cox_coefficients")["coef"],
        job.table("baseline_hazard"),
        tutorial()["monthly_charges"],
    )
    hazard = baseline[baseline["stratum"].isin(["", "Monthly"]) & (baseline["time"] <= 12)]["cumulative_hazard"].max()
    risk = np.exp(coef[0] * (charges - charges.mean()) + (0 if as_stratum else coef[1]))
    monthly = job.table("adjusted_survival").query("level == 'Monthly'")["survival"]
    assert list(monthly) == approx([np.exp(-hazard * risk).mean(), np.nan], nan_ok=True)


def test_adjusted_survival_uses_everyone_where_the_drawn_curves_use_a_sample(tmp_path, monkeypatch):
    whole = fitted(tmp_path / "whole", "predict_effects").table("adjusted_survival")
    monkeypatch.setattr("survpipe.workflow.steps.predict_effects.MOST_ROWS_DRAWN", 100)
    job = fitted(tmp_path / "sampled", "predict_effects")
    assert job.table("adjusted_survival").equals(whole)
    assert set(job.table("adjusted_curves")["rows"]) == {100}

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from survpipe.data.artefacts import COX_MODEL
from survpipe.model import cross_check
from survpipe.workflow.stored_model import load_model
from tests.model.cases import fitted, simulated, tutorial
from tests.pipeline import run_steps

MODELS = {
    "breslow": {"ties": "breslow"},
    "cluster": {"covariates": ["monthly_charges"], "cluster": "service_plan"},
    "lasso": {"penalty": {"strength": 0.03}},
    "ridge": {"penalty": {"strength": 0.1, "l1_ratio": 0}},
    "everything": {
        "covariates": ["contract_type", "monthly_charges"],
        "strata": ["service_plan"],
        "splines": {"monthly_charges": 3},
        "time_varying": {"contract_type": [6, 12]},
        "interactions": [["contract_type", "monthly_charges"]],
    },
}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_phreg_agrees_on_every_kind_of_model(tmp_path, model):
    job = fitted(tmp_path, "cross_check", **model)
    assert list(job.table("cross_check")["phreg_coef"]) == approx(list(job.table("cox_coefficients")["coef"]), abs=1e-6)


def test_phreg_agrees_on_start_stop_rows(tmp_path):
    assert simulated(tmp_path, "plan_changes", "cross_check").table("cross_check")["difference"].max() < 1e-9


def test_a_level_without_churn_and_an_aliased_column_are_left_out(tmp_path):
    frame = tutorial()
    frame.loc[frame.index[frame["churn"] == 0][:4], "service_plan"] = "Trial"
    frame["doubled"] = 2 * frame["monthly_charges"]
    job = fitted(tmp_path, "cross_check", frame=frame, covariates=["service_plan", "monthly_charges", "doubled"])
    assert list(job.table("cox_coefficients")["status"]) == ["ok", "ok", "infinite", "ok", "aliased"]
    assert list(job.table("cross_check")["level"]) == ["Premium", "Standard", ""]


@pytest.mark.parametrize("model", [{}, MODELS["lasso"]], ids=["plain", "lasso"])
def test_a_disagreement_fails_the_run(tmp_path, model):
    job = fitted(tmp_path, **model)
    stored = load_model(job)
    replace(stored, coef=stored.coef + np.array([1e-3, 0, 0, 0])).write(tmp_path / COX_MODEL)
    with pytest.raises(cross_check.Disagreement, match="disagree on contract_type Monthly"):
        run_steps(job.config, tmp_path, "cross_check")


def test_large_data_are_checked_on_a_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(cross_check, "MOST_ROWS", 300)
    table = fitted(tmp_path, "cross_check").table("cross_check")
    assert set(table["rows"]) == {300}
    assert table["agrees"].all()


@pytest.mark.parametrize(("gap", "error", "fails"), [(1e-4, 1e-6, False), (1e-4, 1e-3, True), (1, 1e-3, True)])
def test_only_rounding_among_near_twins_is_excused(tmp_path, monkeypatch, gap, error, fails):
    frame = tutorial()
    frame["twin"] = frame["monthly_charges"] + 30 * gap * np.random.default_rng(0).normal(size=len(frame))
    job, real = fitted(tmp_path, frame=frame, covariates=["monthly_charges", "twin"]), cross_check.fit_phreg

    def slightly_off(rows, ours):
        theirs = real(rows, ours)
        return replace(theirs, std_error=theirs.std_error * (1 + error))

    monkeypatch.setattr(cross_check, "fit_phreg", slightly_off)
    if fails:
        with pytest.raises(cross_check.Disagreement):
            run_steps(job.config, tmp_path, "cross_check")
    else:
        reason = run_steps(job.config, tmp_path, "cross_check").table("cross_check_not_estimable")["reason"][0]
        assert "nearly alike" in reason

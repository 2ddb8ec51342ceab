from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import brier_score, concordance_index_censored
from sksurv.util import Surv

from survpipe.model.folds import assign_folds
from survpipe.model.held_out import Folds, predict_held_out
from survpipe.model.spells import outcome_ahead
from survpipe.workflow.steps import validate_cox as validation
from tests.pipeline import config_of, run_steps

HISTORY = {"id": "id", "entry": "entry"}


def simulated(size=600, effect=0.8, plan_effect=0.0, seed=0):
    rng = np.random.default_rng(seed)
    x, plan = rng.normal(size=size), rng.integers(0, 2, size)
    churn, seen = rng.exponential(20 / np.exp(effect * x + plan_effect * plan)), rng.uniform(5, 40, size)
    outcome = {"tenure": np.minimum(churn, seen), "churn": churn < seen}
    return pd.DataFrame({"id": range(size), **outcome, "x": x, "plan": np.array(["a", "b"])[plan]})


def validate(frame, folder, data=None, model=None, **keys):
    keys = {"horizons": [12], "model": {"covariates": ["x"], **(model or {})}, **keys}
    return run_steps(config_of(frame, folder, data, **keys), folder, "read_data", "fit_cox", "validate_cox")


def row(job, name="validation"):
    return job.table(name).iloc[0]


def test_equals_the_same_folds_in_scikit_survival(tmp_path):
    frame = simulated(300)
    job = validate(frame, tmp_path, model={"ties": "breslow"})
    y, X = Surv.from_arrays(frame.churn, frame.tenure), frame[["x"]].to_numpy()
    fold = assign_folds(job.customers.customer, job.customers.event, 5, seed=1)
    survival, pairs = np.empty(300), 0
    for test in (fold == k for k in range(5)):
        model = CoxPHSurvivalAnalysis().fit(X[~test], y[~test])
        survival[test] = [curve(12) for curve in model.predict_survival_function(X[test])]
        pairs += np.array(concordance_index_censored(y["event"][test], y["time"][test], model.predict(X[test]))[1:3])
    assert_allclose(row(job).held_out_concordance, pairs[0] / pairs.sum())
    assert_allclose(row(job, "validation_horizons").brier, brier_score(y, y, survival, 12)[1][0], rtol=1e-6)


def test_a_true_model_is_calibrated_and_lifts(tmp_path):
    job = validate(simulated(5000), tmp_path)
    calibration, lift = job.table("calibration"), job.table("lift")
    assert_allclose(calibration.observed, calibration.predicted, atol=0.06)
    assert_array_equal(lift.customers, 500)
    assert_allclose([lift.share_of_churn.sum(), lift.lift.mean()], 1)
    assert lift.lift[0] > 1.5 > 0.5 > lift.lift[9]
    assert row(job, "validation_horizons").skill > 0.1


@pytest.mark.parametrize(("size", "columns", "penalty"), [(200, 25, None), (120, 130, {"strength": 0.08})])
def test_noise_is_no_better_than_chance_when_held_out(tmp_path, size, columns, penalty):
    names, rows = [f"z{k}" for k in range(columns)], []
    for seed in range(6):
        noise = pd.DataFrame(np.random.default_rng(seed + 100).normal(size=(size, columns)), columns=names)
        frame, model = simulated(size, 0, seed=seed).join(noise), {"covariates": names, "penalty": penalty}
        rows.append(row(validate(frame, tmp_path / str(seed), model=model)))
    assert np.mean([each.apparent_concordance for each in rows]) > 0.6
    assert abs(np.mean([each.held_out_concordance for each in rows]) - 0.5) < 0.06


def test_nothing_about_a_fold_reaches_its_own_model(tmp_path):
    model = {"covariates": ["x", "plan"], "splines": {"x": 3}, "penalty": {"strength": "cv"}}
    config = config_of(simulated(120), tmp_path, model=model, validation={"folds": 2})
    customers = run_steps(config, tmp_path, "read_data").customers
    folds = Folds.deal(customers, config.model, 2, seed=1)
    is_first = folds.of_row == 0
    watched, *others = np.flatnonzero(is_first)
    x = customers.numbers["x"].copy()
    x[others] *= 50
    altered = replace(customers, event=customers.event ^ is_first, numbers={"x": x})
    before, after = (predict_held_out(each, config, folds, np.array([12.0])) for each in (customers, altered))
    assert before.risk[watched] == after.risk[watched]
    assert_array_equal(before.average_risk[is_first], after.average_risk[is_first])
    assert not np.allclose(before.risk[~is_first], after.risk[~is_first])


def test_a_bin_without_churn_has_an_upper_limit(tmp_path):
    frame = simulated(500, effect=2)
    frame.loc[frame.x < -0.5, ["tenure", "churn"]] = 30.0, False
    safest = row(validate(frame, tmp_path, model={"trusted": ["x"]}), "calibration")
    assert_allclose([safest.observed, safest.upper], [0, 0.07112174])  # the exact binomial limit for 0 of 50


def test_a_model_with_nothing_left_is_exactly_chance(tmp_path):
    job = validate(simulated(), tmp_path, model={"penalty": {"strength": 10}})
    assert_allclose([row(job).held_out_concordance, row(job, "validation_horizons").auc], 0.5)


def test_baselines_of_strata_count_towards_risk(tmp_path):
    job = validate(simulated(effect=0, plan_effect=2), tmp_path, model={"strata": ["plan"]})
    assert abs(row(job).held_out_concordance - 0.5) < 0.05
    assert row(job, "validation_horizons").auc > 0.75


def test_an_effect_that_reverses_is_scored_by_period(tmp_path):
    early, late = simulated(1500, 1), simulated(1500, 0, seed=1)
    after = 6 + late.tenure * np.exp(early.x)
    frame = early.assign(tenure=early.tenure.where(early.tenure < 6, after), churn=True)
    job = validate(frame, tmp_path, model={"time_varying": {"x": [6]}})
    assert row(job).held_out_concordance > 0.7
    assert_allclose(row(job).held_out_concordance, row(job).apparent_concordance, atol=0.01)


def test_histories_are_predicted_from_their_first_row_only(tmp_path):
    whole = simulated(effect=0).query("tenure > 1")
    later = whole.assign(entry=1.0, x=np.random.default_rng(5).normal(size=len(whole)) - 3 * np.log(whole.tenure))
    frame = pd.concat([whole.assign(entry=0.0, tenure=1.0, churn=False), later])
    job = validate(frame, tmp_path, HISTORY, {"trusted": ["x"]})
    assert row(job).held_out_concordance > 0.75
    assert row(job, "validation_horizons").customers == len(whole)
    assert abs(row(job, "validation_horizons").auc - 0.5) < 0.07


def test_a_spell_ends_at_a_gap(tmp_path):
    rows = [("a", 2, 5, 1), ("b", 0, 3, 0), ("a", 0, 2, 0), ("b", 4, 9, 1)]
    frame = pd.DataFrame(rows, columns=["id", "entry", "tenure", "churn"])
    customers = run_steps(config_of(frame, tmp_path, HISTORY), tmp_path, "read_data").customers
    duration, event = outcome_ahead(customers)
    spells = dict(zip(customers.duration, zip(duration, event, strict=True), strict=True))
    assert spells == {2: (5, True), 5: (5, True), 3: (3, False), 9: (9, True)}


def test_late_entrants_count_only_towards_concordance(tmp_path):
    job = validate(simulated().query("tenure > 2").assign(entry=2), tmp_path, {"entry": "entry"})
    assert row(job).held_out_concordance > 0.6
    assert "from the start" in row(job, "validation_horizons").reason
    assert job.optional_table("calibration") is job.optional_table("lift") is None


def test_a_horizon_at_the_last_time_is_measured_and_a_later_one_is_explained(tmp_path):
    frame = simulated()
    frame = frame.assign(tenure=np.ceil(frame.tenure).clip(upper=12), churn=frame.churn & (frame.tenure <= 12))
    job = validate(frame, tmp_path, horizons=[12, 13])
    table = job.table("validation_horizons")
    assert table.auc[0] > 0.65
    assert "followed this long" in table.reason[1]
    assert set(job.table("calibration").time) == {12}


@pytest.mark.parametrize("model", [{"covariates": ["x", "plan"]}, {"strata": ["plan"]}])
def test_a_level_unseen_in_training_is_still_predicted(tmp_path, model):
    frame = simulated()
    job = validate(frame.assign(plan=frame.plan.mask(frame.id == 0, "rare")), tmp_path, model=model)
    assert row(job).unseen == 1
    assert row(job, "validation_horizons").brier < 0.25


@pytest.mark.parametrize(("clusters", "split_by"), [(40, "cluster"), (4, "customer")])
def test_clusters_stay_together_when_there_are_enough(tmp_path, clusters, split_by):
    job = validate(simulated().assign(firm=np.arange(600) % clusters), tmp_path, model={"cluster": "firm"})
    folds = Folds.deal(job.customers, job.config.model, 5, seed=1)
    is_whole = (pd.Series(folds.of_row).groupby(job.customers.labels["firm"].codes).nunique() == 1).all()
    assert (row(job).split_by, is_whole) == (split_by, split_by == "cluster")


def test_a_sample_is_recorded(tmp_path, monkeypatch):
    monkeypatch.setattr(validation, "SAMPLE_ROWS", 200)
    monkeypatch.setattr(validation, "SAMPLE_CHURNS", 20)
    summary = row(validate(simulated(), tmp_path))
    assert (summary.rows, summary.sampled) == (200, True)


def test_tiny_data_is_explained(tmp_path):
    job = validate(simulated(9), tmp_path)
    assert "10 or more churners" in row(job, "validation_not_estimable").reason
    assert job.optional_table("validation") is None


def test_it_can_be_turned_off(tmp_path):
    job = validate(simulated(), tmp_path, validation={"enabled": False})
    assert job.optional_table("validation") is job.optional_table("validation_not_estimable") is None

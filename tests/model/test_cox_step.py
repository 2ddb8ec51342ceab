import numpy as np
import pandas as pd
import pytest
from pytest import approx

from survpipe.model.folds import assign_folds, sample_rows
from survpipe.workflow.stored_model import load_model
from tests.model.cases import fitted, simulated, tutorial

R_COEF = [0.49042419606575, -0.50469897142039, -0.11312951614928, 0.00828191791125]
R_ERROR = [0.09278850066034, 0.10000763861916, 0.09428135988916, 0.00117043854654]


def test_the_tutorial_gives_the_figures_of_r(tmp_path):
    job = fitted(tmp_path, "measure_concordance", "check_hazards", "check_form", per={"monthly_charges": 10})
    table = job.table("cox_coefficients")
    assert list(table["level"]) == ["Monthly", "Premium", "Standard", ""]
    assert list(table["coef"]) == approx(R_COEF, rel=1e-8)
    assert list(table["std_error"]) == approx(R_ERROR, rel=1e-8)
    assert table["hazard_ratio"][3] == approx(np.exp(10 * R_COEF[3]))
    assert table["upper"][3] == approx(np.exp(10 * (R_COEF[3] + 1.959964 * R_ERROR[3])))
    assert list(job.table("ph_test")["chi_square"]) == approx(
        [0.571275155737, 2.776429381373, 0.012839772398, 3.426297831]
    )
    assert job.table("functional_form")["chi_square"][0] == approx(1.298495, abs=1e-6)
    assert list(job.table("concordance").iloc[0]) == approx([0.618264, 0.011976, 250321, 154555, 7, 900, 0], abs=1e-6)
    assert list(job.table("baseline_hazard").iloc[0]) == ["", 0.1, approx(0.007231, abs=1e-6)]
    first = pd.read_parquet(tmp_path / "customers/residuals.parquet").iloc[0]
    assert list(first[["linear_predictor", "martingale", "deviance"]]) == approx(
        [0.711985, 0.592236, 0.780809], abs=1e-6
    )
    without = pd.read_parquet(tmp_path / "customers/functional_form.parquet")
    assert without["martingale"][0] == approx(0.659784, abs=1e-6)
    scaled = pd.read_parquet(tmp_path / "customers/schoenfeld.parquet").query("id == '60' and level == 'Monthly'")
    assert scaled["scaled_schoenfeld"].item() == approx(1.917647, abs=1e-6)


def test_influence_is_r_dfbetas(tmp_path):
    table = fitted(tmp_path, "measure_influence").table("influence")
    assert list(table["lowest"]) == approx([-0.0935625338228, -0.099925639985, -0.100229385061, -0.2026227736347])
    assert list(table["highest"]) == approx([0.1250900555859, 0.132667733726, 0.133559105471, 0.0842375115237])
    listed = pd.read_csv(tmp_path / "customers/influence.csv")
    assert list(listed["id"][::20]) == [193, 764, 764, 392]


def test_splines_periods_and_interactions_match_r(tmp_path):
    spline = fitted(tmp_path / "spline", splines={"monthly_charges": 4})
    assert spline.table("cox_summary")["log_likelihood"][0] == approx(-3959.61524534, abs=1e-7)
    two = ["contract_type", "monthly_charges"]
    periods = fitted(tmp_path / "periods", covariates=two, time_varying={"contract_type": [6]}).table(
        "cox_coefficients"
    )
    assert list(periods["coef"]) == approx([0.70828909076087, 0.41105528119697, 0.00857450529516], rel=1e-7)
    assert list(periods["period_start"].fillna(-1)) == [0, 6, -1]
    product = fitted(tmp_path / "product", covariates=two, interactions=[two]).table("cox_coefficients")
    assert list(product["coef"]) == approx([0.50482474688652, 0.00783254682165, 0.00104649277190], rel=1e-7)


def test_churn_at_time_zero_and_at_a_cut_belongs_to_the_earlier_period(tmp_path):
    frame = tutorial()
    frame["tenure"] = frame["tenure"].round()
    model = {"covariates": ["contract_type"], "time_varying": {"contract_type": [6 - 1e-10]}}
    early = fitted(tmp_path / "split", frame=frame, **model).table("cox_coefficients")["coef"][0]
    cut_off = frame.assign(churn=frame["churn"] * (frame["tenure"] <= 6), tenure=frame["tenure"].clip(upper=6))
    assert early == approx(
        fitted(tmp_path / "cut", frame=cut_off, covariates=["contract_type"]).table("cox_coefficients")["coef"][0]
    )


@pytest.mark.parametrize("model", [{}, {"time_varying": {"contract_type": [5, 11]}, "strata": ["region"]}])
def test_splitting_shuffling_and_shifting_change_nothing(tmp_path, model):
    rng = np.random.default_rng(1)
    whole = tutorial().assign(entry=0.0, region=rng.choice(["north", "south"], 1000))
    cut = whole["tenure"] * rng.uniform(0.1, 0.9, 1000)
    pieces = pd.concat([whole.assign(tenure=cut, churn=0), whole.assign(entry=cut)]).sample(frac=1, random_state=2)
    pieces["monthly_charges"] += 1e6
    steps, data = ("check_hazards", "measure_concordance", "measure_influence"), {"entry": "entry"}
    one, other = (
        fitted(tmp_path / name, *steps, frame=frame, data=data, **model)
        for name, frame in [("a", whole), ("b", pieces)]
    )
    for name in ("cox_coefficients", "cox_tests", "concordance", "influence"):
        pd.testing.assert_frame_equal(one.table(name), other.table(name), rtol=1e-6)
    assert list(one.table("ph_test")["chi_square"]) == approx(list(other.table("ph_test")["chi_square"]), rel=1e-5)


def test_the_reference_is_the_commonest_level_with_churn_and_the_first_on_a_tie(tmp_path):
    plans = ["never"] * 6 + ["b", "B2", "c"] * 3 + ["b", "B2"]
    frame = pd.DataFrame({"customer_id": range(17), "tenure": range(17, 0, -1), "plan": plans})
    frame["churn"] = (frame["plan"] != "never").astype(int)
    table = fitted(tmp_path, frame=frame, covariates=["plan"], trusted=["plan"]).table("cox_coefficients")
    assert set(table["reference"]) == {"B2"}
    never = table.set_index("level").loc["never"]
    assert never["status"] == "infinite"
    assert never[["hazard_ratio", "lower", "upper"]].isna().all()


def test_a_missing_covariate_leaves_the_model_only(tmp_path):
    frame = tutorial()
    frame.loc[:9, "monthly_charges"] = np.nan
    job = fitted(tmp_path, frame=frame)
    assert list(job.table("cox_summary").loc[0, ["n", "left_out"]]) == [990, 10]
    assert job.table("cox_missing").to_numpy().tolist() == [["monthly_charges", 10]]
    assert list(load_model(job).score(job.customers).usable) == [False] * 10 + [True] * 990


def test_a_constant_covariate_is_explained(tmp_path):
    job = fitted(tmp_path, "measure_concordance", "cross_check", frame=tutorial().assign(fee=5), covariates=["fee"])
    assert "No covariate varies" in job.table("cox_not_estimable")["reason"][0]
    assert not job.has("tables/concordance.csv")


def test_the_demo_sets_the_truth_beside_its_estimates(tmp_path):
    table = simulated(tmp_path, "clean", reference={"contract_type": "Monthly", "service_plan": "Basic"}).table(
        "cox_coefficients"
    )
    per_ten = 1.25 ** (10 / (120 / 12**0.5))
    assert list(table["true_hazard_ratio"]) == approx([1 / 1.7, 0.65, 0.95, per_ten])
    assert table["true_hazard_ratio"].between(table["lower"], table["upper"]).all()


def test_a_lasso_reports_zeros_and_no_limits(tmp_path):
    job = fitted(tmp_path, "check_hazards", penalty={"strength": 0.03})
    table = job.table("cox_coefficients")
    assert list(table["coef"] == 0) == [False, False, True, False]
    assert table[["lower", "p_value"]].isna().all(axis=None)
    assert list(job.table("penalty_path").query("strength == 0.03")["coef"]) == list(table["coef"])
    # Every term kept a column, so the checks are those of the whole unpenalised model.
    assert job.table("ph_test")["chi_square"].iloc[-1] == approx(3.426297831)


def test_folds_and_samples_keep_a_customer_together():
    rng = np.random.default_rng(3)
    customer, event = rng.integers(300, size=1000), rng.random(1000) < 0.1
    folds = pd.DataFrame({"customer": customer, "event": event, "fold": assign_folds(customer, event, 5, seed=1)})
    assert folds.groupby("customer")["fold"].nunique().max() == 1
    assert np.ptp(folds[event].groupby("fold")["customer"].nunique()) <= 1
    rows = sample_rows(customer, 200, seed=1)
    assert 200 <= len(rows) < 215
    assert np.isin(customer, customer[rows]).sum() == len(rows)

import numpy as np
import pandas as pd
import pytest

from survpipe.base.bundled import bundled
from survpipe.config.reader import load_config
from survpipe.ingest.simulation import simulate
from tests.pipeline import TUTORIAL, run_steps


def test_the_tutorial_follows_its_recipe():
    frame = simulate(50_000, 1).customers
    assert list(frame) == list(pd.read_csv(TUTORIAL))
    assert (frame["contract_type"] == "Monthly").mean() == pytest.approx(0.7, abs=0.01)
    assert frame["monthly_charges"].between(30, 150).all()
    assert frame["tenure"].min() == 0.1
    assert frame["tenure"][frame["churn"] == 0].between(12, 36).all()
    pd.testing.assert_frame_equal(frame, simulate(50_000, 1).customers)


@pytest.mark.parametrize("scenario", ["clean", "fading", "curved", "plan_changes"])
def test_each_kind_of_customer_churns_as_often_as_the_truth_says(scenario):
    """Observed events against the hazard that the truth tables imply, summed over the time at risk."""
    simulation = simulate(100_000, 2, scenario)
    frame, truth, curve = simulation.customers, simulation.truth, simulation.truth_curve
    charges, plan = frame["monthly_charges"], frame["service_plan"].astype(str)
    coef = truth.drop_duplicates("level").set_index("level")["coef"]
    effect = (
        (charges - 90) * coef[""] if curve is None else np.interp(charges, curve["value"], curve["log_hazard_ratio"])
    )
    monthly = truth[truth["level"] == "Monthly"]
    starts = monthly["period_start"].fillna(0).tolist()
    for start, stop, monthly_coef in zip(starts, [*starts[1:], np.inf], monthly["coef"], strict=True):
        hazard = 0.035 * np.exp(effect + plan.map(coef) + monthly_coef * (frame["contract_type"] == "Monthly"))
        exposure = (frame["tenure"].clip(upper=stop) - np.maximum(frame.get("entry", 0), start)).clip(lower=0)
        events = frame["churn"] * frame["tenure"].between(start, stop, inclusive="right")
        for kind in (plan, frame["contract_type"], charges // 40):
            observed, expected = events.groupby(kind).sum(), (hazard * exposure).groupby(kind).sum()
            np.testing.assert_allclose(observed, expected, rtol=0.05)


def test_plan_changes_are_read_as_histories_with_no_column_named(tmp_path):
    (path := tmp_path / "config.yaml").write_text("data: {simulate: {scenario: plan_changes}}")
    job = run_steps(load_config(path), tmp_path, "simulate", "read_data")
    summary = job.table("data_summary").iloc[0]
    assert list(summary[["repeats", "customers", "rows_excluded", "late_entrants"]]) == ["history", 1000, 0, 0]
    assert summary["rows_used"] > 1300
    assert job.has("tables/truth.csv")


def test_the_demo_business_has_what_a_billing_export_has_and_its_true_ratios_are_found(tmp_path):
    config = load_config(bundled("config/config.yaml"))
    config = config.with_data(simulate=config.data.simulate.model_copy(update={"customers": 20_000}))
    job = run_steps(config, tmp_path, "simulate", "read_data", "fit_cox")
    counts = job.table("reconciliation").set_index("item")["value"]
    assert (counts["customers"], counts["rows_excluded"]) == (20_000, 0)
    assert min(counts["rows_joined"], counts["returns"], counts["scheduled"]) > 50
    assert job.table("revenue_movements")[["expansion", "contraction", "reactivation"]].iloc[-1].abs().min() > 0
    ratios = job.table("cox_coefficients")
    errors = np.log(ratios["true_hazard_ratio"]) - ratios["coef"]
    assert (errors.abs() < 3 * ratios["std_error"]).all()

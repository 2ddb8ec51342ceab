import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

from tests.pipeline import config_of, run_steps
from tests.stats.curve_cases import reference_table

TABLE = reference_table()


def curves(frame, folder, data=None, **keys):
    config = config_of(frame, folder, data, **{"groups": ["plan"], "horizons": [5, 9], **keys})
    return run_steps(config, folder, "read_data", "estimate_curves")


def test_optional_tables_are_absent(tmp_path):
    written = {name for name in curves(TABLE, tmp_path, groups=[]).artefacts() if name.startswith("tables/")}
    assert {"tables/kaplan_meier.csv", "tables/risk_table.csv"} <= written
    assert not [name for name in written if any(word in name for word in ("logrank", "rmst", "bootstrap", "revenue"))]


def test_pairs_and_strata_match_r(tmp_path):
    job = curves(TABLE, tmp_path, groups=["plan", "region"], logrank={"strata": ["region"]})
    pairs = job.table("logrank_pairwise").query("variable == 'plan'")
    assert (pairs.level + pairs.other_level).tolist() == ["ab", "ac", "bc"]
    assert_allclose(pairs.p_holm, [0.2281263549174, 0.0114744595674, 0.2281263549174])
    (stratified,) = job.table("logrank_stratified").itertuples()
    assert (stratified.variable, stratified.strata_text) == ("plan", "region")
    assert_allclose(stratified.chi_square, 5.24232839779)


def test_rmst_difference_on_paper(tmp_path):
    frame = pd.DataFrame({"tenure": [1, 4, 3, 4], "churn": [1, 0, 1, 0], "plan": list("aabb")})
    (row,) = curves(frame, tmp_path, horizons=[4]).table("rmst_differences").itertuples()
    error = np.sqrt(1.5**2 / 2 + 0.5**2 / 2)
    assert_allclose([row.difference, row.upper, row.p_value], [-1, -1 + 1.959964 * error, 0.3710934], rtol=1e-6)


def test_splitting_rows_into_histories_changes_no_count_or_estimate(tmp_path):
    whole = TABLE.assign(id=range(60), entry=0.0)
    split = pd.concat([whole.assign(tenure=0.5, churn=False), whole.assign(entry=0.5)])
    data = {"id": "id", "entry": "entry", "revenue": "revenue"}
    one, other = curves(whole, tmp_path / "whole", data), curves(split, tmp_path / "split", data)
    for name in ("survival_summary", "retention", "logrank", "logrank_groups", "risk_table", "revenue_retention"):
        pd.testing.assert_frame_equal(one.table(name), other.table(name))
    assert one.table("kaplan_meier").n_censor.sum() == other.table("kaplan_meier").n_censor.sum()
    assert other.table("risk_table").n_risk[0] == 60


def test_a_missing_group_leaves_only_that_comparison(tmp_path):
    job = curves(TABLE.assign(plan=TABLE.plan.mask(TABLE.index < 6)), tmp_path)
    assert job.table("survival_summary").n.tolist() == [60, 18, 18, 18]
    assert job.table("logrank").missing.tolist() == [6]


def test_one_level_is_explained(tmp_path):
    job = curves(TABLE.assign(plan="only"), tmp_path)
    assert job.table("logrank").reason.tolist() == ["There is only one level."]
    assert job.optional_table("logrank_pairwise") is None


def test_only_the_largest_levels_are_paired_and_resampled(tmp_path):
    frame = TABLE.assign(plan=[f"p{row % 12 if row < 48 else row}" for row in range(60)])
    job = curves(frame, tmp_path, bootstrap={"replicates": 20})
    largest = {f"p{number}" for number in range(12)}
    assert len(job.table("logrank_groups")) == 24
    assert len(job.table("logrank_pairwise")) == len(job.table("rmst_differences")) == 66
    assert set(job.table("bootstrap_medians").level) == {"", *largest}
    assert {5, 9} <= set(job.table("bootstrap_curves").time)


def test_revenue_retention_weighs_only_positive_amounts(tmp_path):
    frame = pd.DataFrame({"tenure": [1, 9, 2, 2, 2], "churn": [1, 0, 1, 1, 1], "fee": [30, 10, 0, -5, None]})
    assert curves(frame, tmp_path, {"revenue": "fee"}, groups=[]).table("revenue_retention").survival.isna().all()
    frame = pd.concat([frame, frame[:2], frame[:2]])  # enough payers for their revenue to be shown
    table = curves(frame, tmp_path, {"revenue": "fee"}, groups=[]).table("revenue_retention")
    assert_allclose(table.survival, 0.25)
    assert_array_equal(table.left_out, 3)


def test_outlines_are_few_rows_of_the_curves_and_stay_close_to_them(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"tenure": rng.exponential(9, 20_000), "churn": 1, "plan": rng.choice(["a", "=b"], 20_000)})
    job = curves(frame, tmp_path)
    whole, outline = (job.table(name).query("level == '=b'") for name in ("kaplan_meier", "curve_outlines"))
    assert whole.n_event.sum() == (frame.plan == "=b").sum()
    assert len(outline) < 2500
    drawn = outline.survival.to_numpy()[np.searchsorted(outline.time, whole.time, side="right") - 1]
    assert_allclose(drawn, whole.survival, atol=0.002)

"""A design of many levels is kept sparse. Every step must give what the dense matrix gives."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from survpipe.model.rows import ModelRows
from survpipe.stats.core.inputs import is_sparse
from survpipe.workflow.stored_model import load_model
from tests.pipeline import config_of, run_steps

STEPS = ("read_data", "fit_cox", "check_hazards", "check_form", "measure_influence", "measure_concordance")
MODEL = {
    "covariates": ["shop", "plan", "fee", "country"],
    "splines": {"fee": 2},
    "interactions": [["plan", "fee"]],
    "time_varying": {"plan": [6]},
    "trusted": ["shop"],
}


def run(folder):
    rng = np.random.default_rng(0)
    shop, plan, fee = rng.integers(140, size=2500), rng.choice(["a", "b", "c"], 2500), rng.uniform(5, 50, 2500)
    tenure, churn = np.ceil(rng.exponential(12 * np.exp(-fee / 60))), (rng.random(2500) < 0.8) & (shop > 0)
    frame = pd.DataFrame({"shop": shop, "plan": plan, "fee": fee, "country": "one", "tenure": tenure, "churn": churn})
    config = config_of(frame, folder, model=MODEL | {"categorical": ["shop"]}, groups=[], horizons=[12])
    job = run_steps(config, folder, *STEPS)
    return job, ModelRows.of(job.customers, config.model)


def test_the_sparse_design_gives_the_dense_tables(tmp_path, monkeypatch):
    quick, rows = run(tmp_path / "sparse")
    matrix, model = rows.X, load_model(quick)
    for module in ("model.design", "stats.cox.covariates", "stats.cox.information"):
        monkeypatch.setattr(f"survpipe.{module}.WIDE", 1000)
    plain, plain_rows = run(tmp_path / "dense")
    assert is_sparse(matrix)
    assert np.array_equal(matrix.toarray(), plain_rows.X)
    scores = rows.own_scores(model.score(rows.customers).linear_predictor)
    assert_allclose(scores, plain_rows.X @ np.nan_to_num(model.coef), atol=1e-12)
    assert "infinite" in model.status
    for name in ("cox_coefficients", "functional_form", "influence", "concordance", "schoenfeld_bins"):
        pd.testing.assert_frame_equal(quick.table(name), plain.table(name), rtol=1e-5, atol=1e-7)
    residuals = [pd.read_parquet(job.path("customers/schoenfeld.parquet")) for job in (quick, plain)]
    pd.testing.assert_frame_equal(*residuals, rtol=1e-5, atol=1e-5)

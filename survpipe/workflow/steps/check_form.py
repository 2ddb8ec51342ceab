"""The shape of each numeric covariate: residuals, the spline test, and the config lines that mend a failure."""

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats
from survpipe.base.errors import NotEstimable
from survpipe.data.rewind import observed
from survpipe.model.config_lines import config_lines
from survpipe.model.estimation import testable
from survpipe.model.folds import sample_rows
from survpipe.model.form import check_form, find_splines, numeric_covariates, residuals_without
from survpipe.model.rows import ModelRows
from survpipe.model.verdicts import verdicts
from survpipe.stats.core.distributions import SIGNIFICANCE, Z_95
from survpipe.stats.core.smooth import Smoother, grid_across
from survpipe.workflow.job import Job
from survpipe.workflow.parquet import write_parquet
from survpipe.workflow.stored_model import load_model

MOST_ROWS = 50_000
_GRID_POINTS = 41
_FEWEST_TO_BEND = 3


def run(job: Job) -> None:
    if not (job.config.model and (model := load_model(job)) and job.customers.numbers):
        return
    try:
        customers, settings = testable(observed(job.customers), job.config.model, model)
        rows = ModelRows.of(customers.take(sample_rows(customers.customer, MOST_ROWS, job.config.seed)), settings)
    except NotEstimable as reason:
        job.not_estimable("functional_form", str(reason))
        return
    fit, numeric, residuals, records = rows.fit(), numeric_covariates(rows), {}, []
    for done, (name, covariate) in enumerate(numeric.items()):
        if done % 10 == 9:
            job.progress(f"covariate {done + 1} of {len(numeric)}")
        residuals[name] = residuals_without(rows, fit, name)
        if result := check_form(rows, fit, covariate):
            records.append((name, *result.test, result.gap, "spline" if covariate.knots else "line"))
    parts = (
        {"id": rows.customers.id, "variable": name, "value": rows.customers.numbers[name], "martingale": martingale}
        for name, martingale in residuals.items()
    )
    write_parquet(job, "customers/functional_form.parquet", parts)
    _write_smooths(job, rows, residuals)
    if records:
        table = pd.DataFrame(records, columns=["variable", "chi_square", "df", "p_value", "gap", "shape"])
        table["verdict"] = verdicts(table["p_value"].to_numpy(), table["gap"].to_numpy())
        job.write_table("functional_form", table.assign(rows=len(rows.customers)))
        _write_remedy(job, rows, list(table["variable"][table["p_value"] < SIGNIFICANCE]))


def _write_smooths(job: Job, rows: ModelRows, residuals: dict[str, Floats]) -> None:
    smooths, bins = [], []
    for name, martingale in residuals.items():
        values = rows.customers.numbers[name]
        if len(np.unique(values)) < _FEWEST_TO_BEND:
            continue
        smoother = Smoother(values, grid_across(values, _GRID_POINTS))
        fitted, error = smoother.smooth(martingale)
        limits = {"fitted": fitted, "lower": fitted - Z_95 * error, "upper": fitted + Z_95 * error}
        smooths.append(pd.DataFrame({"variable": name, "value": smoother.grid, **limits}))
        means = {"value": smoother.bin_centres, "mean": smoother.bin_means(martingale)}
        bins.append(pd.DataFrame({"variable": name, "rows": smoother.bin_sizes, **means}))
    if smooths:
        job.write_table("functional_form_smooth", pd.concat(smooths))
        job.write_table("functional_form_bins", pd.concat(bins))


def _write_remedy(job: Job, rows: ModelRows, failing: list[str]) -> None:
    settings = job.config.model
    assert settings
    splines, p_values = find_splines(rows, failing)
    if not p_values:
        return
    per = {name: step for name, step in settings.per.items() if name not in splines}
    lines = config_lines(settings, {"splines": splines, "per": per})
    job.write_table("form_advice", pd.DataFrame([{"config_text": lines, "rows": len(rows.customers)}]))
    after = [(name, splines[name], p_value) for name, p_value in p_values.items()]
    job.write_table("form_remedies", pd.DataFrame(after, columns=["variable", "df", "p_value_after"]))

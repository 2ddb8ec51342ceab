"""The shape of each numeric covariate: its residuals, and the spline test."""

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats
from survpipe.base.errors import NotEstimable
from survpipe.data.customers import FEWEST_FOR_REVENUE
from survpipe.data.rewind import observed
from survpipe.model.estimation import testable
from survpipe.model.form import form_table, numeric_covariates, residuals_without, rows_for_form
from survpipe.model.rows import ModelRows
from survpipe.stats.core.distributions import Z_95
from survpipe.stats.core.smooth import Smoother, grid_across
from survpipe.workflow.job import Job
from survpipe.workflow.parquet import repeated, write_parquet
from survpipe.workflow.stored_model import load_model

_GRID_POINTS = 41
_FEWEST_TO_BEND = 3
_FEWEST_ROWS = 20


def run(job: Job) -> None:
    if not (job.config.model and (model := load_model(job)) and job.customers.numbers):
        return
    try:
        rows = rows_for_form(*testable(observed(job.customers), job.config.model, model), job.config.seed)
    except NotEstimable as reason:
        job.not_estimable("functional_form", str(reason))
        return
    fit = rows.fit()
    residuals = {name: residuals_without(rows, fit, name) for name in numeric_covariates(rows)}
    ids = repeated(rows.customers.id)
    parts = (
        {"id": ids, "variable": name, "value": rows.customers.numbers[name], "martingale": martingale}
        for name, martingale in residuals.items()
    )
    write_parquet(job, "customers/functional_form.parquet", parts)
    _write_smooths(job, rows, residuals)
    if len(table := form_table(rows, fit)):
        job.write_table("functional_form", table)


def _write_smooths(job: Job, rows: ModelRows, residuals: dict[str, Floats]) -> None:
    smooths, bins = [], []
    for name, martingale in residuals.items():
        values = rows.customers.numbers[name]
        if len(np.unique(values)) < _FEWEST_TO_BEND or len(values) < _FEWEST_ROWS:
            continue
        smoother = Smoother(values, grid_across(values, _GRID_POINTS))
        # The covariate may be what customers pay.
        if not (is_shown := smoother.bin_customers(rows.customers.customer) >= FEWEST_FOR_REVENUE).any():
            continue
        fitted, error, bin_means = smoother.smooth(martingale)
        limits = {"fitted": fitted, "lower": fitted - Z_95 * error, "upper": fitted + Z_95 * error}
        smooths.append(pd.DataFrame({"variable": name, "value": smoother.grid, **limits}))
        means = {"value": smoother.bin_centres, "mean": bin_means}
        bins.append(pd.DataFrame({"variable": name, "rows": smoother.bin_sizes, **means})[is_shown])
    if smooths:
        job.write_table("functional_form_smooth", pd.concat(smooths))
        job.write_table("functional_form_bins", pd.concat(bins))

"""The Cox fit: hazard ratios, tests, the drivers' comparisons, the baseline and residuals."""

import numpy as np
import pandas as pd

from survpipe.base.errors import NotEstimable
from survpipe.data.artefacts import COMPARISONS, COX_MODEL
from survpipe.data.customers import Customers
from survpipe.data.rewind import observed
from survpipe.data.tables import write_csv
from survpipe.forecast.advice.comparison import comparison_table
from survpipe.model.coefficients import coefficient_table, column_table, with_truth
from survpipe.model.estimation import detach, estimate
from survpipe.model.fitted import FittedModel
from survpipe.model.repeats import repeated_facts
from survpipe.model.rows import ModelRows, missing_by_column
from survpipe.stats.cox.fit import CoxFit
from survpipe.stats.cox.penalty import PenalisedFit
from survpipe.stats.cox.residuals import deviance_from
from survpipe.workflow.job import Job
from survpipe.workflow.parquet import write_parquet

FEWEST_SEGMENT_EVENTS = 10


def run(job: Job) -> None:
    assert job.config.model
    customers = observed(job.customers)
    try:
        _require_enough_churn(job)
        rows = ModelRows.of(customers, job.config.model)
        fit = estimate(rows, job.config)
        model = detach(rows, fit)
    except NotEstimable as reason:
        job.not_estimable("cox", str(reason))
        return
    with job.output(COX_MODEL) as path:
        model.write(path)
    _write_estimates(job, customers, rows, fit, model)
    if repeats := repeated_facts(rows.customers, [*rows.settings.strata, *rows.settings.covariates]):
        job.write_table("repeated_facts", pd.DataFrame(repeats))
    if len(comparisons := comparison_table(rows, fit, model, repeats, job.config.seed)):
        with job.output(COMPARISONS) as path:
            write_csv(path, comparisons)
    _write_residuals(job, rows, fit)
    if isinstance(fit, PenalisedFit):
        _write_path(job, rows, fit)
        return
    tests = [{"test": name, **test._asdict()} for name, test in fit.tests.items()]
    job.write_table("cox_tests", pd.DataFrame(tests))


def _require_enough_churn(job: Job) -> None:
    events = int(job.customers.event.sum())
    if job.segment and events < FEWEST_SEGMENT_EVENTS:
        raise NotEstimable(f"A model needs {FEWEST_SEGMENT_EVENTS} or more churners, and this segment has {events}.")


def _write_estimates(
    job: Job, customers: Customers, rows: ModelRows, fit: CoxFit | PenalisedFit, model: FittedModel
) -> None:
    settings, cluster = rows.settings, rows.cluster if isinstance(fit, CoxFit) else None
    summary = {
        "n": len(rows.customers),
        "events": fit.events,
        "log_likelihood_null": fit.log_likelihood_null,
        "log_likelihood": fit.log_likelihood,
        "left_out": len(customers) - len(rows.customers),
        "coefficients": int(np.count_nonzero(np.nan_to_num(fit.coef))),
        "strata": len(rows.design.strata),
        "clusters": np.nan if cluster is None else len(np.unique(cluster)),
        "strength": np.nan if model.strength is None else model.strength,
        "ties": settings.ties,
        "converged": fit.converged,
    }
    job.write_table("cox_summary", pd.DataFrame([summary]))
    if summary["left_out"]:
        missing = [(name, int(flags.sum())) for name, flags in missing_by_column(customers, settings).items()]
        job.write_table("cox_missing", pd.DataFrame(missing, columns=["variable", "rows"]).query("rows > 0"))

    coefficients = coefficient_table(model, settings.per)
    truth = job.optional_table("truth")
    job.write_table("cox_coefficients", coefficients if truth is None else with_truth(coefficients, truth))
    stratum = np.array(rows.design.stratum_labels, dtype=object)[model.baseline_stratum]
    baseline = {"stratum": stratum, "time": model.baseline_time, "cumulative_hazard": model.baseline_hazard}
    job.write_table("baseline_hazard", pd.DataFrame(baseline))


def _write_residuals(job: Job, rows: ModelRows, fit: CoxFit | PenalisedFit) -> None:
    customers = rows.customers
    expected = rows.per_source_row(fit.likelihood.expected)
    last_piece = np.flatnonzero(np.diff(rows.source, append=len(customers)))
    residuals = {
        "id": customers.id,
        "row": customers.row,
        "linear_predictor": fit.linear_predictor()[last_piece],
        "martingale": customers.event - expected,
        "deviance": deviance_from(customers.event, expected),
    }
    write_parquet(job, "customers/residuals.parquet", [residuals])


def _write_path(job: Job, rows: ModelRows, fit: PenalisedFit) -> None:
    step, column = (places.ravel() for places in np.indices(fit.path.shape))
    path = column_table(rows.design).drop(columns="period_end").iloc[column].reset_index(drop=True)
    path.insert(0, "strength", fit.strengths[step])
    job.write_table(
        "penalty_path",
        path.assign(coef=fit.path.ravel(), scaled_coef=(fit.path * fit.covariates.standard_deviation()).ravel()),
    )
    if fit.cv_error is not None:
        errors = {"error": fit.cv_error, "std_error": fit.cv_std_error, "nonzero": np.count_nonzero(fit.path, axis=1)}
        job.write_table("penalty_cv", pd.DataFrame({"strength": fit.strengths, **errors}))

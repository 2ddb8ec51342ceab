"""Who will leave, what it will cost, and what to try."""

import pandas as pd

from survpipe.data.artefacts import CALCULATOR
from survpipe.forecast.advice.actions import action_list
from survpipe.forecast.advice.calculator import calculator_json
from survpipe.forecast.advice.drivers import driver_table
from survpipe.forecast.advice.evidence import Evidence
from survpipe.forecast.advice.recommendations import recommendation_table
from survpipe.forecast.finite import fit_at
from survpipe.forecast.outlook import Outlook
from survpipe.forecast.sample import Sample
from survpipe.forecast.totals import Totals
from survpipe.forecast.uncertainty import Uncertainty
from survpipe.model.rows import ModelRows
from survpipe.stats.core.threads import one_blas_thread
from survpipe.workflow.job import Job
from survpipe.workflow.stored_model import load_model


@one_blas_thread()
def run(job: Job) -> None:
    outlook = Outlook.of(job.customers, job.config, load_model(job))
    errors, evidence = _errors(outlook)
    job.write_table("at_risk", action_list(outlook), folder="customers")

    sample = Sample.of(outlook)
    totals = Totals.of(outlook, errors, sample)
    notes = {"coefficient_error": evidence is not None, "sampled": len(sample.rows)}
    job.write_table("forecast_summary", pd.DataFrame([totals.summary() | notes]))
    drivers = driver_table(outlook, errors, evidence, sample) if outlook.has_model else pd.DataFrame()
    _write_unless_empty(job, "drivers", drivers)
    if len(outlook.active):
        _write_unless_empty(job, "forecast_deciles", totals.deciles())
        if groups := job.customers.facts.groups:
            _write_unless_empty(job, "forecast_groups", pd.concat(map(totals.groups, groups)))
        tables = job.optional_table("logrank_groups"), job.table("hazard_by_tenure")
        _write_unless_empty(job, "recommendations", recommendation_table(outlook, drivers, *tables))
    if outlook.has_model and (text := calculator_json(outlook.forecaster, job.customers, job.config.data.time_unit)):
        job.write_text(CALCULATOR, text)


def _errors(outlook: Outlook) -> tuple[Uncertainty, Evidence | None]:
    grid, model, settings = outlook.grid, outlook.forecaster.model, outlook.config.model
    if settings and outlook.has_model:
        rows = ModelRows.of(outlook.customers, settings, model.design)
        if evidence := Evidence.of(model, rows):
            return Uncertainty.of(grid, fit_at(rows, model.coef), evidence.covariance), evidence
    return Uncertainty.of(grid), None


def _write_unless_empty(job: Job, name: str, table: pd.DataFrame) -> None:
    if not table.empty:
        job.write_table(name, table)

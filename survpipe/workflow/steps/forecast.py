"""Who will leave, what it will cost, and what to try."""

import pandas as pd

from survpipe.data.artefacts import CALCULATOR, FORECASTER
from survpipe.data.rewind import observed
from survpipe.forecast.advice.actions import action_list
from survpipe.forecast.advice.calculator import calculator_json
from survpipe.forecast.advice.cox_forecast import CoxForecast
from survpipe.forecast.advice.drivers import driver_table
from survpipe.forecast.advice.recommendations import recommendation_table
from survpipe.forecast.cox.evidence import Evidence
from survpipe.forecast.cox.forecaster import CoxForecaster
from survpipe.forecast.forecast import Forecast
from survpipe.forecast.sample import Sample
from survpipe.forecast.store import load
from survpipe.forecast.totals import Totals
from survpipe.model.rows import ModelRows
from survpipe.stats.core.threads import one_blas_thread
from survpipe.workflow.job import Job
from survpipe.workflow.stored_model import load_model


@one_blas_thread()
def run(job: Job) -> None:
    forecast = Forecast(job.customers, job.config, load(job.path(FORECASTER)))
    job.write_table("at_risk", action_list(forecast), folder="customers")
    totals = Totals.of(forecast)
    job.write_table("forecast_summary", pd.DataFrame([totals.summary()]))
    if len(forecast.active):
        _write_unless_empty(job, "forecast_deciles", totals.deciles())
        if groups := job.customers.facts.groups:
            _write_unless_empty(job, "forecast_groups", pd.concat(map(totals.groups, groups)))
    if text := calculator_json(forecast):
        job.write_text(CALCULATOR, text)
    _advise(job)


def _advise(job: Job) -> None:
    customers, config, drivers = job.customers, job.config, pd.DataFrame()
    forecast = CoxForecast(customers, config, CoxForecaster.fit(customers, config, load_model(job)))
    if config.model and (model := forecast.cox.model).design.terms:
        evidence = Evidence.of(model, ModelRows.of(observed(customers), config.model, model.design))
        sample = Sample.of(forecast.active, forecast.scored, config.seed)
        drivers = driver_table(forecast, forecast.errors, evidence, sample)
    _write_unless_empty(job, "drivers", drivers)
    if len(forecast.active):
        tables = job.optional_table("logrank_groups"), job.table("hazard_by_tenure")
        _write_unless_empty(job, "recommendations", recommendation_table(forecast, drivers, *tables))


def _write_unless_empty(job: Job, name: str, table: pd.DataFrame) -> None:
    if not table.empty:
        job.write_table(name, table)

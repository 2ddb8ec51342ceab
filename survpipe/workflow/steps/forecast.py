"""Who will leave, what it will cost, and what to try."""

import pandas as pd

from survpipe.data.artefacts import CALCULATOR, COMPARISONS, FORECASTER, SIDE_FEATURES
from survpipe.data.tables import read_csv
from survpipe.forecast.advice.actions import action_list
from survpipe.forecast.advice.calculator import calculator_json
from survpipe.forecast.advice.drivers import Drivers
from survpipe.forecast.advice.recommendations import recommend, recommendation_table, recommended_customers
from survpipe.forecast.forecast import Forecast
from survpipe.forecast.lifetime import lifetime_table
from survpipe.forecast.path import path_table, renewal_table, term_table
from survpipe.forecast.published import with_stored_features
from survpipe.forecast.store import load
from survpipe.forecast.totals import Totals
from survpipe.model.repeats import Repeat
from survpipe.stats.core.threads import one_blas_thread
from survpipe.workflow.job import Job
from survpipe.workflow.stored_model import load_model


@one_blas_thread()
def run(job: Job) -> None:
    customers = (
        with_stored_features(job.customers, job.path(SIDE_FEATURES)) if job.has(SIDE_FEATURES) else job.customers
    )
    forecast = Forecast(customers, job.config, load(job.path(FORECASTER)))
    job.write_table("at_risk", action_list(forecast), folder="customers")
    totals = Totals.of(forecast)
    summary = totals.summary()
    job.write_table("forecast_summary", pd.DataFrame([summary]))
    if len(forecast.active):
        _write_unless_empty(job, "forecast_deciles", totals.deciles())
        job.write_table("forecast_path", path_table(forecast, totals.sample))
        _write_unless_empty(job, "forecast_renewals", renewal_table(forecast))
        _write_unless_empty(job, "forecast_terms", term_table(forecast))
        if forecast.by_cause:
            job.write_table("forecast_causes", totals.causes())
        if groups := job.customers.facts.groups:
            _write_unless_empty(job, "forecast_groups", pd.concat(map(totals.groups, groups)))
    job.write_table("lifetime_value", lifetime_table(forecast, job.customers))
    if text := calculator_json(forecast):
        job.write_text(CALCULATOR, text)
    _advise(job, forecast, (summary["churners_lower"], summary["churners_upper"]))


def _advise(job: Job, forecast: Forecast, limits: tuple[float, float]) -> None:
    drivers, tables = Drivers.none(), job.tables()
    if job.has(COMPARISONS) and (model := load_model(job)):
        repeats = [Repeat(*row) for row in tables.records("repeated_facts")]
        drivers = Drivers.of(forecast, model, read_csv(job.path(COMPARISONS)), repeats, limits)
        job.write_table("drivers", drivers.table)
    if len(forecast.active) and (chosen := recommend(forecast, drivers, tables)):
        job.write_table("recommendations", recommendation_table(forecast, chosen))
        job.write_table("recommended", recommended_customers(forecast, chosen), folder="customers")


def _write_unless_empty(job: Job, name: str, table: pd.DataFrame) -> None:
    if not table.empty:
        job.write_table(name, table)

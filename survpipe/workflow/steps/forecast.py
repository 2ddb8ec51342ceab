"""The months ahead, what drives them, and what to try."""

from survpipe.data.artefacts import CALCULATOR, COMPARISONS
from survpipe.data.tables import read_csv
from survpipe.forecast.advice.calculator import calculator_json
from survpipe.forecast.advice.drivers import Drivers
from survpipe.forecast.advice.recommendations import recommend, recommendation_table, recommended_customers
from survpipe.forecast.forecast import Forecast
from survpipe.forecast.path import path_table, renewal_table, term_table
from survpipe.forecast.totals import cause_table, decile_table, limits_of_all
from survpipe.model.repeats import Repeat
from survpipe.stats.core.threads import one_blas_thread
from survpipe.workflow.job import Job
from survpipe.workflow.stored_forecast import load_forecast
from survpipe.workflow.stored_model import load_model


@one_blas_thread()
def run(job: Job) -> None:
    forecast = load_forecast(job)
    if len(forecast.active):
        job.write_unless_empty("forecast_deciles", decile_table(forecast))
        job.write_table("forecast_path", path_table(forecast))
        job.write_unless_empty("forecast_renewals", renewal_table(forecast))
        job.write_unless_empty("forecast_terms", term_table(forecast))
        if forecast.by_cause:
            job.write_table("forecast_causes", cause_table(forecast))
    if text := calculator_json(forecast):
        job.write_text(CALCULATOR, text)
    _advise(job, forecast)


def _advise(job: Job, forecast: Forecast) -> None:
    drivers, tables = Drivers.none(), job.tables()
    if job.has(COMPARISONS) and (model := load_model(job)):
        repeats = [Repeat(*row) for row in tables.records("repeated_facts")]
        drivers = Drivers.of(forecast, model, read_csv(job.path(COMPARISONS)), repeats, limits_of_all(forecast))
        job.write_table("drivers", drivers.table)
    if len(forecast.active) and (chosen := recommend(forecast, drivers, tables)):
        job.write_table("recommendations", recommendation_table(forecast, chosen))
        job.write_table("recommended", recommended_customers(forecast, chosen), folder="customers")

"""The action list, and the totals with what customers are worth. No other step needs the discount rate."""

import pandas as pd

from survpipe.forecast.advice.actions import action_list
from survpipe.forecast.lifetime import lifetime_table
from survpipe.forecast.totals import Totals
from survpipe.stats.core.threads import one_blas_thread
from survpipe.workflow.job import Job
from survpipe.workflow.stored_forecast import load_forecast


@one_blas_thread()
def run(job: Job) -> None:
    forecast = load_forecast(job)
    job.write_table("at_risk", action_list(forecast), folder="customers")
    totals = Totals.of(forecast)
    job.write_table("forecast_summary", pd.DataFrame([totals.summary()]))
    if len(forecast.active) and (groups := job.customers.facts.groups):
        job.write_unless_empty("forecast_groups", pd.concat(map(totals.groups, groups)))
    job.write_table("lifetime_value", lifetime_table(forecast, job.customers))

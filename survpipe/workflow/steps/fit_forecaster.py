"""Fits the forecaster, tries it on what followed earlier days, and stores it as data."""

import pandas as pd

from survpipe.data.artefacts import FORECASTER, SIDE_FEATURES, SIDE_TABLES
from survpipe.data.side_tables import SideTable, read_side_tables
from survpipe.forecast.fitting import fit_forecaster
from survpipe.forecast.store import save
from survpipe.forecast.trials import method_table, trial_table
from survpipe.stats.core.threads import one_blas_thread
from survpipe.workflow.job import Job
from survpipe.workflow.stored_model import load_model


@one_blas_thread()
def run(job: Job) -> None:
    customers, tables = job.customers, side_tables(job)
    forecaster, trials = fit_forecaster(customers, job.config, load_model(job), tables)
    with job.output(FORECASTER) as path:
        save(forecaster, path)
    if trials:
        table = trial_table(trials, forecaster.method)
        job.write_table("forecast_backtests", table)
        job.write_table("forecast_methods", method_table(table))
    numbers = forecaster.prepared(customers, tables).numbers if tables else {}
    if features := {name: numbers[name] for name in numbers if name not in customers.numbers}:
        with job.output(SIDE_FEATURES) as path:
            pd.DataFrame(features).to_parquet(path)


def side_tables(job: Job) -> list[SideTable]:
    """A segment uses the whole run's."""
    return read_side_tables(job.within("").path(SIDE_TABLES)) if job.config.events else []

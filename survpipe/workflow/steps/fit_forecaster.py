"""Fits the forecaster, and stores it as data."""

from survpipe.data.artefacts import FORECASTER
from survpipe.forecast.fitting import fit_forecaster
from survpipe.forecast.store import save
from survpipe.stats.core.threads import one_blas_thread
from survpipe.workflow.job import Job
from survpipe.workflow.stored_model import load_model


@one_blas_thread()
def run(job: Job) -> None:
    forecaster = fit_forecaster(job.customers, job.config, load_model(job))
    with job.output(FORECASTER) as path:
        save(forecaster, path)

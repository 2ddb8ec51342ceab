"""The forecast, from what the steps before left."""

import pandas as pd

from survpipe.data.artefacts import FORECASTER, SCORES, SIDE_FEATURES
from survpipe.forecast.forecast import Forecast
from survpipe.forecast.published import with_stored_features
from survpipe.forecast.store import load
from survpipe.workflow.job import Job


def load_forecast(job: Job) -> Forecast:
    customers = job.customers
    if job.has(SIDE_FEATURES):
        customers = with_stored_features(customers, job.path(SIDE_FEATURES))
    scores = pd.read_feather(job.path(SCORES)) if job.has(SCORES) else None
    return Forecast(customers, job.config, load(job.path(FORECASTER)), scores)

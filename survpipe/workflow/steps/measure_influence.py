"""How far single customers move each coefficient."""

import numpy as np

from survpipe.model.influence import influence_tables
from survpipe.workflow.job import Job
from survpipe.workflow.stored_model import load_model, with_its_data


def run(job: Job) -> None:
    if not (job.config.model and (model := load_model(job))):
        return
    # A penalised model has no errors to measure the shifts by.
    std_error = np.sqrt(np.where(model.status == "ok", np.diag(model.covariance), np.nan))
    if (std_error > 0).any():
        summary, influential = influence_tables(*with_its_data(job, model), std_error)
        job.write_table("influence", summary)
        job.write_table("influence", influential, folder="customers")

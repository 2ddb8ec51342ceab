"""The Cox model beside statsmodels' PHReg."""

from survpipe.base.errors import NotEstimable
from survpipe.data.rewind import observed
from survpipe.model.cross_check import cross_check_table
from survpipe.workflow.job import Job
from survpipe.workflow.stored_model import load_model


def run(job: Job) -> None:
    if not (job.config.model and (model := load_model(job))):
        return
    try:
        table = cross_check_table(observed(job.customers), job.config.model, model, job.config.seed)
    except NotEstimable as reason:
        job.not_estimable("cross_check", str(reason))
        return
    job.write_table("cross_check", table)

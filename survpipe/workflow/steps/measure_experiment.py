"""Each arm of the configured experiment against its control."""

from survpipe.base.errors import NotEstimable
from survpipe.changes.experiment import experiment_table
from survpipe.workflow.job import Job


def run(job: Job) -> None:
    assert job.config.experiment
    try:
        job.write_table("experiment", experiment_table(job.customers, job.config.experiment))
    except NotEstimable as reason:
        job.not_estimable("experiment", str(reason))

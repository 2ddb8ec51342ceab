"""Each active customer's chance of leaving, and the reasons."""

from survpipe.data.artefacts import SCORES
from survpipe.stats.core.threads import one_blas_thread
from survpipe.workflow.job import Job
from survpipe.workflow.stored_forecast import load_forecast


@one_blas_thread()
def run(job: Job) -> None:
    with job.output(SCORES) as path:
        load_forecast(job).scores.to_feather(path)

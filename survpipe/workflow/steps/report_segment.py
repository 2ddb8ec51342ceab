"""Writes one segment's page. It is apart from the analysis because the page names its run, and the tables do not."""

import json

from survpipe.data.artefacts import PROVENANCE, SEGMENT
from survpipe.workflow.job import Job
from survpipe.workflow.segments import adopt, inner_job


def run(job: Job) -> None:
    inner = inner_job(job, job.step.partition("/")[2], "report")
    provenance = job.read_json(PROVENANCE) | {"segment": inner.read_json(SEGMENT), "previous_run_id": None}
    inner.write_text(PROVENANCE, json.dumps(provenance, indent=1))
    inner.execute()
    adopt(job, inner)

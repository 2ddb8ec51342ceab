"""Runs every analysis of one segment, and draws its figures."""

from survpipe.workflow.graph import segment_graph
from survpipe.workflow.job import Job
from survpipe.workflow.segments import adopt, inner_job, segment_config


def run(job: Job) -> None:
    slug = job.step.partition("/")[2]
    for step in segment_graph(segment_config(job.config)):
        if step not in ("read_data", "report"):
            inner = inner_job(job, slug, step)
            inner.on_progress = job.on_progress
            inner.execute()
            adopt(job, inner)

"""Runs every analysis of one segment, and draws its figures."""

from survpipe.runs.graph import segment_graph
from survpipe.runs.segments import adopt, inner_job, segment_config
from survpipe.steps.job import Job


def run(job: Job) -> None:
    slug = job.step.partition("/")[2]
    for step in segment_graph(segment_config(job.config)):
        if step not in ("read_data", "report"):
            inner = inner_job(job, slug, step)
            inner.on_progress = job.on_progress
            inner.execute()
            adopt(job, inner)

"""Copies the build's artefacts into a finished run, with its manifest."""

from survpipe.runs.plan import Plan
from survpipe.runs.publish import publish
from survpipe.steps.job import Job


def run(job: Job) -> None:
    publish(Plan.read(job.folder))

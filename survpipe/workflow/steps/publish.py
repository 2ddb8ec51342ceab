"""Copies the build's artefacts into a finished run, with its manifest."""

from survpipe.archive.publish import publish
from survpipe.workflow.job import Job
from survpipe.workflow.plan import Plan


def run(job: Job) -> None:
    publish(Plan.read(job.folder))

"""The action list as a workbook."""

from survpipe.report.measures import Measures
from survpipe.report.workbooks.action_list import write_action_list
from survpipe.workflow.job import Job


def run(job: Job) -> None:
    with job.output("customers/at_risk.xlsx") as path:
        write_action_list(job.path("customers/at_risk.csv"), path, Measures.of(job.config))

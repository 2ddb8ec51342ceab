"""Writes for one segment what `read_data` writes for the whole report."""

from dataclasses import replace

from survpipe.data.artefacts import CUSTOMER_TABLE
from survpipe.data.customers import Customers
from survpipe.ingest.summary import summary_tables
from survpipe.workflow.job import Job
from survpipe.workflow.plan import Plan
from survpipe.workflow.segments import LEVELS
from survpipe.workflow.steps.list_segments import segment_of_rows


def run(job: Job) -> None:
    whole, column = job.within(""), Plan.read(job.build).config.segments
    assert column is not None
    is_inside = segment_of_rows(whole.customers, column) == whole.read_json(LEVELS)[job.segment]
    customers = _narrowed(whole.customers.take(is_inside), column)
    with job.output(CUSTOMER_TABLE) as path:
        customers.write(path)
    for name, table in summary_tables(customers, job.config).items():
        job.write_table(name, table)


def _narrowed(customers: Customers, column: str) -> Customers:
    """The horizons stay those of the whole report, so that the segments can be compared."""
    return replace(
        customers,
        facts=replace(customers.facts, groups=[name for name in customers.facts.groups if name != column]),
        numbers={name: values for name, values in customers.numbers.items() if name != column},
        labels={name: values.remove_unused_categories() for name, values in customers.labels.items() if name != column},
    )

"""Writes for one segment what `read_data` writes for the whole report."""

from dataclasses import replace

from survpipe.data.customers import Customers
from survpipe.data.tables import read_csv
from survpipe.ingest.histories.exclusions import Tally
from survpipe.ingest.summary import summary_tables, tables_by_month
from survpipe.workflow.job import Job
from survpipe.workflow.plan import Plan
from survpipe.workflow.segments import LEVELS
from survpipe.workflow.steps.list_segments import MISSING, segment_of_rows
from survpipe.workflow.steps.read_data import write_reading


def run(job: Job) -> None:
    whole, column = job.within(""), Plan.read(job.build).config.segments
    assert column is not None
    level = whole.read_json(LEVELS)[job.segment]
    customers = _narrowed(whole.customers.take(segment_of_rows(whole.customers, column) == level), column)
    excluded = read_csv(whole.path("customers/excluded.csv"))
    # A stored run of the first format does not say whose its excluded rows were.
    segment = excluded.pop("segment").astype(str).replace("", MISSING) if "segment" in excluded else None
    excluded = excluded[:0] if segment is None else excluded[segment == level]
    tables = summary_tables(customers, job.config, Tally.of_table(customers, excluded))
    tables |= tables_by_month(customers, job.config)
    if (confirmed := whole.optional_table("confirmed_checks")) is not None:
        tables["confirmed_checks"] = confirmed
    write_reading(job, customers, excluded, tables)


def _narrowed(customers: Customers, column: str) -> Customers:
    """The horizons stay those of the whole report, so that the segments can be compared."""
    return replace(
        customers,
        facts=replace(customers.facts, groups=[name for name in customers.facts.groups if name != column]),
        numbers={name: values for name, values in customers.numbers.items() if name != column},
        labels={name: values.remove_unused_categories() for name, values in customers.labels.items() if name != column},
    )

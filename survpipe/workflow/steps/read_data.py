"""Validates the source into the one customer table, and describes what was read."""

from pathlib import Path

import pandas as pd

from survpipe.data.artefacts import CUSTOMER_TABLE, QUERY_SNAPSHOT, SIMULATED
from survpipe.data.customers import Customers
from survpipe.ingest import read_customers
from survpipe.workflow.job import Job


def source_of(job: Job) -> Path | None:
    """The file that stands in for a simulation or a query. None: read `data.path`."""
    data = job.config.data
    if data.simulate:
        return job.path(SIMULATED)
    return job.path(QUERY_SNAPSHOT) if data.sql else None


def run(job: Job) -> None:
    reading = read_customers(job.config, source_of(job))
    write_reading(job, reading.customers, reading.excluded, reading.tables)


def write_reading(job: Job, customers: Customers, excluded: pd.DataFrame, tables: dict[str, pd.DataFrame]) -> None:
    with job.output(CUSTOMER_TABLE) as path:
        customers.write(path)
    job.write_table("excluded", excluded, folder="customers")
    for name, table in tables.items():
        job.write_table(name, table)

"""Reads the side tables."""

from survpipe.data.artefacts import SIDE_TABLES, side_snapshot
from survpipe.data.side_tables import write_side_tables
from survpipe.ingest.side_tables import read_side_table
from survpipe.workflow.job import Job


def run(job: Job) -> None:
    tables = []
    for place, events in enumerate(job.config.events):
        snapshot = job.path(side_snapshot(place)) if events.sql else None
        tables.append(read_side_table(events, job.config.data, job.customers.id, snapshot))
    with job.output(SIDE_TABLES) as path:
        write_side_tables(path, tables)

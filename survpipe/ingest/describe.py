"""`survpipe check`: how the data was read, in words that stay the same from run to run."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from survpipe.config.schema import Config
from survpipe.ingest.problems import counted, data_rows, printable
from survpipe.ingest.reader import Reading, read

_LEVELS_SHOWN = 30
_REPEATS = {
    "history": "Rows with the same id are one customer's history.",
    "subscriptions": "Rows with the same id are separate subscriptions, so Cox errors are clustered by id.",
}


def describe(config: Config) -> str:
    """Raises `Refusal` with every problem, exactly where a run would."""
    reading = read(config, None)
    source = "a query" if config.data.sql else "a simulation" if config.data.simulate else reading.description
    facts = reading.customers.facts
    lines = [
        f"Source: {source}",
        *_counts(reading, config),
        f"Horizons: {', '.join(f'{time:g}' for time in facts.horizons)} {config.data.time_unit}",
        "",
        "Columns",
        *(line for column in reading.tables["data_columns"].itertuples() for line in _column(column, reading)),
        "",
        "No problems found.",
    ]
    return "\n".join(lines) + "\n"


def _counts(reading: Reading, config: Config) -> Iterator[str]:
    total = next(reading.tables["data_summary"].itertuples())
    yield (
        f"Rows: {total.rows_read:,} read, {total.rows_used:,} used, {total.rows_excluded:,} excluded, "
        f"{counted(total.duplicates, 'duplicate')}"
    )
    for reason, rows in reading.excluded.groupby("reason")["row"]:
        yield f"  {reason}: {len(rows):,} ({data_rows(rows[:6].tolist())})"
    yield f"Customers: {total.customers:,}, with {counted(total.subscriptions, 'subscription')}"
    if total.repeats in _REPEATS:
        yield f"  {_REPEATS[total.repeats]}"
    late = f", {total.late_entrants:,} first seen late" if total.late_entrants else ""
    yield f"Events: {total.events:,} churned, {total.active:,} active{late}"
    as_of = f", as of {total.as_of_text}" if config.data.start_date else ""
    yield f"Follow-up: up to {total.max_time:.6g} {config.data.time_unit}{as_of}"


def _column(column: Any, reading: Reading) -> Iterator[str]:
    notes = [column.read_as_text or column.kind]
    if pd.notna(column.mean):
        notes.append(f"from {column.min:.6g} to {column.max:.6g}, mean {column.mean:.6g}")
    if pd.notna(column.levels):
        notes.append(counted(column.levels, "level"))
    if pd.notna(column.missing) and column.missing and "entry" not in column.role:
        notes.append(f"{column.missing:,} missing")
    yield f"  {printable(column.variable)} ({column.role}): {'; '.join(notes)}"
    if column.leak_text:
        yield f"    Trusted, although it {column.leak_text}."
    levels = reading.tables["data_levels"]
    levels = levels[levels["variable"] == column.variable]
    for level in levels.head(_LEVELS_SHOWN).itertuples():
        yield f"    {printable(level.level)}: {counted(level.rows, 'row')}, {level.events:,} churned"
    if len(levels) > _LEVELS_SHOWN:
        yield f"    and {len(levels) - _LEVELS_SHOWN:,} more"

"""`survpipe check`: how the data was read, in words that stay the same from run to run."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from survpipe.config.events import Events
from survpipe.config.schema import Config
from survpipe.ingest.problems import counted, data_rows, printable
from survpipe.ingest.reader import Reading, read
from survpipe.ingest.side_tables import read_side_table

_LEVELS_SHOWN = 30
_ITEMS = {
    "rows_read": "Rows read",
    "rows_ignored": "  - ignored, as unpaid or one-off",
    "rows_duplicate": "  - duplicates and earlier versions",
    "rows_excluded": "  - excluded",
    "rows_used": "Rows used",
    "rows_joined": "  - joined to an earlier row",
    "rows_repeated": "  + further customers, by their count",
    "spells": "Spells",
    "returns": "  - returns of an earlier customer",
    "customers": "Customers",
    "churned": "Spells that churned",
    "censored": "Spells that ended without churn",
    "active": "Spells that are active",
    "lapsing": "  with a payment overdue",
    "scheduled": "  with a scheduled end",
    "older_than_log": "Customers older than the log",
    "older_left_out": "  left out of the estimates",
    "monthly_revenue": "Monthly revenue of the active",
}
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
        "",
        *_counts(reading, config),
        f"Horizons: {', '.join(f'{time:g}' for time in facts.horizons)} {config.data.time_unit}",
        "",
        "Columns",
        *(line for column in reading.tables["data_columns"].itertuples() for line in _column(column, reading)),
        "",
        *(_side_table(events, config, reading.customers.id) for events in config.events),
        "No problems found.",
    ]
    return "\n".join(lines) + "\n"


def _side_table(events: Events, config: Config, ids: pd.Series) -> str:
    table = read_side_table(events, config.data, ids)
    span, known = f"{table.date.min()} to {table.date.max()}", int(table.id.isin(ids).sum())
    return (
        f"Side table {printable(table.name)}: {counted(len(table.date), 'row')}, {span}; {known:,} of known customers\n"
    )


def _counts(reading: Reading, config: Config) -> Iterator[str]:
    items = dict(reading.tables["reconciliation"].to_numpy())
    for item, value in items.items():
        shown = "not shown" if pd.isna(value) else f"{value:,.2f}" if item == "monthly_revenue" else f"{value:,.0f}"
        yield f"{_ITEMS[item]:<40}{shown:>14}"
        if item == "rows_excluded":
            for reason, rows in reading.excluded.groupby("reason")["row"]:
                yield f"    {reason}: {len(rows):,} ({data_rows(rows[:6].tolist())})"
    yield ""
    total, facts = next(reading.tables["data_summary"].itertuples()), reading.customers.facts
    if total.repeats in _REPEATS and not config.data.is_dated:
        yield _REPEATS[total.repeats]
    if total.late_entrants and not config.data.window:
        yield f"First seen late: {total.late_entrants:,}"
    as_of = f", as of {facts.as_of}" if config.data.is_dated else ""
    until = f"; estimates stop on {facts.observed_until}" * (facts.observed_until not in (None, facts.as_of))
    if config.data.window:
        yield f"Follow-up: a window of {config.data.window:.6g}, in {config.data.time_unit}, after each row's tenure"
    else:
        yield f"Follow-up: up to {total.max_time:.6g} {config.data.time_unit}{as_of}{until}"
    if config.data.confirmed:
        yield f"Confirmed as true: {', '.join(config.data.confirmed)}"


def _column(column: Any, reading: Reading) -> Iterator[str]:
    notes = [column.read_as_text or column.kind]
    if pd.notna(column.mean):
        extent = f"from {column.min:.6g} to {column.max:.6g}, " * bool(pd.notna(column.min) and pd.notna(column.max))
        notes.append(f"{extent}mean {column.mean:.6g}")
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

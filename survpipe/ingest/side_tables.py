"""Reads the side tables that `events` names."""

from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from survpipe.base.errors import Refusal
from survpipe.config.events import Events
from survpipe.config.source import Data
from survpipe.data.side_tables import SideTable
from survpipe.ingest.formats.header import locate
from survpipe.ingest.formats.source import open_source, read_filled
from survpipe.ingest.formats.sql import snapshot_query
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.parsing.dates import read_dates
from survpipe.ingest.parsing.numbers import read_numbers
from survpipe.ingest.problems import Problems, about, quoted

_AS_IN_DATA = {"date_format", "sheet", "encoding", "delimiter", "decimal"}


def read_side_table(
    events: Events, data: Data, ids: pd.Series | None = None, snapshot: Path | None = None
) -> SideTable:
    """`ids` are the customers' own. A query runs now, unless `snapshot` holds its rows."""
    if path := events.path or snapshot:
        return _read(events, path, data, ids)
    assert events.sql
    with TemporaryDirectory() as folder:
        snapshot_query(events.sql, path := Path(folder, "events.parquet"), "events.sql")
        return _read(events, path, data, ids)


def _read(events: Events, path: Path, data: Data, ids: pd.Series | None) -> SideTable:
    """Rows without an id or a date say nothing of anyone, and are left out."""
    assert isinstance(data.as_of, date)
    names = [events.id, events.date, *events.values]
    with about(f"events: {events.path or events.title}"):
        try:
            source, problems = open_source(path, Data(**events.model_dump(include=_AS_IN_DATA)), names), Problems()
            keys = ["events.id", "events.date", *["events.values"] * len(events.values)]
            positions = locate(source.names, zip(keys, names, strict=True), problems)
            problems.refuse()
            places = [positions[name] for name in names]
            cells, _ = read_filled(source, places, places[2:])
            owner, when, *values = (
                Column(name, own, tuple(data.missing)) for name, own in zip(names, cells, strict=True)
            )
            (days,), _ = read_dates([when], data.as_of, events.date_format, source.notation.day_zero)
            numbers = {column.name: read_numbers(column, source.notation) for column in values}
        except Refusal as refusal:
            raise Refusal(*map(_about_events, refusal.problems)) from None
        owners, kept = (
            pd.Categorical.from_codes(owner.codes, owner.distinct.to_pandas()),
            (owner.codes >= 0) & ~np.isnat(days),
        )
        if not kept.any():
            raise Refusal(f"no row has both '{events.id}' and '{events.date}'. Check those columns.")
        if ids is not None and not owners.categories.isin(ids).any():
            raise Refusal(
                f"no id in column '{events.id}', such as {quoted(owners.categories[0])}, is among the customers' ids, "
                f"such as {quoted(ids.iloc[0])}. Name the column that holds the same ids as data.id."
            )
    return SideTable(events.title, owners[kept], days[kept], {name: each[kept] for name, each in numbers.items()})


def _about_events(problem: str) -> str:
    """The readers' advice names the keys of `data`."""
    for key in (*_AS_IN_DATA, "path"):
        problem = problem.replace(f"data.{key}", f"events.{key}")
    return problem

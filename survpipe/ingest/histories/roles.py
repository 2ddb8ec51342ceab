"""Parses the columns that the `data` section names. It reads whole columns, or only their distinct cells."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from survpipe.base.arrays import Bools, Floats
from survpipe.base.errors import Refusal
from survpipe.base.names import NO, NULL_WORDS, YES, event_key
from survpipe.config.source import Data
from survpipe.ingest import limits
from survpipe.ingest.histories.intervals import read_intervals
from survpipe.ingest.histories.lengths import read_times
from survpipe.ingest.histories.money import read_rates
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.parsing.dates import read_dates
from survpipe.ingest.parsing.events import read_events
from survpipe.ingest.parsing.numbers import Notation, read_numbers
from survpipe.ingest.problems import Problems, no_values, quoted

ACTIVE, CHURNED, CENSORED = 0.0, 1.0, 2.0
DATES = ("start_date", "date", "end_date", "paid_from", "notice_date", "period_end")
TIMES = ("duration", "entry", "gone_by")
AMOUNTS = ("revenue", "quantity", "interval_count", "count")
PARSED = (*DATES, *TIMES, *AMOUNTS, "event", "interval", "currency_column", "cancel_at_period_end")

_MOST_MONEY = 1e12


def named(data: Data, keys: tuple[str, ...] = PARSED) -> dict[str, str]:
    """The column of each of these keys that is set."""
    return {key: name for key in keys if (name := getattr(data, key))}


def read_roles(
    columns: Mapping[str, Column], data: Data, notation: Notation
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The values by key, and how each column was read by its name."""
    problems, values, read_as = Problems(), {}, {}
    for key, name in named(data).items():
        with problems.collected():
            if key == "event":
                values[key], read_as[name] = _outcomes(columns[name], data)
            elif key not in DATES:
                values[key] = _values(key, columns[name], data, notation)
    read_as |= dict.fromkeys(named(data, TIMES).values(), f"number of {data.time_unit}")
    if dates := named(data, DATES):
        assert isinstance(data.as_of, date)
        with problems.collected():
            cells = [columns[name] for name in dates.values()]
            days, order = read_dates(cells, data.as_of, data.date_format, notation.day_zero)
            values |= dict(zip(dates, days, strict=True))
            read_as |= dict.fromkeys(dates.values(), order)
    problems.refuse()
    return values, read_as


def _values(key: str, column: Column, data: Data, notation: Notation) -> np.ndarray:
    if key == "interval":
        return read_intervals(column, data, replace(notation, has_currencies=bool(data.currency_column)))
    if key == "currency_column":
        return read_rates(column, data)
    if key == "cancel_at_period_end":
        return _yes_or_no(column)
    if key in TIMES:
        return read_times(column, notation, data.time_unit)
    numbers = read_numbers(column, replace(notation, has_currencies=key == "revenue" and bool(data.currency_column)))
    if key == "revenue" and np.isnan(numbers).all():
        raise Refusal(no_values(column.name))
    if key == "revenue" and data.is_dated and np.nanmax(np.abs(numbers)) >= _MOST_MONEY:
        raise Refusal(f"column '{column.name}' (data.revenue) has amounts of a million million or more. Is it an id?")
    if key == "count":
        limits.check_shape(rows=int(np.nanmax(numbers, initial=0)))
    if key == "count" and (odd := (numbers < 0) | (numbers % 1 > 0)).any():
        raise Refusal(
            f"column '{column.name}' (data.count) must hold whole numbers of customers, but has {numbers[odd][0]:g}."
        )
    return numbers


def _outcomes(column: Column, data: Data) -> tuple[Floats, str]:
    """`ACTIVE`, `CHURNED`, `CENSORED` or NaN, with the coding in words."""
    others = [*data.active, *data.started, *data.censored]
    flag, coding = read_events(column, data.model_copy(update={"active": others}))
    if not data.censored:
        return flag, coding
    listed = ", ".join(map(quoted, data.censored))
    return np.where(is_among(column, data.censored), CENSORED, flag), f"{coding}, of which censored: {listed}"


def _yes_or_no(column: Column) -> Bools:
    known = is_among(column, [*YES, *NO, "t", "f", "", *NULL_WORDS, *column.missing])
    if not known.all():
        examples = column.examples(np.isin(np.arange(len(column.distinct)), column.codes[~known]))
        raise Refusal(f"column '{column.name}' (data.cancel_at_period_end) should say yes or no, but has {examples}.")
    return is_among(column, [*YES, "t"])


def is_among(column: Column, texts: list[str]) -> Bools:
    """Whatever the letter case and spacing. "" stands for a blank."""
    keys = set(map(event_key, texts))
    listed = np.array([event_key(text) in keys for text in column.distinct.to_pylist()], dtype=bool)
    return column.spread(listed, "" in keys)


def is_ignored(cells: Mapping[str, pa.ChunkedArray], data: Data) -> Bools:
    ignored = np.zeros(len(next(iter(cells.values()))), dtype=bool)
    for name, texts in data.ignore.items():
        ignored |= is_among(Column(name, cells[name]), texts)
    return ignored


def without(cells: pa.ChunkedArray, rows: Bools) -> pa.ChunkedArray:
    """With these rows blank."""
    return pc.if_else(rows, pa.scalar(None, cells.type), cells) if rows.any() else cells

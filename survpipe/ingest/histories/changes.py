"""What only a log of changes needs: the order of one day's rows, and values that hold until another is given."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.ingest.histories.spool import Spool
from survpipe.ingest.parsing.cells import Column

_CLOCK = (
    r"(?i)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]\.?m)?"
    r"[ a-z]*(?P<ahead>[-+]\d\d?)?"
)


def clock_of(dates: Column) -> Floats:
    """A number that rises through each day, and is 0 where a date has no time."""
    texts = dates.distinct
    parts = pc.extract_regex(texts, _CLOCK)
    hour, minute, second, half, ahead = (pc.struct_field(parts, place).to_pandas() for place in range(5))
    hour, minute, second, ahead = (pd.to_numeric(it, errors="coerce") for it in (hour, minute, second, ahead))
    hour = hour.where(half.fillna("") == "", hour % 12 + 12 * half.str.lower().str.startswith("p", na=False))
    hour -= ahead.fillna(0)
    # Unix times and a spreadsheet's serial numbers rise by themselves.
    clock = (3600 * hour + 60 * minute + second.fillna(0)).fillna(pd.to_numeric(texts.to_pandas(), errors="coerce"))
    return dates.spread(clock.fillna(0).to_numpy(float), 0.0)


def carried(spool: Spool, places: Ints, names: list[str], sequence: dict[str, np.ndarray]) -> dict[str, Column]:
    """The columns at `places`, each blank filled from the customer's latest row that has a value."""
    rows, columns = np.sort(sequence["row"]), {}
    for name in names:
        column = spool.columns(rows, [name])[name]
        donors = _donors(column.spread(~column.is_null_word(column.distinct), False), places, sequence)
        columns[name] = replace(column, cells=column.cells.take(donors), rows=spool.data_rows(rows[donors]))
    return columns


def carried_terms(terms: Floats, places: Ints, sequence: dict[str, np.ndarray]) -> Floats:
    """Likewise, from the billing periods of the sequence's rows in the file's order."""
    return terms[_donors(~np.isnan(terms), places, sequence)]


def _donors(is_filled: Bools, places: Ints, sequence: dict[str, np.ndarray]) -> Ints:
    rows, steps = sequence["row"], np.arange(len(is_filled))
    in_file = np.argsort(rows)
    in_sequence, wanted = np.argsort(in_file), in_file[np.searchsorted(rows[in_file], places)]
    is_filled = is_filled[in_sequence]
    latest = np.maximum.accumulate(np.where(is_filled | sequence["is_first"], steps, 0))
    return in_sequence[np.where(is_filled[latest], latest, steps)[wanted]]

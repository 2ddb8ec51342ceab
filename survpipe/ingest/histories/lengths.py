"""Tenures that are written with their unit, such as `5 months`, `2 years 3 months` or `245 days 00:00:00`."""

import re

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.base.errors import Refusal
from survpipe.data.periods import months_in
from survpipe.data.units import days_in
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.parsing.numbers import Notation, read_numbers

_PART = r"(\d+(?:\.\d+|,\d\d?)?) ?([^\W\d]+)"
_LENGTH = re.compile(rf"(?P<parts>(?:{_PART},? ?)+?)(?:\d\d?:\d\d:[\d.]+)?")


def read_times(column: Column, notation: Notation, unit: str) -> Floats:
    """In `unit`, with NaN where the cell is blank."""
    try:
        return read_numbers(column, notation)
    except Refusal:
        if (days := written_days(column)) is None:
            raise
    if unit == "periods":
        raise Refusal(f"column '{column.name}' names its own unit. Set data.time_unit to days, months or years.")
    return days / days_in(unit)


def written_days(column: Column) -> Floats | None:
    """None unless each filled cell is a length of time."""
    days = np.full(len(column.distinct), np.nan)
    for code in np.flatnonzero(~column.is_null_word(column.distinct)):
        if (length := _days_in(column.distinct[code].as_py())) is None:
            return None
        days[code] = length
    return column.spread(days, np.nan)


def _days_in(text: str) -> float | None:
    if not (found := _LENGTH.fullmatch(text.replace(" and ", " ").replace("(s)", ""))):
        return None
    parts = [(float(n.replace(",", ".")), months_in(f"1 {unit}")) for n, unit in re.findall(_PART, found["parts"])]
    if not all(months for _, months in parts):
        return None
    return sum(count * round(days_in("month") * (months or 0), 6) for count, months in parts)

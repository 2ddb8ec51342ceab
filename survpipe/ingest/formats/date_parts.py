"""Dates that a file gives in parts. A config names one as `date(year, month, day)`, with the month and day optional."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from survpipe.base.arrays import Ints
from survpipe.base.names import NULL_WORDS, folded
from survpipe.ingest.parsing.cells import as_text

if TYPE_CHECKING:
    from survpipe.ingest.formats.source import Source

_DATE = re.compile(r"date\(([^,]+(?:,[^,]+){0,2})\)")


def date_of(parts: Iterable[str]) -> str:
    return f"date({', '.join(parts)})"


def parts_of(name: str) -> list[str]:
    """None, for an ordinary column."""
    return [part.strip() for part in found[1].split(",")] if (found := _DATE.fullmatch(name)) else []


def with_dates(source: "Source", wanted: Iterable[str]) -> "Source":
    """With a further column for each wanted date whose parts the source has."""
    names = list(map(folded, source.names))
    dates = {
        name: [names.index(part) for part in parts]
        for name in sorted(wanted)
        if folded(name) not in names and (parts := list(map(folded, parts_of(name)))) and set(parts) <= set(names)
    }
    return _WithDates(source, dates) if dates else source


class _WithDates:
    def __init__(self, source: "Source", dates: dict[str, list[int]]) -> None:
        self.names, self.description, self.notation = [*source.names, *dates], source.description, source.notation
        self._source = source
        self._parts = dict(enumerate(dates.values(), len(source.names)))

    def read(
        self, positions: Sequence[int], numeric: Collection[int] = (), rows: Ints | None = None
    ) -> list[pa.ChunkedArray]:
        return self._put_together(positions, self._source.read(self._stored(positions), numeric, rows))

    def batches(self, positions: Sequence[int]) -> Iterator[list[pa.ChunkedArray]]:
        return (self._put_together(positions, it) for it in self._source.batches(self._stored(positions)))

    def _stored(self, positions: Sequence[int]) -> list[int]:
        return list(dict.fromkeys(part for at in positions for part in self._parts.get(at, [at])))

    def _put_together(self, positions: Sequence[int], columns: Sequence[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
        cells = dict(zip(self._stored(positions), columns, strict=True))
        return [_written([cells[it] for it in self._parts[at]]) if at in self._parts else cells[at] for at in positions]


def _written(parts: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Blank without a year. A year beside a blank month is no date, and is refused like any other."""
    year, *others = (pc.replace_substring_regex(as_text(it), r"\.0+$", "") for it in parts)
    year = pc.if_else(pc.is_in(pc.utf8_lower(year), pa.array([*NULL_WORDS, "0"])), None, year)
    month, day = [*(pc.utf8_lpad(it.fill_null("?"), 2, "0") for it in others), "01", "01"][:2]
    numbered = pc.binary_join_element_wise(year, month, day, "-")
    if not others:
        return numbered
    return pc.if_else(pc.utf8_is_digit(month), numbered, pc.binary_join_element_wise(day, month, year, " "))

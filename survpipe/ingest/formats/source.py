"""One interface to delimited text, workbooks and Parquet. The file's first bytes say which it is."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa

from survpipe.base.arrays import Ints
from survpipe.base.errors import Refusal
from survpipe.config.source import Data
from survpipe.ingest import limits
from survpipe.ingest.formats.date_parts import parts_of, with_dates
from survpipe.ingest.formats.delimited import DelimitedFile
from survpipe.ingest.formats.month_columns import AMOUNT, MONTH, MonthColumns
from survpipe.ingest.formats.parquet import ParquetFile
from survpipe.ingest.formats.workbook import Workbook
from survpipe.ingest.parsing.cells import is_blank
from survpipe.ingest.parsing.numbers import Notation


class Source(Protocol):
    names: list[str]
    description: str
    notation: Notation

    def read(
        self, positions: Sequence[int], numeric: Collection[int] = (), rows: Ints | None = None
    ) -> list[pa.ChunkedArray]:
        """These columns, for all rows or an ascending selection. The `numeric` ones need not keep their text."""

    def batches(self, positions: Sequence[int]) -> Iterator[list[pa.ChunkedArray]]:
        """These columns a few rows at a time, in order."""


def open_source(path: Path, data: Data, wanted: Collection[str]) -> Source:
    """`wanted` names the columns by which the header and the sheet are recognised."""
    source = _opened(path, data, {*wanted, *(part for name in wanted for part in parts_of(name))} - {MONTH, AMOUNT})
    return with_dates(MonthColumns(source) if MONTH in wanted and MONTH not in source.names else source, wanted)


def _opened(path: Path, data: Data, wanted: Collection[str]) -> Source:
    if path.is_dir():
        return ParquetFile(path, data)
    if path.exists() and not path.is_file():
        raise Refusal("is a stream. Name one saved file.")
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise Refusal(f"cannot be read: {error.strerror}. Check data.path, which is relative to the config.") from None
    if magic == b"SQLi":
        raise Refusal("is an SQLite database. Read it through data.sql, with a URL such as sqlite:///billing.db.")
    if magic == b"PAR1":
        source: Source = ParquetFile(path, data)
    elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        source = Workbook(path, data, wanted)
    else:
        source = DelimitedFile(path, data, wanted, gzipped=magic.startswith(b"\x1f\x8b"))
    limits.check_shape(columns=len(source.names))
    return source


def read_filled(
    source: Source, positions: Sequence[int], numeric: Collection[int] = ()
) -> tuple[list[pa.ChunkedArray], Ints]:
    """The columns without the source's empty rows, and where in the source the remaining rows are."""
    columns = source.read(positions, numeric)
    places = np.arange(len(columns[0]))
    empty = blank_in_all(columns, places)
    if len(empty) and len(positions) < len(source.names):
        empty = empty[blank_in_all(source.read(range(len(source.names)), rows=empty), np.arange(len(empty)))]
    if len(empty) == len(places):
        raise Refusal("has a header but no rows of data. Export it again.")
    if len(empty):
        places = np.delete(places, empty)
        for index, cells in enumerate(columns):
            columns[index] = cells.take(places)
    return columns, places


def blank_in_all(columns: Iterable[pa.ChunkedArray], rows: Ints) -> Ints:
    for cells in columns:
        if not len(rows):
            break
        rows = rows[is_blank(cells if len(rows) == len(cells) else cells.take(rows))]
    return rows

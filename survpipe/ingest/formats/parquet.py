"""Parquet files, whose columns have types."""

import json
import uuid
from collections.abc import Collection, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from survpipe.base.arrays import Ints
from survpipe.base.errors import Refusal
from survpipe.config.source import Data
from survpipe.ingest import limits
from survpipe.ingest.parsing.numbers import Notation

_DAMAGED = "is a Parquet file that was cut off or damaged. Export it again."


class ParquetFile:
    def __init__(self, path: Path, data: Data) -> None:
        try:
            # In nanoseconds, the default, the year 9999 overflows.
            self._file = pq.ParquetFile(path, coerce_int96_timestamp_unit="ms")
        except (pa.ArrowException, OSError):
            raise Refusal(_DAMAGED) from None
        about = self._file.metadata
        limits.check_shape(rows=about.num_rows)
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        if size > limits.MAX_UNPACKED_BYTES:
            raise Refusal(f"holds over {limits.MAX_UNPACKED_BYTES // 10**9} GB, the limit. Export fewer columns.")
        self.names = self._file.schema_arrow.names
        self.description = "Parquet"
        self.notation = Notation(declared=data.decimal, usual=".")

    def read(
        self, positions: Sequence[int], numeric: Collection[int] = (), rows: Ints | None = None
    ) -> list[pa.ChunkedArray]:
        return [self._column(self.names[position], rows) for position in positions]

    def _column(self, name: str, rows: Ints | None) -> pa.ChunkedArray:
        try:
            table = self._file.read([name], use_threads=False)
        except (pa.ArrowException, OSError):
            raise Refusal(_DAMAGED) from None
        cells = plain(table.column(0), table.field(0))
        return cells if rows is None else cells.take(rows)


def plain(cells: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    """The values as ordinary text, numbers or dates, however they were stored."""
    kind, notes = cells.type, field.metadata or {}
    extension = getattr(kind, "extension_name", None) or notes.get(b"ARROW:extension:name", b"").decode()
    if extension == "pandas.period":
        import pandas as pd

        # Arrow knows this type only once pandas has registered it.
        frequency = getattr(kind, "freq", None) or json.loads(notes[b"ARROW:extension:metadata"])["freq"]
        ordinals = cells.cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
        return pa.chunked_array([pa.array(pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).to_timestamp())])
    if extension == "arrow.uuid" or kind == pa.binary(16):
        ids = cells.cast(pa.binary(16)).to_pylist()
        return pa.chunked_array([[it and str(uuid.UUID(bytes=it)) for it in ids]], pa.string())
    if pa.types.is_dictionary(kind):
        return cells.cast(kind.value_type)
    return cells.cast(pa.large_string()) if pa.types.is_string_view(kind) else cells

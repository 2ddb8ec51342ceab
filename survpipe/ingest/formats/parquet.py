"""Parquet files, whose columns have types."""

import json
import uuid
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from survpipe.base.arrays import Ints
from survpipe.base.errors import Refusal
from survpipe.base.files import parquet_parts
from survpipe.config.source import Data
from survpipe.ingest import limits
from survpipe.ingest.parsing.cells import joined
from survpipe.ingest.parsing.numbers import Notation
from survpipe.ingest.problems import counted

_DAMAGED = "is a Parquet file that was cut off or damaged. Export it again."
_BATCH_ROWS = 250_000


class ParquetFile:
    """One file, or the parts in a folder."""

    def __init__(self, path: Path, data: Data) -> None:
        self._parts = parquet_parts(path) if path.is_dir() else [path]
        if not self._parts:
            raise Refusal("is a folder without Parquet files. Name one saved file, or a folder of Parquet parts.")
        schemas, self._rows = [], 0
        for file in self._files():
            schemas.append(file.schema_arrow)
            self._rows += file.metadata.num_rows
        limits.check_log_size(self._rows)
        self.names = schemas[0].names
        for part, schema in zip(self._parts, schemas, strict=True):
            if sorted(schema.names) != sorted(self.names):
                raise Refusal(f"the part {part.name} has other columns than {self._parts[0].name}. Export them again.")
        self.description = f"Parquet, in {counted(len(self._parts), 'part')}" if path.is_dir() else "Parquet"
        self.notation = Notation(declared=data.decimal, usual=".")

    def read(
        self, positions: Sequence[int], numeric: Collection[int] = (), rows: Ints | None = None
    ) -> list[pa.ChunkedArray]:
        if rows is None:
            limits.check_shape(rows=self._rows)
        parts, start, size = [], 0, 0
        for batch in self.batches(positions):
            end = start + len(batch[0])
            if rows is not None:
                batch = [cells.take(rows[slice(*np.searchsorted(rows, [start, end]))] - start) for cells in batch]
            parts.append(batch)
            start, size = end, size + sum(cells.nbytes for cells in batch)
            if size > limits.MAX_UNPACKED_BYTES:
                raise Refusal(f"holds over {limits.MAX_UNPACKED_BYTES // 10**9} GB, the limit. Export fewer columns.")
        return [joined([batch[place] for batch in parts]) for place in range(len(positions))]

    def batches(self, positions: Sequence[int]) -> Iterator[list[pa.ChunkedArray]]:
        names = [self.names[position] for position in positions]
        for file in self._files():
            try:
                for batch in file.iter_batches(_BATCH_ROWS, columns=list(dict.fromkeys(names)), use_threads=False):
                    places = (batch.schema.names.index(name) for name in names)
                    yield [plain(pa.chunked_array([batch[place]]), batch.field(place)) for place in places]
            except (pa.ArrowException, OSError):
                raise Refusal(_DAMAGED) from None

    def _files(self) -> Iterator[pq.ParquetFile]:
        for part in self._parts:
            try:
                # In nanoseconds, the default, the year 9999 overflows.
                file = pq.ParquetFile(part, coerce_int96_timestamp_unit="ms", pre_buffer=False)
            except (pa.ArrowException, OSError):
                raise Refusal(_DAMAGED) from None
            with file:
                yield file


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

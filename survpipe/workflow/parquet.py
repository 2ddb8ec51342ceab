"""Long per-customer tables, written part by part so that the whole is never in memory."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from survpipe.workflow.job import Job


def write_parquet(job: Job, name: str, parts: Iterable[dict[str, Any]]) -> None:
    """Each part starts with its `id` column. A single text or number fills its column. No parts, no file."""
    tables = map(_table, parts)
    if (first := next(tables, None)) is None:
        return
    repeated = [field.name for field in first.schema if pa.types.is_dictionary(field.type)]
    options = {"use_dictionary": repeated, "write_statistics": False, "compression": "lz4", "store_schema": False}
    with job.output(name) as path, pq.ParquetWriter(path, first.schema, **options) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _table(part: dict[str, Any]) -> pa.Table:
    rows = len(part["id"])

    def column(cells: Any) -> Any:
        if isinstance(cells, str):
            return pa.DictionaryArray.from_arrays(np.zeros(rows, dtype=np.int32), [cells])
        return pa.nulls(rows, pa.float64()) if cells is None else np.full(rows, cells) if np.isscalar(cells) else cells

    return pa.table({name: column(cells) for name, cells in part.items()})

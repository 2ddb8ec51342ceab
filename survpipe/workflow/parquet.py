"""Long per-customer tables, written part by part so that the whole is never in memory."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from survpipe.workflow.job import Job

_GROUP_ROWS = 1 << 23
_DICTIONARY_BYTES = 1 << 28


def repeated(ids: pd.Series) -> pa.Array:
    """Ids that every part holds. They are stored once for many parts."""
    return pa.DictionaryArray.from_arrays(
        np.arange(len(ids), dtype=np.int32), pa.table([ids], ["id"])[0].combine_chunks()
    )


def write_parquet(job: Job, name: str, parts: Iterable[dict[str, Any]]) -> None:
    """Each part starts with its `id` column. A single text or number fills its column. No parts, no file."""
    tables: Iterator[pa.Table] = map(_table, parts)
    if (first := next(tables, None)) is None:
        return
    options = {
        "use_dictionary": [field.name for field in first.schema if pa.types.is_dictionary(field.type)],
        "dictionary_pagesize_limit": _DICTIONARY_BYTES,
        "write_batch_size": 1 << 14,
        "write_statistics": False,
        "compression": "lz4",
        "store_schema": False,
    }
    tables = chain([first], tables)
    with job.output(name) as path, pq.ParquetWriter(path, first.schema, **options) as writer:
        while group := list(islice(tables, max(_GROUP_ROWS // max(len(first), 1), 1))):
            writer.write_table(pa.concat_tables(group), _GROUP_ROWS)


def _table(part: dict[str, Any]) -> pa.Table:
    rows = len(part["id"])

    def column(cells: Any) -> Any:
        if isinstance(cells, str):
            return pa.DictionaryArray.from_arrays(np.zeros(rows, dtype=np.int8), [cells], safe=False)
        return pa.nulls(rows, pa.float64()) if cells is None else np.full(rows, cells) if np.isscalar(cells) else cells

    return pa.table({name: column(cells) for name, cells in part.items()})

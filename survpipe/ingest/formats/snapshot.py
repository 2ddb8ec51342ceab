"""A query's rows as a Parquet file in a canonical order. They are never in memory all at once."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from survpipe.ingest.database import database

_GROUP_ROWS = 500_000


def text_schema(names: Iterable[str]) -> pa.Schema:
    return pa.schema([(name, pa.large_string()) for name in names])


def write_sorted(fetched: Path, names: list[str], destination: Path) -> None:
    schema = text_schema(names)
    with database() as db, pq.ParquetWriter(destination, schema) as writer:
        for batch in db.read_parquet(str(fetched)).order("ALL").to_arrow_reader(_GROUP_ROWS):
            writer.write(batch.rename_columns(names).cast(schema))


def content_hash(path: Path) -> str:
    """Of the cells themselves, so that it does not change with the Parquet writer's version.

    Each column gives the offsets at which its cells end, and then their text.
    """
    with pq.ParquetFile(path) as file:
        names = file.schema_arrow.names
        digest = hashlib.sha256(json.dumps([names, file.metadata.num_rows]).encode())
        for name in names:
            digest.update(np.int64(size := 0).tobytes())
            for ends, _ in _texts(file, name):
                digest.update((ends + size).tobytes())
                size += ends[-1]
            for _, text in _texts(file, name):
                digest.update(text)
    return digest.hexdigest()


def _texts(file: pq.ParquetFile, name: str) -> Iterator[tuple[np.ndarray, pa.Buffer]]:
    for batch in file.iter_batches(_GROUP_ROWS, columns=[name]):
        _, offsets, text = batch[0].buffers()
        ends = np.frombuffer(offsets, np.int64)[1 : len(batch) + 1]
        yield ends, text[: ends[-1]]

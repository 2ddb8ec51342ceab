"""The tables, packed into the page so that each can be saved as CSV."""

import base64
import gzip
import math
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
from pyarrow import csv

_BEST_COMPRESSION = 8  # no CSV of ours shrinks much more than this


@dataclass(frozen=True)
class Download:
    """`data` is gzip in base64. Above 1, `every` says that only one row in that many fitted."""

    name: str
    data: str
    every: int


def pack(paths: dict[str, Path], budget: int) -> dict[str, Download]:
    """Small tables go in whole. What they leave of the budget, in characters, is shared by the large ones."""
    packed: dict[str, Download] = {}
    for name in sorted(paths, key=lambda name: paths[name].stat().st_size):
        remaining = len(paths) - len(packed)
        packed[name] = _within(name, paths[name], budget // min(remaining, 3))
        budget -= len(packed[name].data)
    return {name: packed[name] for name in sorted(packed)}


def _within(name: str, path: Path, budget: int) -> Download:
    every = max(1, path.stat().st_size // (budget * _BEST_COMPRESSION))
    with path.open("rb") as file:
        most = file.read() if every == 1 else _one_row_in(every, file)
    content, further = most, 1
    while True:
        data = base64.b64encode(gzip.compress(content, compresslevel=6, mtime=0)).decode()
        if len(data) <= budget or content.count(b"\n") <= 2:
            return Download(name, data, every * further)
        further = math.ceil(further * 1.1 * len(data) / budget)
        content = _one_row_in(further, BytesIO(most))


def _one_row_in(every: int, file: BinaryIO) -> bytes:
    header = file.readline()
    file.seek(0)
    as_text = csv.ConvertOptions(column_types=dict.fromkeys(header.decode().strip().split(","), pa.string()))
    buffer, passed = pa.BufferOutputStream(), 0
    with csv.open_csv(
        file, parse_options=csv.ParseOptions(newlines_in_values=True), convert_options=as_text
    ) as batches:
        for batch in batches:
            csv.write_csv(batch[-passed % every :: every], buffer, csv.WriteOptions(include_header=False))
            passed += len(batch)
    return header + bytes(buffer.getvalue())

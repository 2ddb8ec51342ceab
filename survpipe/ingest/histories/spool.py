"""A source's columns, kept on disk in batches, so that a log of any length is never in memory whole."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import feather

from survpipe.base.arrays import Ints
from survpipe.base.errors import Refusal
from survpipe.config.source import Data
from survpipe.ingest import limits
from survpipe.ingest.formats.source import Source, blank_in_all
from survpipe.ingest.histories.roles import DATES, is_ignored, named, without
from survpipe.ingest.parsing.cells import Column, is_number_type, joined
from survpipe.ingest.parsing.dates import without_time

IS_IGNORED, CODE, CELL = "ignored", "code:", "cell:"

_BATCH_CELLS = 4_000_000
_MANY_DATES = 20_000  # more different texts than this in a batch are times of day


class Spool:
    """A column with a role is stored as codes for its distinct cells, so that each of those is parsed only once.

    A `place` counts the source's rows from 0. Data rows count from 1, without the empty ones.
    """

    def __init__(self, source: Source, positions: Mapping[str, int], whole: list[str], data: Data, folder: Path):
        """The `whole` columns are stored cell by cell."""
        self._data, self._whole = data, whole
        self._files: list[Path] = []
        self._starts = [0]
        self._distinct: dict[str, list[Column]] = defaultdict(list)
        blanks: list[Ints] = [np.zeros(0, dtype=np.int64)]
        for batch in _regrouped(source.batches(list(positions.values()))):
            cells = dict(zip(positions, batch, strict=True))
            blanks.append(self._starts[-1] + blank_in_all(batch, np.arange(len(batch[0]))))
            self._files.append(folder / f"{len(self._files)}.arrow")
            feather.write_feather(self._stored(cells), self._files[-1], compression="lz4")
            self._starts.append(self._starts[-1] + len(batch[0]))
            limits.check_log_size(self._starts[-1])
        self.empty = np.concatenate(blanks)
        if len(self.empty):
            others = source.read(range(len(source.names)), rows=self.empty)
            self.empty = self.empty[blank_in_all(others, np.arange(len(self.empty)))]
        self.rows = self._starts[-1] - len(self.empty)
        if not self.rows:
            raise Refusal("has a header but no rows of data. Export it again.")

    def data_rows(self, places: Ints) -> Ints:
        return places + 1 - np.searchsorted(self.empty, places)

    def distinct(self) -> dict[str, Column]:
        """For each column with a role, the cells to which its codes refer."""
        columns = {}
        for name, parts in self._distinct.items():
            places, weights = (np.concatenate([getattr(part, key) for part in parts]) for key in ("rows", "weights"))
            cells = joined([part.cells for part in parts])
            columns[name] = Column(name, cells, tuple(self._data.missing), self.data_rows(places), weights)
        return columns

    def batches(self) -> Iterator[tuple[Ints, pa.Table]]:
        """The places and the stored columns of the rows that are not empty."""
        for start, file in zip(self._starts, self._files, strict=False):
            table = feather.read_table(file, memory_map=False)
            places = start + np.arange(len(table))
            filled = ~np.isin(places, self.empty)
            yield (places, table) if filled.all() else (places[filled], table.filter(filled))

    def at(self, places: Ints, names: list[str]) -> dict[str, pa.ChunkedArray]:
        """Stored columns at ascending places."""
        bounds = np.searchsorted(places, self._starts)
        parts = [
            feather.read_table(file, names, memory_map=False).take(places[low:high] - start)
            for file, start, low, high in zip(self._files, self._starts, bounds, bounds[1:], strict=False)
            if names
        ]
        return {name: joined([part[name] for part in parts]) for name in names}

    def columns(self, places: Ints, names: list[str]) -> dict[str, Column]:
        cells, rows = self.at(places, [CELL + name for name in names]), self.data_rows(places)
        return {name: Column(name, cells[CELL + name], tuple(self._data.missing), rows) for name in names}

    def _stored(self, cells: Mapping[str, pa.ChunkedArray]) -> pa.Table:
        ignored = is_ignored(cells, self._data)
        stored = {IS_IGNORED: ignored} | {CELL + name: _plain(name, cells[name]) for name in self._whole}
        dates = named(self._data, DATES).values()
        # An ignored row may hold anything, but its day still tells which version it is, and how far the log reaches.
        always = named(self._data, ("start_date", "date")).values()
        for name in dict.fromkeys(named(self._data).values()):
            column = cells[name] if name in always else without(cells[name], ignored)
            stored[CODE + name] = self._coded(name, column, is_date=name in dates)
        return pa.table(stored)

    def _coded(self, name: str, cells: pa.ChunkedArray, is_date: bool) -> Ints:
        if is_date and pa.types.is_timestamp(cells.type):
            cells = cells.cast(pa.date32())  # the day in its own time zone
        distinct, codes = encoded(cells if pa.types.is_temporal(cells.type) else _plain(name, cells))
        distinct = _plain(name, distinct)
        if is_date and len(distinct) > _MANY_DATES:
            distinct, days = encoded(without_time(Column(name, distinct).text))
            codes = days[codes]
        first = np.empty(len(distinct), dtype=np.int64)
        first[codes[::-1]] = np.arange(len(codes))[::-1]
        offset = sum(map(len, self._distinct[name]))
        self._distinct[name].append(Column(name, distinct, rows=self._starts[-1] + first, weights=np.bincount(codes)))
        return codes + offset


def _regrouped(batches: Iterator[list[pa.ChunkedArray]]) -> Iterator[list[pa.ChunkedArray]]:
    """Batches of a size that is worth a trip to the database."""
    waiting: list[list[pa.ChunkedArray]] = []
    rows = 0
    for batch in batches:
        waiting.append(batch)
        if (rows := rows + len(batch[0])) * len(batch) >= _BATCH_CELLS:
            yield list(map(joined, zip(*waiting, strict=True)))
            waiting, rows = [], 0
    if rows:
        yield list(map(joined, zip(*waiting, strict=True)))


def encoded(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, Ints]:
    """The distinct cells, a blank among them, and each row's place there."""
    coded = cells.combine_chunks().dictionary_encode(null_encoding="encode")
    return pa.chunked_array([coded.dictionary]), coded.indices.to_numpy()


def _plain(name: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers as they are, and anything else as text."""
    return cells if is_number_type(cells.type) else Column(name, cells).text

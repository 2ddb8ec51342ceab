"""CSV and its relatives. Arrow reads a regular file; Python's strict reader takes an irregular one, or explains it."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from survpipe.base.arrays import Floats, Ints
from survpipe.base.errors import Refusal
from survpipe.config.source import Data
from survpipe.ingest import limits
from survpipe.ingest.formats.header import HEAD_ROWS, find_header, is_data
from survpipe.ingest.formats.text_file import CHUNK, TextFile
from survpipe.ingest.parsing.numbers import Notation, is_plain_number
from survpipe.ingest.problems import counted, quoted

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_BLANKS = ["", "NA", "N/A", "null", "NULL"]
_BATCH_CELLS = 500_000

csv.field_size_limit(CHUNK)


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    names: list[str]
    lines: int  # up to the end of the header
    body: list[list[str]]  # the first rows
    score: tuple[int, bool, bool, int]


class DelimitedFile:
    def __init__(self, path: Path, data: Data, wanted: Collection[str], gzipped: bool) -> None:
        self._file = TextFile(path, gzipped, data.encoding)
        with self._file.opened() as file:
            head = file.readlines(2 * CHUNK)
        delimiters = [_declared_delimiter(data.delimiter)] if data.delimiter else _DELIMITERS
        self._layout = layout = max((_layout(head, mark, wanted) for mark in delimiters), key=lambda it: it.score)
        if len(layout.names) < 2:
            raise Refusal(
                "has no header of two or more columns. If it is a table, set data.delimiter, or save it as CSV."
            )
        self.names, self.title = layout.names, " ".join(head[: max(0, layout.lines - 1)])
        separators = _DELIMITERS.get(layout.delimiter) or quoted(layout.delimiter)
        self.encoding = self._file.encoding
        header = f"header on line {layout.lines}" if layout.lines else "no header"
        self.description = f"{self.encoding} text separated by {separators}, {header}"
        cells = [cell for row in layout.body for cell in row]
        self.notation = Notation.seen_in(cells, data.decimal, usual="." if layout.delimiter == "," else None)

    def read(
        self, positions: Sequence[int], numeric: Collection[int] = (), rows: Ints | None = None
    ) -> list[pa.ChunkedArray]:
        mark, survey = self.notation.likely, self._file.survey
        most = min(survey.feeds + survey.returns + 1, limits.MAX_ROWS)
        plain = {position for position in numeric if mark and self._starts_plain(position, mark)}
        # Parsing numbers while reading is quickest, but a single odd cell needs the column's text.
        for floats in dict.fromkeys([frozenset(plain), frozenset()]):
            with suppress(pa.ArrowInvalid, UnicodeError):
                columns, total = _collect(self._regular_batches(positions, floats), len(positions), rows, most)
                # Arrow lets an unclosed quote swallow the rows after it.
                if survey.is_one_row_a_line(self._layout.lines + total):
                    return columns
                break
        return _collect(self._strict_batches(positions), len(positions), rows, most)[0]

    def batches(self, positions: Sequence[int]) -> Iterator[list[pa.ChunkedArray]]:
        """A batch cannot be taken back, so the file is first read through once to see which reader it needs."""
        is_regular = False
        with suppress(pa.ArrowInvalid, UnicodeError):
            rows = sum(len(batch[0]) for batch in self._regular_batches(positions, ()))
            is_regular = self._file.survey.is_one_row_a_line(self._layout.lines + rows)
        for batch in self._regular_batches(positions, ()) if is_regular else self._strict_batches(positions):
            yield [pa.chunked_array([cells]) for cells in batch]

    def _starts_plain(self, position: int, mark: str) -> bool:
        cells = (row[position] for row in self._layout.body if position < len(row))
        return all(cell in _BLANKS or is_plain_number(cell, mark) for cell in cells)

    def _regular_batches(self, positions: Sequence[int], floats: Collection[int]) -> Iterator[list[pa.Array]]:
        reading = arrow_csv.ReadOptions(
            column_names=[str(position) for position in range(len(self.names))],
            skip_rows=self._layout.lines,
            encoding=self._file.encoding,
            block_size=max(CHUNK // 2, 5_000 * len(self.names)),
        )
        converting = arrow_csv.ConvertOptions(
            include_columns=[str(position) for position in positions],
            column_types={str(position): pa.float64() if position in floats else pa.string() for position in positions},
            null_values=_BLANKS,
            decimal_point=self.notation.likely or ".",
        )
        parsing = arrow_csv.ParseOptions(delimiter=self._layout.delimiter)
        stream = pa.input_stream(self._file.path, compression="gzip" if self._file.gzipped else None)
        for batch in arrow_csv.open_csv(stream, reading, parsing, converting):
            yield batch.columns

    def _strict_batches(self, positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        records = self._records()
        while batch := list(islice(records, max(1, _BATCH_CELLS // len(self.names)))):
            columns = list(zip(*batch, strict=True))
            yield [pa.array(columns[position], pa.string()) for position in positions]

    def _records(self) -> Iterator[list[str]]:
        """Rows as wide as the header. They may differ from it only by empty, unnamed cells at the end.

        Lines of one cell between two empty lines and the end of the file are notes, as under a CRM's report.
        """
        width, line = len(self.names), self._layout.lines + 1
        named = max((place + 1 for place, name in enumerate(self.names) if name.strip()), default=0)
        with self._file.opened() as file:
            # The strict reader would take spaces after a closing quote for a fault.
            after_quote = re.compile(rf'" +(?=[{re.escape(self._layout.delimiter)}\r\n]|$)')
            body = islice(file, self._layout.lines, None)
            lines = (after_quote.sub('"', text) if '" ' in text else text for text in body)
            reader = csv.reader(lines, delimiter=self._layout.delimiter, skipinitialspace=True, strict=True)
            gap = 0  # the length of the last run of empty lines
            try:
                for row in reader:
                    if len(row) == width:
                        yield row
                    elif "".join(row).strip():
                        if len(row) < named or "".join(row[width:]).strip():
                            if gap > 1 and all(len(note) < 2 for note in chain([row], reader)):
                                return
                            raise Refusal(_ragged(line, len(row), named, self._layout.delimiter))
                        yield (row + [""] * width)[:width]
                    gap = 0 if row else gap + 1
                    line = self._layout.lines + reader.line_num + 1
            except csv.Error:
                raise Refusal(
                    f"a quote in the row on line {line} is not closed, or the file was cut off. "
                    'Export it again, or write each quote inside a cell as "".'
                ) from None


def _ragged(line: int, cells: int, width: int, delimiter: str) -> str:
    """The line itself is not quoted, since it names a customer and messages end up in logs."""
    remedy = (
        "If the file was cut off, export it again; if the line is a note, delete it."
        if cells < width
        else f"Put quotes around any cell that holds {quoted(delimiter)}, or set data.delimiter."
    )
    return f"line {line} has {counted(cells, 'cell')}, but the header has {width}. {remedy}"


def _declared_delimiter(text: str) -> str:
    delimiter = "\t" if text.lower() in ("tab", r"\t") else text
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise Refusal(f'data.delimiter takes one character, such as ";", or `tab`, not {quoted(text)}.')
    return delimiter


def _layout(head: list[str], delimiter: str, wanted: Collection[str]) -> _Layout:
    """How the file reads with this delimiter. The right one finds the wanted names, and rows of one width."""
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    rows, lines = [[""]], [0]
    with suppress(csv.Error):
        for row in islice(reader, HEAD_ROWS):
            rows.append(row)
            lines.append(reader.line_num)
    place, (found, words) = find_header(rows, wanted)
    if not found and is_data(first := rows[place] if words else max(rows, key=len)):
        rows[0], place = [f"column {number + 1}" for number in range(len(first))], 0
    names, body = rows[place], [row for row in rows[place + 1 :] if row]
    widths = Counter(map(len, body or [names]))
    regular = len(names) > 1 and abs(widths.most_common(1)[0][0] - len(names)) <= 1
    # Names and cells hold spaces too, so spaces separate columns only where nothing else does.
    score = (found, regular, len(names) > 1 and delimiter != " ", words)
    return _Layout(delimiter, names, lines[place], body, score)


def _collect(
    batches: Iterable[list[pa.Array]], width: int, rows: Ints | None, most: int
) -> tuple[list[pa.ChunkedArray], int]:
    """The selected rows of each column, and the number of rows read. Numbers go straight to their final place."""
    texts: list[list[pa.Array]] = [[] for _ in range(width)]
    numbers: dict[int, Floats] = defaultdict(lambda: np.empty(most))
    total = kept = 0
    for batch in batches:
        start, total = total, total + len(batch[0])
        limits.check_shape(rows=total if rows is None else 0)
        if rows is not None:
            here = rows[slice(*np.searchsorted(rows, [start, total]))] - start
            batch = [cells.take(here) for cells in batch]
        for place, cells in enumerate(batch):
            if pa.types.is_floating(cells.type):
                numbers[place][kept : kept + len(cells)] = cells.to_numpy(zero_copy_only=False)
            else:
                texts[place].append(cells)
        kept += len(batch[0])
    return [
        pa.chunked_array([numbers[place][:kept]]) if place in numbers else pa.chunked_array(texts[place], pa.string())
        for place in range(width)
    ], total

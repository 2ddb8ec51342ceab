"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from survpipe.base.arrays import Ints
from survpipe.base.errors import Refusal, suggestion
from survpipe.base.names import folded
from survpipe.config.source import Data
from survpipe.ingest import limits
from survpipe.ingest.formats.header import HEAD_ROWS, find_header
from survpipe.ingest.formats.values import cell_text
from survpipe.ingest.parsing.numbers import Notation
from survpipe.ingest.problems import quoted

_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


class Workbook:
    def __init__(self, path: Path, data: Data, wanted: Collection[str]) -> None:
        try:
            _check_size(path)
            with path.open("rb") as file:
                book = CalamineWorkbook.from_filelike(file)
            self.sheet, sheet = _chosen_sheet(book, data.sheet, wanted)
        except (CalamineError, zipfile.BadZipFile, zlib.error):
            raise Refusal(
                "is not a readable workbook: it is cut off, has a password, or is another kind of archive. "
                "Export it again, or unpack it."
            ) from None
        self.has_other_sheets = len(book.sheet_names) > 1
        rows = sheet.to_python(preserve_errors=True)
        place, _ = find_header([list(map(_text, row)) for row in rows[:HEAD_ROWS]], wanted)
        self.names, self._rows = list(map(_text, rows[place])), rows[place + 1 :]
        self.description = f"workbook, sheet {quoted(self.sheet)}"
        texts = [cell for row in self._rows[:HEAD_ROWS] for cell in row if isinstance(cell, str)]
        self.notation = Notation.seen_in(texts, data.decimal, usual=".")

    def read(
        self, positions: Sequence[int], numeric: Collection[int] = (), rows: Ints | None = None
    ) -> list[pa.ChunkedArray]:
        chosen = self._rows if rows is None else [self._rows[row] for row in rows]
        return [self._column([row[position] for row in chosen]) for position in positions]

    def _column(self, cells: list[Any]) -> pa.ChunkedArray:
        if all(type(cell) in (float, int) or cell == "" for cell in cells):
            return pa.chunked_array([[None if cell == "" else float(cell) for cell in cells]], pa.float64())
        return pa.chunked_array([[_text(cell, self.notation.likely or ".") for cell in cells]], pa.string())


def _text(cell: object, decimal: str = ".") -> str:
    return cell.value if isinstance(cell, CellError) else cell_text(cell, decimal)


def _chosen_sheet(book: CalamineWorkbook, declared: str | None, wanted: Collection[str]) -> tuple[str, CalamineSheet]:
    """The visible sheet with the most wanted columns, or the largest where none are wanted yet."""
    if declared:
        names = [name for name in book.sheet_names if folded(name) == folded(declared)]
        if not names:
            raise Refusal(f"data.sheet names '{declared}', which is no sheet. {suggestion(declared, book.sheet_names)}")
    else:
        visible = (sheet for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible)
        names = [sheet.name for sheet in visible if sheet.typ == SheetTypeEnum.WorkSheet]
    sheets = {name: sheet for name in names if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height}
    if not sheets:
        raise Refusal("is empty. Export it again, or check data.sheet.")
    found = {
        name: find_header([list(map(_text, row)) for row in sheet.to_python(nrows=HEAD_ROWS)], wanted)[1][0]
        for name, sheet in sheets.items()
    }
    complete = [name for name in sheets if wanted and found[name] == len(set(map(folded, wanted)))]
    if len(complete) > 1:
        raise Refusal(f"the sheets {', '.join(map(quoted, complete))} all hold the columns. Name one in data.sheet.")
    return max(sheets.items(), key=lambda item: (found[item[0]], item[1].height * item[1].width))


def _check_size(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell in a far corner can take all the memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        limits.check_size(sum(part.file_size for part in parts), path.stat().st_size, limits.MAX_WORKBOOK_BYTES)
        for part in (part for part in parts if part.filename.startswith("xl/worksheets/")):
            with archive.open(part) as file:
                extent = _EXTENT.search(file.read(4096))
            columns = reduce(lambda number, letter: 26 * number + letter - 64, extent[1], 0) if extent else 0
            if extent and columns * int(extent[2]) > limits.MAX_SHEET_CELLS:
                raise Refusal(
                    f"has a sheet that reaches cell {(extent[1] + extent[2]).decode()}, and the limit is "
                    f"{limits.MAX_SHEET_CELLS:,} cells. Delete the rows and columns beyond the table."
                )

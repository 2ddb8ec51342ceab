"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from survpipe.base.arrays import Ints
from survpipe.base.errors import Refusal, suggestion
from survpipe.base.names import folded
from survpipe.config.source import Data
from survpipe.ingest.formats import xlsx
from survpipe.ingest.formats.header import HEAD_ROWS, find_header
from survpipe.ingest.formats.values import cell_text
from survpipe.ingest.parsing.numbers import Notation
from survpipe.ingest.problems import quoted

_FEWEST_ROWS = 20


class Workbook:
    def __init__(self, path: Path, data: Data, wanted: Collection[str]) -> None:
        try:
            xlsx.check_size(path)
            with path.open("rb") as file:
                book = CalamineWorkbook.from_filelike(file)
            (self.sheet, sheet), *others = _sheets(book, data.sheet, wanted)
        except (CalamineError, zipfile.BadZipFile, zlib.error):
            raise Refusal(
                "is not a readable workbook: it is cut off, has a password, or is another kind of archive. "
                "Export it again, or unpack it."
            ) from None
        self.smaller_sheets = [name for name, other in others if other.height > _FEWEST_ROWS]
        self.has_other_sheets = len(book.sheet_names) > 1
        rows = sheet.to_python(preserve_errors=True)
        place, _ = find_header([list(map(_text, row)) for row in rows[:HEAD_ROWS]], wanted)
        _fill_merged(rows, sheet, place)
        left = sheet.start[1] if sheet.start else 0
        self._uncalculated = {column - left: cell for column, cell in xlsx.uncalculated(path, self.sheet).items()}
        self.names, self._rows = list(map(_text, rows[place])), rows[place + 1 :]
        self.title = " ".join([self.sheet, *(_text(cell) for row in rows[:place] for cell in row)])
        self.description = f"workbook, sheet {quoted(self.sheet)}"
        texts = [cell for row in self._rows[:HEAD_ROWS] for cell in row if isinstance(cell, str)]
        self.notation = Notation.seen_in(texts, data.decimal, usual=".")
        if xlsx.counts_from_1904(path):
            self.notation = replace(self.notation, day_zero=date(1904, 1, 1))

    def read(
        self, positions: Sequence[int], numeric: Collection[int] = (), rows: Ints | None = None
    ) -> list[pa.ChunkedArray]:
        if rows is None and (blind := [position for position in positions if position in self._uncalculated]):
            raise Refusal(
                f"column {quoted(self.names[blind[0]])} holds formulas that were never calculated, as in cell "
                f"{self._uncalculated[blind[0]]}. Open the workbook in a spreadsheet program, and save it."
            )
        chosen = self._rows if rows is None else [self._rows[row] for row in rows]
        return [self._column([row[position] for row in chosen]) for position in positions]

    def batches(self, positions: Sequence[int]) -> Iterator[list[pa.ChunkedArray]]:
        yield self.read(positions)

    def _column(self, cells: list[Any]) -> pa.ChunkedArray:
        if all(type(cell) in (float, int) or cell == "" for cell in cells):
            return pa.chunked_array([[None if cell == "" else float(cell) for cell in cells]], pa.float64())
        return pa.chunked_array([[_text(cell, self.notation.likely or ".") for cell in cells]], pa.string())


def _text(cell: object, decimal: str = ".") -> str:
    return cell.value if isinstance(cell, CellError) else cell_text(cell, decimal)


def _sheets(book: CalamineWorkbook, declared: str | None, wanted: Collection[str]) -> list[tuple[str, CalamineSheet]]:
    """The visible sheets: first that with the most wanted columns, or the largest where none are wanted yet."""
    if declared:
        names = [name for name in book.sheet_names if folded(name) == folded(declared)]
        if not names:
            raise Refusal(f"data.sheet names '{declared}', which is no sheet. {suggestion(declared, book.sheet_names)}")
    else:
        visible = (sheet for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible)
        names = [sheet.name for sheet in visible if sheet.typ == SheetTypeEnum.WorkSheet]
    sheets = {name: sheet for name in names if (sheet := _loaded(book, name)).height}
    if not sheets:
        raise Refusal("is empty. Export it again, or check data.sheet.")
    found = {
        name: find_header([list(map(_text, row)) for row in sheet.to_python(nrows=HEAD_ROWS)], wanted)[1][0]
        for name, sheet in sheets.items()
    }
    complete = [name for name in sheets if wanted and found[name] == len(set(map(folded, wanted)))]
    if len(complete) > 1:
        raise Refusal(f"the sheets {', '.join(map(quoted, complete))} all hold the columns. Name one in data.sheet.")
    return sorted(sheets.items(), key=lambda item: (-found[item[0]], -item[1].height * item[1].width))


def _loaded(book: CalamineWorkbook, name: str) -> CalamineSheet:
    with suppress(MergedCellsNotSupported):  # in OpenDocument files
        return book.get_sheet_by_name(name, load_merged_cells=True)
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _fill_merged(rows: list[list[Any]], sheet: CalamineSheet, header: int) -> None:
    """Below the header, a cell merged down over several rows holds for each of them."""
    top, left = sheet.start or (0, 0)
    with suppress(MergedCellsNotSupported):
        for (first, column), (last, _) in sheet.merged_cell_ranges:
            if first - top > header and 0 <= column - left < sheet.width:
                for row in rows[first - top + 1 : last - top + 1]:
                    row[column - left] = rows[first - top][column - left]

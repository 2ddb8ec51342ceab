"""Formatted sheets, in which text stays text. The same content gives the same bytes."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd
import xlsxwriter

from survpipe.data import wording

Kind = Literal["text", "count", "number", "fine", "percent", "money", "date"]

_NARROWEST, _WIDEST = 11, 70  # characters
_INK, _WASH = "#1a1f36", "#efeefd"


class Column(NamedTuple):
    heading: str
    kind: Kind = "text"


class Workbook:
    def __init__(self, book: xlsxwriter.Workbook, currency: str) -> None:
        self._book = book
        sign = wording.with_currency("", currency).replace('"', "")
        patterns = {
            "text": "@",
            "count": "#,##0",
            "number": "#,##0.0#",
            "fine": "0.0000",
            "percent": "0.0%",
            "money": f'"{sign}"#,##0.00' if sign else "#,##0.00",
            "date": "yyyy-mm-dd",
        }
        self._formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in patterns.items()}
        heading = {"bold": True, "text_wrap": True, "valign": "bottom", "font_color": _INK, "bg_color": _WASH}
        self._headings = {side: book.add_format(heading | {"align": side}) for side in ("left", "right")}

    def add_text(self, name: str, title: str, lines: list[str]) -> None:
        sheet = self._book.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.set_column(0, 0, 110, self._book.add_format({"text_wrap": True, "valign": "top"}))
        sheet.write_string(0, 0, title, self._book.add_format({"bold": True, "font_size": 16, "font_color": _INK}))
        for row, line in enumerate(lines, start=2):
            sheet.write_string(row, 0, line)

    def add_table(self, name: str, table: pd.DataFrame, columns: dict[str, Column]) -> None:
        """Those of `columns` that the table has, under a heading that stays in view."""
        columns = {key: column for key, column in columns.items() if key in table}
        sheet = self._book.add_worksheet(name)
        for place, (key, (heading, kind)) in enumerate(columns.items()):
            longest = table[key].astype(str).str.len().max() if kind == "text" and len(table) else 14
            sheet.set_column(place, place, min(max(longest + 2, len(heading) / 2 + 5, _NARROWEST), _WIDEST))
            sheet.write_string(0, place, heading, self._headings["left" if kind == "text" else "right"])
        sheet.set_row(0, 32)
        kinds = [column.kind for column in columns.values()]
        for row, values in enumerate(table[list(columns)].itertuples(index=False, name=None), start=1):
            for place, (value, kind) in enumerate(zip(values, kinds, strict=True)):
                self._write(sheet, row, place, value, kind)
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, len(table), len(columns) - 1)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.repeat_rows(0)

    def _write(self, sheet: Any, row: int, place: int, value: Any, kind: Kind) -> None:
        if value == "" or wording.is_missing(value):
            return
        if isinstance(value, bool):
            sheet.write_boolean(row, place, value)
        elif kind == "date":
            sheet.write_datetime(row, place, date.fromisoformat(str(value)[:10]), self._formats[kind])
        elif isinstance(value, str):
            sheet.write_string(row, place, value, self._formats["text"])
        else:
            sheet.write_number(row, place, value, None if kind == "text" else self._formats[kind])


@contextmanager
def workbook(path: Path, currency: str) -> Iterator[Workbook]:
    with xlsxwriter.Workbook(path, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # the default is the time of writing
        yield Workbook(book, currency)

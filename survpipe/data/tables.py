"""Result tables as CSV: full precision, empty cells for the unknown, and no text that a spreadsheet would run."""

import re
from collections.abc import Mapping
from csv import reader
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

_CELL = re.compile(r'("(?:[^"]|"")*"|[^,\n]*)[,\n]')
# Leading apostrophes are part of the pattern, so that guarding can be undone exactly.
_FORMULA = r"('*[=+\-@\t\r])"


def write_csv(path: Path, table: pd.DataFrame, *, append: bool = False) -> None:
    columns = {str(name): _guarded(pa.array(cells, from_pandas=True)) for name, cells in table.items()}
    with path.open("ab" if append else "wb") as file:
        if not file.tell():
            file.write(f"{','.join(columns)}\n".encode())
        csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=False))


def read_csv(path: Path, most: int | None = None) -> pd.DataFrame:
    """The table as it was written, or its first rows: empty text is "", and an empty number is NaN."""
    names, texts = _declared_columns(path)
    table = csv.read_csv(
        path if most is None else _head(path, most),
        parse_options=csv.ParseOptions(newlines_in_values=True),
        convert_options=csv.ConvertOptions(column_types=dict.fromkeys(texts, pa.string()), null_values=[""]),
    )
    return pa.table({name: _unguarded(table[name]) for name in names}).to_pandas()


class Tables:
    """The CSV files among a run's files, each read once. `tables/retention.csv` goes by the name `retention`."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self.paths = {
            name.removeprefix("tables/").removesuffix(".csv"): path
            for name, path in files.items()
            if name.endswith(".csv") and not name.startswith(("customers/", "work/"))
        }
        self._read: dict[str, pd.DataFrame] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.paths

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._read:
            self._read[name] = read_csv(self.paths[name])
        return self._read[name]

    def rows(self, name: str, **equal: object) -> pd.DataFrame:
        """The rows whose cells have these values; none if there is no such table."""
        if name not in self:
            return pd.DataFrame()
        table = self[name]
        for column, value in equal.items():
            table = table[table[column] == value]
        return table

    def records(self, name: str, **equal: object) -> list[Any]:
        return list(self.rows(name, **equal).itertuples(index=False))

    def first(self, name: str, **equal: object) -> Any:
        return next(self.rows(name, **equal).itertuples(index=False), None)


def _head(path: Path, rows: int) -> BytesIO:
    lines, quotes = [], 0
    with path.open("rb") as file:
        while rows >= 0 and (line := file.readline()):
            lines.append(line)
            quotes += line.count(b'"')
            rows -= quotes % 2 == 0  # else a cell holds the line break
    return BytesIO(b"".join(lines))


def _declared_columns(path: Path) -> tuple[list[str], list[str]]:
    """All names, and those of the text columns. A file declares its own: text is always quoted, and nothing else is."""
    with path.open(encoding="utf-8", newline="") as file:
        names, row = next(reader(file), []), file.readline()
        while row.count('"') % 2 and (rest := file.readline()):  # a cell that holds a line break
            row += rest
    return names, [name for name, cell in zip(names, _CELL.findall(row), strict=False) if cell.startswith('"')]


def _guarded(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        return _guarded(cells.dictionary.cast(pa.large_string())).take(cells.indices).fill_null("")
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        return pc.replace_substring_regex(cells, f"^{_FORMULA}", r"'\1", max_replacements=1).fill_null("")
    return cells


def _unguarded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_string(cells.type):
        return pc.replace_substring_regex(cells, f"^'{_FORMULA}", r"\1", max_replacements=1)
    return cells.cast(pa.float64()) if pa.types.is_null(cells.type) else cells

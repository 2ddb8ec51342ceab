"""Result tables as CSV: full precision, empty cells for the unknown, and no text that a spreadsheet would run."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

# CSV has no types, so the columns that may be empty or hold text such as "01" or "NA" are known by name.
TEXT_COLUMNS = frozenset(
    {"id", "variable", "level", "other_level", "reference", "stratum", "profile", "segment", "key", "reason", "status"}
)
TEXT_SUFFIX = "_text"

# Leading apostrophes are part of the pattern, so that guarding can be undone exactly.
_FORMULA = r"('*[=+\-@\t\r])"


def write_csv(path: Path, table: pd.DataFrame) -> None:
    columns = {str(name): _guarded(pa.array(cells, from_pandas=True)) for name, cells in table.items()}
    with path.open("wb") as file:
        file.write(f"{','.join(columns)}\n".encode())
        csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=False))


def read_csv(path: Path) -> pd.DataFrame:
    """The table as it was written: empty text is "", and an empty number is NaN."""
    with path.open(encoding="utf-8") as file:
        names = file.readline().rstrip("\n").split(",")
    texts = {name: pa.string() for name in names if name in TEXT_COLUMNS or name.endswith(TEXT_SUFFIX)}
    table = csv.read_csv(
        path,
        parse_options=csv.ParseOptions(newlines_in_values=True),
        convert_options=csv.ConvertOptions(column_types=texts, null_values=[""]),
    )
    return pa.table({name: _unguarded(table[name]) for name in names}).to_pandas()


def _guarded(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        return pc.replace_substring_regex(cells, f"^{_FORMULA}", r"'\1", max_replacements=1)
    return cells


def _unguarded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_string(cells.type):
        return pc.replace_substring_regex(cells, f"^'{_FORMULA}", r"\1", max_replacements=1)
    return cells.cast(pa.float64()) if pa.types.is_null(cells.type) else cells

"""The tables as the page, its figures and the workbook show them. The files keep each level as the export spelt it."""

import re

import pandas as pd

from survpipe.data.tables import Tables

_LEVEL_COLUMNS = ["level", "other_level", "reference"]


class ShownTables(Tables):
    """Where all of a column's levels are whole numbers that were saved as decimals, "1.0" reads "1"."""

    def __init__(self, tables: Tables) -> None:
        self.paths, self._read, self._saved = tables.paths, {}, tables
        levels = tables.records("data_levels")
        others = {row.variable for row in levels if not re.fullmatch(r"-?\d+\.0", row.level)}
        self._whole = {row.variable for row in levels} - others

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._read:
            table = self._read[name] = self._saved[name].copy(deep=False)
            if "variable" in table and (rows := table["variable"].isin(self._whole)).any():
                for column in table.columns.intersection(_LEVEL_COLUMNS):
                    table[column] = table[column].mask(rows, table[column].str.removesuffix(".0"))
        return self._read[name]

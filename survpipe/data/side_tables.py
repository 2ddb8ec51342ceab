"""Dated rows about customers, such as usage and tickets."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from survpipe.base.arrays import Floats


@dataclass(frozen=True, eq=False)
class SideTable:
    name: str
    id: pd.Categorical
    date: np.ndarray  # datetime64[D]
    values: dict[str, Floats]


def write_side_tables(path: Path, tables: Sequence[SideTable]) -> None:
    parts = [
        pa.table(
            {"table": np.full(len(table.date), place, np.int16), "id": pa.array(table.id).cast(pa.string())}
            | {"date": table.date, **{f"value {number}": cells for number, cells in enumerate(table.values.values())}}
        )
        for place, table in enumerate(tables)
    ]
    names = json.dumps([[table.name, list(table.values)] for table in tables])
    pq.write_table(pa.concat_tables(parts, promote_options="default").replace_schema_metadata({"names": names}), path)


def read_side_tables(path: Path) -> list[SideTable]:
    tables = []
    for place, (name, values) in enumerate(json.loads(pq.read_schema(path).metadata[b"names"])):
        rows = pq.read_table(path, filters=[("table", "=", place)], read_dictionary=["id"])
        columns = {value: rows[f"value {number}"].to_numpy() for number, value in enumerate(values)}
        tables.append(SideTable(name, rows["id"].to_pandas().array, rows["date"].to_numpy(), columns))
    return tables

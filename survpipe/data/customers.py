"""The validated customer table: what every analysis starts from."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from survpipe.base.arrays import Bools, Floats, Ints

NAMELESS = "(row "  # begins the id that stands in for an empty one

_ARRAYS = ("row", "customer", "duration", "event", "entry", "revenue", "start_date")
_NUMBER, _LABEL = "number:", "label:"
_FACTS = b"survpipe"
_ROWS_KEPT_IN_MEMORY = 200_000


@dataclass(frozen=True)
class Facts:
    """What reading the data settled, with the config's defaults filled in."""

    groups: list[str]
    horizons: list[float]
    forecast_horizon: float
    repeats: Literal["none", "history", "subscriptions"] = "none"
    has_ids: bool = True  # False when ids are only row numbers
    as_of: str | None = None


@dataclass(frozen=True)
class Customers:
    """One row for each subscription, or for each interval of a customer's history.

    A covariate is numeric exactly when it is in `numbers`. `labels` holds the categorical covariates and every
    group, stratum, cluster and segment column, so a 0/1 covariate that is also a group is in both.
    Keys are spelt as in the config. Missing numbers are NaN, and missing labels have the code -1.
    """

    facts: Facts
    id: pd.Series
    row: Ints  # 1-based data row in the source
    customer: Ints  # equal for rows with the same id; from 0, with gaps after `take`
    duration: Floats
    event: Bools
    entry: Floats | None = None  # -inf: at risk from time 0 inclusive
    revenue: Floats | None = None  # per time unit
    start_date: np.ndarray | None = None  # datetime64[D]
    numbers: Mapping[str, Floats] = field(default_factory=dict)
    labels: dict[str, pd.Categorical] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.duration)

    def take(self, rows: Ints | Bools) -> Self:
        """Some of the rows. Labels keep all their categories."""
        return replace(
            self,
            id=self.id.iloc[rows].reset_index(drop=True),
            numbers={name: values[rows] for name, values in self.numbers.items()},
            labels={name: values[rows] for name, values in self.labels.items()},
            **{name: values[rows] for name, values in self._arrays().items()},
        )

    def is_latest(self) -> Bools:
        """Marks the last row of each history. Separate subscriptions are each their own last row."""
        if self.facts.repeats == "none" or self.entry is None:
            return np.ones(len(self), dtype=bool)
        if self.facts.repeats == "subscriptions":
            # Some customers' rows overlap, but a row that another one continues is still not the last.
            continued = pd.Index(self.customer + 1j * self.duration).isin(self.customer + 1j * self.entry.clip(min=-1))
            return self.event | ~continued | (self.start_date is not None)
        last_seen = np.full(self.customer.max(initial=0) + 1, -np.inf)
        np.maximum.at(last_seen, self.customer, self.duration)
        return self.duration == last_seen[self.customer]

    def write(self, path: Path) -> None:
        columns: dict[str, Any] = {"id": self.id, **self._arrays()}
        columns |= {_NUMBER + name: values for name, values in self.numbers.items()}
        columns |= {_LABEL + name: values.codes for name, values in self.labels.items()}
        levels = {name: list(values.categories) for name, values in self.labels.items()}
        metadata = {_FACTS: json.dumps({"facts": asdict(self.facts), "levels": levels})}
        table = pa.table(columns, metadata=metadata)
        pq.write_table(table, path, use_dictionary=False, write_statistics=False, compression="lz4")

    @classmethod
    def read(cls, path: Path) -> Self:
        file = pq.ParquetFile(path)
        stored, names = json.loads(file.schema_arrow.metadata[_FACTS]), file.schema_arrow.names
        numbers = _StoredNumbers(file)
        return cls(
            facts=Facts(**stored["facts"]),
            id=_column(file, "id").to_pandas().rename("id"),
            numbers=numbers if file.metadata.num_rows > _ROWS_KEPT_IN_MEMORY else dict(numbers),
            labels={
                name: pd.Categorical.from_codes(_column(file, _LABEL + name).to_numpy(), levels)
                for name, levels in stored["levels"].items()
            },
            **{name: _column(file, name).to_numpy() for name in _ARRAYS if name in names},
        )

    def _arrays(self) -> dict[str, Any]:
        return {name: values for name in _ARRAYS if (values := getattr(self, name)) is not None}


class _StoredNumbers(Mapping[str, Floats]):
    """Columns that are read each time they are asked for. Most steps need few, or copy them into a matrix."""

    def __init__(self, file: pq.ParquetFile) -> None:
        self._file = file
        self._names = [name.removeprefix(_NUMBER) for name in file.schema_arrow.names if name.startswith(_NUMBER)]

    def __getitem__(self, name: str) -> Floats:
        if name not in self._names:
            raise KeyError(name)
        return _column(self._file, _NUMBER + name).to_numpy()

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _column(file: pq.ParquetFile, name: str) -> Any:
    return file.read([name], use_threads=False).column(name)

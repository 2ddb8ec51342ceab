"""The previous run. Whatever cannot be read of it is not estimable, and never an error."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd
from pyarrow import ArrowException

from survpipe.base.arrays import Floats
from survpipe.base.errors import NotEstimable
from survpipe.config.schema import Config
from survpipe.data.artefacts import CUSTOMER_TABLE
from survpipe.data.customers import Customers
from survpipe.data.tables import read_csv
from survpipe.data.units import days_in
from survpipe.forecast.interface import Forecaster
from survpipe.forecast.published import published_forecaster, published_model
from survpipe.model.fitted import FittedModel


@dataclass
class PreviousRun:
    """Each file is read when it is first needed, so a damaged one stops only the parts that rest on it."""

    folder: Path

    @cached_property
    def config(self) -> Config:
        with _reading("manifest"):
            return Config.model_validate(json.loads((self.folder / "manifest.json").read_bytes())["config"])

    @cached_property
    def customers(self) -> Customers:
        unit = self.config.data.time_unit  # which format 1 kept only in the config
        with _reading("customer table"):
            customers = Customers.read(self.folder / CUSTOMER_TABLE)
        return replace(customers, facts=replace(customers.facts, time_unit=unit))

    @cached_property
    def model(self) -> FittedModel | None:
        """The published model. None if the config had none, or the data could not support it."""
        customers, config = self.customers, self.config
        with _reading("model"):
            return published_model(self.folder, customers, config)

    @cached_property
    def forecaster(self) -> tuple[Forecaster, Customers]:
        """With the run's customers as it reads them."""
        customers, config = self.customers, self.config
        with _reading("forecaster"):
            return published_forecaster(self.folder, customers, config)

    @cached_property
    def action_list(self) -> pd.DataFrame:
        with _reading("action list"):
            return read_csv(self.folder / "customers/at_risk.csv").astype({"id": str})

    def listed(self, column: str) -> Floats:
        table = self.action_list
        with _reading("action list"):
            return table[column].to_numpy(dtype=float)

    def figure(self, table: str, column: str) -> float:
        with _reading(f"table {table}.csv"):
            return float(read_csv(self.folder / f"tables/{table}.csv")[column][0])

    def units_in(self, config: Config) -> float:
        """How many of this run's time units make one of the config's."""
        then, now = self.config.data, config.data
        if then.time_unit != now.time_unit and not (then.is_dated and now.is_dated):
            raise NotEstimable(
                f"The time unit changed from {then.time_unit} to {now.time_unit}. Without dates it is only a label, "
                "so the two runs' times cannot be matched."
            )
        return days_in(now.time_unit) / days_in(then.time_unit)


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, EOFError, BadZipFile, ArrowException):
        # The error's own words would put a folder's path in the report.
        raise NotEstimable(f"The previous run's {what} is missing or cannot be read.") from None

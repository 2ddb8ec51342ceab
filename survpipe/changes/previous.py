"""The previous run. Whatever cannot be read of it is not estimable, and never an error."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import ArrowException

from survpipe.base.arrays import Floats
from survpipe.base.errors import NotEstimable
from survpipe.config.schema import Config
from survpipe.data.artefacts import CUSTOMER_TABLE
from survpipe.data.customers import Customers
from survpipe.data.tables import read_csv
from survpipe.data.units import days_in
from survpipe.model.coefficients import column_table
from survpipe.model.design import Design
from survpipe.model.estimation import fit_model
from survpipe.model.fitted import FittedModel
from survpipe.model.rows import complete_rows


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
        with _reading("customer table"):
            return Customers.read(self.folder / CUSTOMER_TABLE)

    @cached_property
    def model(self) -> FittedModel | None:
        """The published model. None if the config had none, or the data could not support it."""
        if self.config.model is None or (self.folder / "tables/cox_not_estimable.csv").exists():
            return None
        customers = self.customers
        with _reading("model"):
            return _published_model(self.folder, customers, self.config)

    def action_list(self, *numbers: str) -> tuple[pd.Series, Floats]:
        """The ids, and a row for each of the named columns."""
        with _reading("action list"):
            table = read_csv(self.folder / "customers/at_risk.csv")
            return table["id"], table[list(numbers)].to_numpy(dtype=float).T

    def figure(self, table: str, column: str) -> float:
        with _reading(f"table {table}.csv"):
            return float(read_csv(self.folder / f"tables/{table}.csv")[column][0])

    def units_in(self, config: Config) -> float:
        """How many of this run's time units make one of the config's."""
        then, now = self.config.data, config.data
        if then.time_unit != now.time_unit and not (then.start_date and now.start_date):
            raise NotEstimable(
                f"The time unit changed from {then.time_unit} to {now.time_unit}. Without dates it is only a label, "
                "so the two runs' times cannot be matched."
            )
        return days_in(now.time_unit) / days_in(then.time_unit)


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, ArrowException):
        # The error's own words would put a folder's path in the report.
        raise NotEstimable(f"The previous run's {what} is missing or cannot be read.") from None


def _published_model(folder: Path, customers: Customers, config: Config) -> FittedModel:
    assert config.model
    design = Design.learn(complete_rows(customers, config.model), config.model)
    table, names = read_csv(folder / "tables/cox_coefficients.csv"), ["variable", "level"]
    if table[names].to_numpy().tolist() != column_table(design)[names].to_numpy().tolist():
        raise ValueError("The coefficients belong to other columns.")
    if (table["status"] == "infinite").any():
        # The table leaves a diverging coefficient empty, but scores need the value at which the search left it.
        return fit_model(customers, config)
    baseline = read_csv(folder / "tables/baseline_hazard.csv")
    return FittedModel(
        design=design,
        coef=table["coef"].to_numpy(dtype=float),
        status=table["status"].to_numpy(dtype=str),
        covariance=np.full((len(table), len(table)), np.nan),
        baseline_stratum=pd.Categorical(baseline["stratum"], design.stratum_labels).codes.astype(np.intp),
        baseline_time=baseline["time"].to_numpy(dtype=float),
        baseline_hazard=baseline["cumulative_hazard"].to_numpy(dtype=float),
    )

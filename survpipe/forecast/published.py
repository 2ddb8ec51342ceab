"""The forecaster and the Cox model of a finished run. Each raises OSError or ValueError if its files are damaged."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from survpipe.config.schema import Config
from survpipe.data.artefacts import COX_MODEL, CUSTOMER_TABLE, FORECASTER, SIDE_FEATURES
from survpipe.data.customers import Customers
from survpipe.data.tables import read_csv
from survpipe.forecast.cox.forecaster import CoxForecaster
from survpipe.forecast.interface import Forecaster
from survpipe.forecast.store import load
from survpipe.model.coefficients import column_table
from survpipe.model.design import Design
from survpipe.model.estimation import fit_model
from survpipe.model.fitted import FittedModel
from survpipe.model.rows import complete_rows


def published_forecaster(run: Path, customers: Customers, config: Config) -> tuple[Forecaster, Customers]:
    """From the run's own customers and config. The customers come back with every column that it reads."""
    forecaster = stored_forecaster(run, config)
    if (run / SIDE_FEATURES).exists():
        customers = with_stored_features(customers, run / SIDE_FEATURES)
    return forecaster, forecaster.prepared(customers)


def stored_forecaster(run: Path, config: Config) -> Forecaster:
    if not _is_format_1(run):
        return load(run / FORECASTER)
    customers = Customers.read(run / CUSTOMER_TABLE)
    return CoxForecaster.fit(customers, config, published_model(run, customers, config))


def with_stored_features(customers: Customers, path: Path) -> Customers:
    features = {str(name): values.to_numpy() for name, values in pd.read_parquet(path).items()}
    return replace(customers, numbers={**customers.numbers, **features})


def published_model(run: Path, customers: Customers, config: Config) -> FittedModel | None:
    """None if the config had no model, or the data could not support it."""
    if config.model is None or (run / "tables/cox_not_estimable.csv").exists():
        return None
    return _from_format_1(run, customers, config) if _is_format_1(run) else FittedModel.read(run / COX_MODEL)


def _is_format_1(run: Path) -> bool:
    """Such a run published its Cox model as tables alone, and forecast from that."""
    manifest = json.loads((run / "manifest.json").read_bytes())
    return manifest.get("format_version") == 1


def _from_format_1(run: Path, customers: Customers, config: Config) -> FittedModel:
    assert config.model
    design = Design.learn(complete_rows(customers, config.model), config.model)
    table, names = read_csv(run / "tables/cox_coefficients.csv"), ["variable", "level"]
    if table[names].to_numpy().tolist() != column_table(design)[names].to_numpy().tolist():
        raise ValueError("The coefficients belong to other columns.")
    refitted = fit_model(customers, config)
    if (table["status"] == "infinite").any():
        # The table leaves a diverging coefficient empty, but scores need the value at which the search left it.
        return refitted
    baseline = read_csv(run / "tables/baseline_hazard.csv")
    return FittedModel(
        design=design,
        coef=table["coef"].to_numpy(dtype=float),
        status=table["status"].to_numpy(dtype=str),
        covariance=refitted.covariance,
        baseline_stratum=pd.Categorical(baseline["stratum"], design.stratum_labels).codes.astype(np.intp),
        baseline_time=baseline["time"].to_numpy(dtype=float),
        baseline_hazard=baseline["cumulative_hazard"].to_numpy(dtype=float),
        strength=refitted.strength,
    )

"""From a config to the validated customer table."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from survpipe.config import Config
from survpipe.config_rules import mentions
from survpipe.customers import Customers, Facts
from survpipe.ingest.summary import summary_tables
from survpipe.ingest.times import default_horizons, merge_near_ties
from survpipe.units import days_in


@dataclass(frozen=True)
class Reading:
    customers: Customers
    excluded: pd.DataFrame  # row, id, reason
    tables: dict[str, pd.DataFrame]  # aggregates, by name


def read(config: Config, source: Path | None) -> Reading:
    data, model = config.data, config.model
    path = source or data.path
    assert path is not None
    if path.suffix == ".parquet":
        frame = pd.read_parquet(path).astype(str)
    else:
        frame = pd.read_csv(path, dtype=str, keep_default_na=False, na_values=["", *data.missing])
    ids = frame[data.id] if data.id else pd.Series(frame.index + 1).astype(str)
    yes, no = data.churned or ["1", "yes", "true"], data.active or ["0", "no", "false"]
    coding = {value.lower(): value in yes for value in yes + no}

    def number(name: str | None) -> np.ndarray:
        return pd.to_numeric(frame[name], errors="coerce").to_numpy(float)

    entry, duration = np.split(merge_near_ties(np.r_[number(data.entry or data.duration), number(data.duration)]), 2)
    event = frame[data.event].str.lower().map(coding).to_numpy(float)
    usable = (duration >= 0) & ~np.isnan(event)
    covariates = model.covariates if model else []
    numbers = {name: number(name) for name in covariates if model and name not in model.categorical}
    numbers = {name: values for name, values in numbers.items() if np.isfinite(values).any()}
    labels = {
        name: pd.Categorical(frame[name])
        for key, name in mentions(config)
        if not key.startswith("data.") and (key != "model.covariates" or name not in numbers)
    }
    horizons = config.horizons or default_horizons(duration[usable], data.time_unit)
    facts = Facts(
        groups=[name for name in covariates if name not in numbers] if config.groups is None else config.groups,
        horizons=horizons,
        forecast_horizon=config.forecast.horizon or horizons[0],
        repeats="none" if ids.is_unique else "history" if data.entry else "subscriptions",
        has_ids=data.id is not None,
    )
    rows = np.arange(1, len(frame) + 1)
    revenue = number(data.revenue) * days_in(data.time_unit) / days_in(data.revenue_per) if data.revenue else None
    customers = Customers(
        facts,
        ids.rename("id"),
        rows,
        pd.factorize(ids)[0],
        duration,
        event == 1,
        entry if data.entry else None,
        revenue,
        numbers=numbers,
        labels=labels,
    ).take(usable)
    excluded = pd.DataFrame({"row": rows, "id": ids, "reason": "missing duration or event"})[~usable]
    return Reading(customers, excluded, summary_tables(customers, config, excluded=excluded))

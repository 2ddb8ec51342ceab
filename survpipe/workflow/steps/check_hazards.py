"""The test of proportional hazards, and its residuals."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from survpipe.base.errors import NotEstimable
from survpipe.data.rewind import observed
from survpipe.model.drift import Drift
from survpipe.model.estimation import testable
from survpipe.model.rows import ModelRows
from survpipe.stats.core.distributions import Z_95
from survpipe.stats.core.smooth import Smoother
from survpipe.workflow.job import Job
from survpipe.workflow.parquet import repeated, write_parquet
from survpipe.workflow.stored_model import load_model, with_its_data

_GRID_POINTS = 41


def run(job: Job) -> None:
    if not (job.config.model and (model := load_model(job))):
        return
    try:
        if model.strength is None:
            drift = Drift(*with_its_data(job, model))
        else:
            rows = ModelRows.of(*testable(observed(job.customers), job.config.model, model))
            drift = Drift(rows, rows.fit())
    except NotEstimable as reason:
        job.not_estimable("proportional_hazards", str(reason))
        return
    job.write_table("ph_test", drift.table())
    write_parquet(job, "customers/schoenfeld.parquet", _residuals(drift))
    if drift.test.overall.df:
        _write_smooths(job, drift)


def _residuals(drift: Drift) -> Iterator[dict[str, Any]]:
    scaled = drift.scaled
    ids = repeated(drift.rows.customers.id.iloc[drift.rows.source[scaled.rows]])
    for place, column in enumerate(drift.rows.design.columns):
        if drift.fit.status[place] == "ok":
            names = {"variable": column.variable, "level": column.level, "period_start": column.period_start}
            yield {"id": ids, "time": scaled.time, **names, "scaled_schoenfeld": scaled.residuals[:, place]}


def _write_smooths(job: Job, drift: Drift) -> None:
    smoother = Smoother(drift.position, np.linspace(drift.position.min(), drift.position.max(), _GRID_POINTS))
    grid_time = np.interp(smoother.grid, drift.test.transformed_time, drift.test.time)
    smooths, bins = [], []
    for term, span in drift.rows.design.spans():
        effects = (departure + fitted for departure, fitted in drift.departures(term, span))
        for level, effect, coef in zip(term.levels, effects, drift.coef_at(term, span, grid_time).T, strict=True):
            if np.isnan(coef).all():
                continue
            names = {"variable": term.name, "level": level}
            fitted, error, means = smoother.smooth(effect)
            limits = {"fitted": fitted, "lower": fitted - Z_95 * error, "upper": fitted + Z_95 * error}
            smooths.append({**names, "position": smoother.grid, "time": grid_time, **limits, "coef": coef})
            bins.append({**names, "events": smoother.bin_sizes, "position": smoother.bin_centres, "mean": means})
    job.write_table("schoenfeld_smooth", _stacked(smooths))
    job.write_table("schoenfeld_bins", _stacked(bins))


def _stacked(parts: list[dict[str, Any]]) -> pd.DataFrame:
    """One table from parts of equal length, in which a text fills its column."""
    rows = len(parts[0]["position"])
    return pd.DataFrame(
        {name: np.concatenate([np.broadcast_to(part[name], rows) for part in parts]) for name in parts[0]}
    )

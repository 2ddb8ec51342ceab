"""The model's effects as curves: adjusted survival, chosen profiles and splines."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats
from survpipe.data import wording
from survpipe.data.customers import Customers
from survpipe.data.rewind import observed
from survpipe.model.covariates import Numeric
from survpipe.model.fitted import FittedModel
from survpipe.model.folds import sample_of
from survpipe.model.predictions import adjusted_curve, profile_curve, profile_values, spline_curve
from survpipe.model.rows import complete_rows
from survpipe.model.spells import is_first
from survpipe.stats.core.round_times import round_times
from survpipe.stats.core.smooth import grid_across
from survpipe.workflow.job import Job
from survpipe.workflow.stored_model import load_model, with_its_data

MOST_ROWS_DRAWN = 20_000
MOST_ROWS_AT_HORIZONS = 200_000
_MOST_PREDICTIONS = 5_000_000  # rows x levels
_MOST_LEVELS_AS_CURVES = 12
_CURVE_TIMES = 100


def run(job: Job) -> None:
    if not (job.config.model and (model := load_model(job))):
        return
    customers = complete_rows(observed(job.customers), job.config.model)
    horizons = np.array(customers.facts.horizons, dtype=float)
    last = float(customers.duration.max())
    times = np.unique(np.r_[round_times(last, job.config.data.time_unit, _CURVE_TIMES), horizons, last])

    _write_adjusted(job, model, customers, times, horizons)
    if job.config.profiles:
        table = pd.concat(_profiles(job, model, times))
        job.write_table("profile_survival", table[table["time"].isin(horizons)])
        job.write_table("profile_curves", table.drop(columns="values_text").dropna(subset="survival"))
    if splines := [curve for curve in _splines(model, customers) if len(curve)]:
        job.write_table("spline_curves", pd.concat(splines))


def _write_adjusted(job: Job, model: FittedModel, customers: Customers, times: Floats, horizons: Floats) -> None:
    in_model = [*model.design.covariates, *model.design.strata_columns]
    if not (groups := [name for name in customers.facts.groups if name in in_model]):
        return
    levels = sum(len(customers.labels[name].categories) for name in groups)
    most = int(np.clip(_MOST_PREDICTIONS // levels, MOST_ROWS_DRAWN, MOST_ROWS_AT_HORIZONS))
    many, few = (_at_first_sight(customers, rows, job.config.seed) for rows in (most, MOST_ROWS_DRAWN))
    job.write_table("adjusted_survival", pd.concat(_adjusted(model, many, groups, horizons)))
    curves = pd.concat(_adjusted(model, few, groups, times, _MOST_LEVELS_AS_CURVES))
    job.write_table("adjusted_curves", curves.dropna(subset="survival"))


def _at_first_sight(customers: Customers, most: int, seed: int) -> Customers:
    """A sample with one row for each spell: its later rows exist only for those who stayed."""
    sample = sample_of(customers, most, seed)
    return sample.take(is_first(sample))


def _adjusted(
    model: FittedModel, customers: Customers, groups: list[str], times: Floats, most_levels: int | None = None
) -> Iterator[pd.DataFrame]:
    for variable in groups:
        sizes = pd.Series(customers.labels[variable]).value_counts(sort=False)
        is_chosen = (sizes > 0) & sizes.index.isin(sizes.nlargest(most_levels or len(sizes)).index)
        for level in sizes.index[is_chosen]:
            survival = adjusted_curve(model, customers, variable, level, times)
            yield pd.DataFrame(
                {"variable": variable, "level": level, "time": times, "survival": survival, "rows": len(customers)}
            )


def _profiles(job: Job, model: FittedModel, times: Floats) -> Iterator[pd.DataFrame]:
    fit = with_its_data(job, model)[1]
    for name, profile in job.config.profiles.items():
        values = profile_values(model, profile)
        shown = {
            key: cells[0] if isinstance(cells[0], str) else wording.number(cells[0]) for key, cells in values.items()
        }
        curve = profile_curve(model, fit, values, times)
        curve.insert(0, "profile", name)
        yield curve.assign(values_text="; ".join(wording.term(*pair) for pair in shown.items()))


def _splines(model: FittedModel, customers: Customers) -> Iterator[pd.DataFrame]:
    for term, span in model.design.spans():
        covariate = term.covariates[0]
        if len(term.covariates) == 1 and isinstance(covariate, Numeric) and covariate.knots:
            grid = grid_across(customers.numbers[covariate.name], 61)
            yield spline_curve(model, term, span, covariate, grid)

"""The model's effects as curves: adjusted survival, chosen profiles and splines."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from survpipe import wording
from survpipe.arrays import Floats
from survpipe.customers import Customers
from survpipe.model.covariates import Numeric
from survpipe.model.fitted import FittedModel
from survpipe.model.folds import sample_rows
from survpipe.model.predictions import adjusted_curve, profile_curve, profile_values, spline_curve
from survpipe.model.rows import complete_rows
from survpipe.stats.round_times import round_times
from survpipe.stats.smooth import grid_across
from survpipe.steps.job import Job
from survpipe.steps.stored_model import load_model, with_its_data

MOST_ADJUSTED_ROWS = 20_000
_MOST_LEVELS_AS_CURVES = 12
_CURVE_TIMES = 100


def run(job: Job) -> None:
    if not (job.config.model and (model := load_model(job))):
        return
    customers = complete_rows(job.customers, job.config.model)
    horizons = np.array(customers.facts.horizons, dtype=float)
    last = float(customers.duration.max())
    times = np.unique(np.r_[round_times(last, job.config.data.time_unit, _CURVE_TIMES), horizons, last])

    if adjusted := list(_adjusted(model, _at_first_sight(customers, job.config.seed), times, horizons)):
        table = pd.concat(adjusted)
        job.write_table("adjusted_survival", table[table["time"].isin(horizons)])
        job.write_table("adjusted_curves", table.dropna(subset="survival"))
    if job.config.profiles:
        table = pd.concat(_profiles(job, model, times))
        job.write_table("profile_survival", table[table["time"].isin(horizons)])
        job.write_table("profile_curves", table.drop(columns="values_text").dropna(subset="survival"))
    if splines := [curve for curve in _splines(model, customers) if len(curve)]:
        job.write_table("spline_curves", pd.concat(splines))


def _at_first_sight(customers: Customers, seed: int) -> Customers:
    """A sample with one row for each subscription: later rows of a history exist only for those who stayed."""
    sample = customers.take(sample_rows(customers.customer, MOST_ADJUSTED_ROWS, seed))
    if sample.facts.repeats != "history":
        return sample
    order = np.argsort(sample.duration, kind="stable")
    return sample.take(np.sort(order[np.unique(sample.customer[order], return_index=True)[1]]))


def _adjusted(model: FittedModel, customers: Customers, times: Floats, horizons: Floats) -> Iterator[pd.DataFrame]:
    for variable in customers.facts.groups:
        if variable not in [*model.design.covariates, *model.design.strata_columns]:
            continue
        sizes = pd.Series(customers.labels[variable]).value_counts(sort=False)
        drawn = sizes.nlargest(_MOST_LEVELS_AS_CURVES).index
        for level in sizes.index[sizes > 0]:
            at = times if level in drawn else horizons
            survival = adjusted_curve(model, customers, variable, level, at)
            yield pd.DataFrame(
                {"variable": variable, "level": level, "time": at, "survival": survival, "rows": len(customers)}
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

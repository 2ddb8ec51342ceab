"""Why customers left: each cause's incidence, overall and by group, and its own Cox model."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats, Ints
from survpipe.base.errors import NotEstimable
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.data.rewind import observed
from survpipe.model.causes import FEWEST_CHURNERS, contrast_tests, is_failed_payment, pooled_causes
from survpipe.model.coefficients import coefficient_table
from survpipe.model.cross_check import cross_check_table
from survpipe.model.estimation import detach, estimate
from survpipe.model.grouping import Grouping
from survpipe.model.rows import ModelRows, is_incomplete
from survpipe.model.verdicts import with_verdicts
from survpipe.stats.core.round_times import round_times
from survpipe.stats.cox.fit import CoxFit
from survpipe.stats.curves.incidence import IncidenceCurves
from survpipe.workflow.job import Job

Tables = Iterator[tuple[str, pd.DataFrame]]

_CURVE_TIMES = 100


def run(job: Job) -> None:
    customers = observed(job.customers)
    if customers.cause is None or not customers.event.any():
        return
    causes, parts = pooled_causes(customers), defaultdict(list)
    job.write_table("causes", _counts(causes, customers.cause))
    incidences = _incidences(customers, causes, job.config.data.time_unit)
    for name, table in [*incidences, *_models(customers, causes, job.config)]:
        parts[name].append(table)
    for name, tables in parts.items():
        job.write_table(name, pd.concat(tables, ignore_index=True))


def _counts(causes: pd.Categorical, as_written: pd.Categorical) -> pd.DataFrame:
    by_cause = pd.Series(as_written).groupby(causes, observed=False)
    events, kinds = by_cause.size().to_numpy(), by_cause.nunique().to_numpy()
    table = pd.DataFrame({"cause": causes.categories, "events": events, "share": events / events.sum()})
    kind = ["payment" if is_failed_payment(cause) else "other" for cause in causes.categories]
    return table.assign(pooled=np.where(kinds > 1, kinds, 0), kind=kind)


def _incidences(customers: Customers, causes: pd.Categorical, unit: str) -> Tables:
    horizons, last = np.array(customers.facts.horizons, dtype=float), float(customers.duration.max())
    grid = np.unique(np.r_[round_times(last, unit, _CURVE_TIMES), horizons, last])
    for by in (Grouping.of(customers, variable) for variable in ["", *customers.facts.groups]):
        if not len(by.levels):
            continue
        curves = IncidenceCurves.fit(by.duration, causes.codes[by.rows], len(causes.categories), by.entry, by.group)
        estimates = vars(curves.with_errors(horizons, by.customer))
        yield "incidence", _by_cause(by, np.arange(len(by.levels)), causes.categories, horizons, **estimates)
        drawn = _by_cause(by, by.largest, causes.categories, grid, incidence=curves.at(grid)[by.largest])
        yield "incidence_curves", drawn.dropna(subset="incidence")


def _by_cause(by: Grouping, levels: Ints, causes: pd.Index, times: Floats, **columns: Floats) -> pd.DataFrame:
    """A table from arrays by level, cause and time."""
    table = by.table_by_time(levels.repeat(len(causes)), times, **columns)
    table.insert(2, "cause", np.tile(causes.repeat(len(times)), len(levels)))
    return table


def _models(customers: Customers, causes: pd.Categorical, config: Config) -> Tables:
    if config.model is None:
        return
    is_complete = ~is_incomplete(customers, config.model)
    if not customers.event[is_complete].any():
        return
    # The design comes from all churn, so that every cause has the same reference levels, knots and means.
    rows, fits = ModelRows.of(customers, config.model), []
    for cause in causes.categories:
        own = rows.with_events(np.asarray(causes == cause)[is_complete])
        summary = {"cause": cause, "events": int(own.event.sum()), "status": "too_few", "cross_check": ""}
        try:
            if own.event.sum() >= FEWEST_CHURNERS:
                summary["status"] = "not_estimable"
                fit = estimate(own, config)
                model = detach(own, fit)
                summary |= {"status": "fitted", "cross_check": "not_checked"}
                yield "cause_coefficients", _of_cause(cause, coefficient_table(model, config.model.per))
                fits += [model] if isinstance(fit, CoxFit) else []
                checked = cross_check_table(own.customers, config.model, model, config.seed)
                yield "cause_cross_check", _of_cause(cause, checked)
                summary["cross_check"] = "agrees"
        except NotEstimable:
            pass  # the summary says how far the cause got
        yield "cause_models", pd.DataFrame([summary])
    if len(fits) > 1:
        tests = [(name, *test) for name, test in contrast_tests(fits).items()]
        yield "cause_contrasts", with_verdicts(pd.DataFrame(tests, columns=["variable", "chi_square", "df", "p_value"]))


def _of_cause(cause: str, table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(cause=cause)[["cause", *table.columns]]

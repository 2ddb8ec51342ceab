"""Retention curves for all customers and for each group, and the tests that compare the groups."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, combinations

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats, Ints
from survpipe.base.names import folded
from survpipe.config.schema import Config
from survpipe.data.customers import FEWEST_FOR_REVENUE
from survpipe.data.rewind import observed
from survpipe.data.tables import write_csv
from survpipe.model.grouping import Grouping
from survpipe.model.verdicts import difference_verdicts, with_verdicts
from survpipe.stats.core.distributions import Z_95, chi_square_tail, normal_p_value
from survpipe.stats.core.risk_set import RiskSet, distinct
from survpipe.stats.core.round_times import round_times
from survpipe.stats.curves.bootstrap import bootstrap_limits
from survpipe.stats.curves.logrank import MOST_LEVELS, Logrank, compare_groups, holm, pairwise_chi_squares
from survpipe.stats.curves.product_limit import Curves, numbers_at_risk
from survpipe.stats.curves.weighted_retention import weighted_retention
from survpipe.workflow.job import Job

Tables = Iterator[tuple[str, pd.DataFrame]]

_AXIS_TIMES = 9
_BOOTSTRAP_TIMES = 100
_OUTLINE_STEPS = 500


def run(job: Job) -> None:
    customers, config = observed(job.customers), job.config
    groupings = (Grouping.of(customers, variable) for variable in ["", *customers.facts.groups])
    parts = defaultdict(list)
    if customers.gone_by is None:
        # Kaplan-Meier can have a row for every customer in every grouping, so it goes to disk one grouping at a time.
        with job.output("tables/kaplan_meier.csv") as path:
            for name, table in chain.from_iterable(_tables(by, config) for by in groupings):
                if name == "kaplan_meier":
                    write_csv(path, table, append=bool(table["variable"].iloc[0]))
                else:
                    parts[name].append(table)
    else:
        from survpipe.model.interval_curves import interval_tables

        options = np.array(customers.facts.horizons, dtype=float), config.bootstrap.replicates, config.seed
        for name, table in chain.from_iterable(interval_tables(by, *options) for by in groupings):
            parts[name].append(table)
    for name, table in _judged({name: pd.concat(each, ignore_index=True) for name, each in parts.items()}):
        job.write_table(name, table)


def _judged(tables: dict[str, pd.DataFrame]) -> Tables:
    """A pair of levels is never clearer than its variable. A gap in RMST stands alone, since curves may cross."""
    for name, table in tables.items():
        if name in ("logrank", "logrank_stratified", "rmst_differences"):
            table = with_verdicts(table)
        elif name == "logrank_pairwise":
            whole = with_verdicts(tables["logrank"]).set_index("variable")["p_holm"][table["variable"]]
            corrected = np.fmax(table["p_holm"].to_numpy(), whole.to_numpy())
            table = table.assign(verdict=difference_verdicts(table["p_value"].to_numpy(), corrected))
        yield name, table


def _tables(by: Grouping, config: Config) -> Tables:
    if not len(by.levels):
        yield "logrank", _test_row(by, None, missing=len(by.customers))
        return
    horizons, last = np.array(by.customers.facts.horizons, dtype=float), float(by.customers.duration.max())
    yield from _curves(by, horizons, round_times(last, config.data.time_unit, _AXIS_TIMES))
    if by.variable:
        yield from _tests(by)
        yield from _stratified_test(by, config)
        yield from _rmst_differences(by, horizons.max())
    if by.customers.revenue is not None and not by.customers.lacks_lost_revenue:
        yield from _revenue_retention(by, by.customers.revenue[by.rows], horizons)
    if config.bootstrap.replicates:
        yield from _bootstrap(
            by, np.union1d(round_times(last, config.data.time_unit, _BOOTSTRAP_TIMES), horizons), config
        )


def _curves(by: Grouping, horizons: Floats, axis_times: Floats) -> Tables:
    curves, levels = by.curves, np.arange(len(by.levels))
    counts = {"n_risk": curves.n_risk, "n_event": curves.n_event, "n_censor": curves.n_censor}
    steps = {**counts, **vars(curves.steps), "cumulative_hazard": curves.cumulative_hazard}
    table = by.table(curves.group, time=curves.time, **steps)
    yield "kaplan_meier", table
    drawn = np.concatenate([_outline(curves, level) for level in by.largest])
    yield "curve_outlines", table.drop(columns=[*counts, "std_error"]).iloc[drawn]

    at_horizons, on_axis = (
        numbers_at_risk(times, by.duration, by.entry, by.group, len(levels)) for times in (horizons, axis_times)
    )
    yield "retention", by.table_by_time(levels, horizons, n_risk=at_horizons, **vars(curves.at(horizons)))
    yield "risk_table", by.table_by_time(levels, axis_times, n_risk=on_axis)

    summary = by.table(levels, n=by.sizes, events=curves.events)
    summary["median"], summary["median_lower"], summary["median_upper"] = curves.medians()
    summary["rmst"], summary["rmst_std_error"] = curves.restricted_means(horizons.max())
    limits = {"rmst_horizon": horizons.max(), "follow_up": curves.follow_up, "first_entry": curves.first_entry}
    yield "survival_summary", summary.assign(**limits)


def _outline(curves: Curves, level: int) -> Ints:
    """The items that give one curve its shape in any of the figures, so that those need not read them all."""
    start, length = curves.stretches.starts[level], curves.stretches.lengths[level]
    time, survival = curves.time[start : start + length], curves.survival[start : start + length]
    with np.errstate(divide="ignore"):
        scales = [time, np.log(time), survival, np.log(survival), np.log(-np.log(survival))]
    moves = np.zeros(length, dtype=bool)
    moves[[0, -1]] = True
    for scale in scales:
        cell = np.floor(scale / (np.ptp(np.nan_to_num(scale, posinf=0, neginf=0)) or 1) * _OUTLINE_STEPS)
        moves[1:] |= cell[1:] != cell[:-1]
    return start + np.flatnonzero(moves)


def _tests(by: Grouping) -> Tables:
    risk = by.risk_set()
    test = compare_groups(risk, by.group, by.levels)
    yield "logrank", _test_row(by, test, missing=len(by.customers) - len(by.group))
    yield "logrank_groups", by.table(by.curves.groups, n=by.sizes, observed=test.observed, expected=test.expected)
    if len(by.levels) > 1:
        one, other = np.array(list(combinations(by.largest, 2))).T
        chi_square = pairwise_chi_squares(risk, by.group, by.largest)
        p_value = np.array([chi_square_tail(statistic, 1) for statistic in chi_square])
        pairs = by.table(one, other_level=by.levels[other], chi_square=chi_square, p_value=p_value)
        yield "logrank_pairwise", pairs.assign(p_holm=holm(p_value))


def _stratified_test(by: Grouping, config: Config) -> Tables:
    declared = config.logrank.strata
    if declared is None:
        declared = config.model.strata if config.model else []
    if not (names := [name for name in declared if folded(name) != folded(by.variable)]):
        return
    codes = [by.customers.labels[name].codes[by.rows] for name in names]
    kept = np.min(codes, axis=0) >= 0
    test = None
    if kept.any():
        stratum: Ints = np.zeros(np.count_nonzero(kept), dtype=np.intp)
        for code in codes:
            stratum = distinct(stratum * (int(code.max()) + 1) + code[kept])[1]
        test = compare_groups(RiskSet.build(*by.subset(kept), stratum), by.group[kept], by.levels)
    row = _test_row(by, test, missing=len(by.customers) - np.count_nonzero(kept))
    row.insert(1, "strata_text", ", ".join(names))
    yield "logrank_stratified", row


def _test_row(by: Grouping, test: Logrank | None, missing: int | np.integer) -> pd.DataFrame:
    chi_square, df, p_value = (test.chi_square, test.df, test.p_value) if test else (np.nan, 0, np.nan)
    row = {"variable": by.variable, "chi_square": chi_square, "df": df, "p_value": p_value, "missing": missing}
    return pd.DataFrame([{**row, "reason": "" if df else _why_untested(test)}])


def _why_untested(test: Logrank | None) -> str:
    if test is None:
        return "No row has a value."
    if np.count_nonzero(test.n) < 2:
        return "There is only one level."
    if len(test.levels) > MOST_LEVELS:
        return f"There are more than {MOST_LEVELS:,} levels."
    if not test.observed.any():
        return "Nobody churned."
    return "No churn happened while two levels were at risk together and someone stayed."


def _rmst_differences(by: Grouping, horizon: float) -> Tables:
    if len(by.levels) < 2:
        return
    one, other = np.array(list(combinations(by.largest, 2))).T
    rmst, std_error = by.curves.restricted_means(horizon)
    difference, error = rmst[one] - rmst[other], np.hypot(std_error[one], std_error[other])
    error[error == 0] = np.nan
    table = by.table(one, other_level=by.levels[other], horizon=horizon, difference=difference)
    limits = {"lower": difference - Z_95 * error, "upper": difference + Z_95 * error}
    yield "rmst_differences", table.assign(**limits, p_value=normal_p_value(difference / error))


def _revenue_retention(by: Grouping, revenue: Floats, horizons: Floats) -> Tables:
    # A credit or a free plan has no recurring revenue to lose, and a missing amount cannot be weighed.
    paying = revenue > 0
    if not paying.any():
        return
    levels, retention = weighted_retention(
        *by.subset(paying), by.group[paying], revenue[paying], by.customer[paying], horizons
    )
    left_out = np.bincount(by.group[~paying], minlength=len(by.levels))[levels].repeat(len(horizons))
    payers = distinct(by.customer[paying] * len(by.levels) + by.group[paying])[0] % len(by.levels)
    is_private = np.bincount(payers)[levels, None] < FEWEST_FOR_REVENUE
    shown = {name: np.where(is_private, np.nan, values) for name, values in vars(retention).items()}
    yield "revenue_retention", by.table_by_time(levels, horizons, **shown, left_out=left_out)


def _bootstrap(by: Grouping, times: Floats, config: Config) -> Tables:
    replicates = config.bootstrap.replicates
    limits = [
        bootstrap_limits(*by.subset(rows), by.customer[rows], times, replicates=replicates, seed=config.seed)
        for rows in (by.group == level for level in by.largest)
    ]
    lower, upper = np.array([each.lower for each in limits]), np.array([each.upper for each in limits])
    yield "bootstrap_curves", by.table_by_time(by.largest, times, lower=lower, upper=upper)
    medians = {"lower": [each.median_lower for each in limits], "upper": [each.median_upper for each in limits]}
    yield "bootstrap_medians", by.table(by.largest, **medians, replicates=replicates)

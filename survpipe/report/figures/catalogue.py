"""Which figures a run's tables call for. Names hold numbers, never users' labels.

The limits keep the page readable and small; the tables hold everything.
"""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from survpipe.data import wording
from survpipe.data.tables import Tables
from survpipe.report.figures import business, curves, diagnostics, effects, timing, validation
from survpipe.report.figures.style import MOST_LINES, Drawing
from survpipe.report.findings.standing import recent_movements
from survpipe.report.measures import Measures
from survpipe.report.selection import (
    MOST_LEVELS,
    MOST_MONTHS,
    MOST_PANELS,
    charted_months,
    charted_total,
    cohort_cells,
    drawn_groups,
)

Planned = Iterator[tuple[str, Callable[[], Drawing]]]


def catalogue(tables: Tables, measures: Measures) -> Planned:
    yield from _business(tables, measures)
    yield from _timing(tables, measures)
    for part in (_curves, _effects, _diagnostics, _validation):
        yield from part(tables, measures.unit)


def _business(tables: Tables, measures: Measures) -> Planned:
    path = tables.rows("forecast_path")
    if column := charted_total(tables):
        history = tables["monthly_totals"].tail(MOST_MONTHS + 1)
        yield "so-far", partial(business.so_far, history, path, column, measures)
    if len(path) > 1:
        yield "forecast-path", partial(business.path_ahead, path, measures)
    if len(movements := recent_movements(tables)):
        yield "revenue-movements", partial(business.movements, movements, measures)
    if len(renewals := tables.rows("forecast_renewals")):
        yield "renewals", partial(business.renewals, renewals, measures)
    if len(deciles := tables.rows("forecast_deciles")) > 1:
        yield "deciles", partial(business.deciles, deciles)
    if len(trials := tables.rows("forecast_backtests", chosen=True)):
        yield "forecast-backtests", partial(business.backtests, trials)


def _curves(tables: Tables, unit: str) -> Planned:
    for number, variable in enumerate(["", *drawn_groups(tables)]):
        summary = tables.rows("survival_summary", variable=variable)
        levels = list(summary["level"][summary["n"].nlargest(MOST_LEVELS).index.sort_values()])
        raw, at_risk, adjusted = (
            _by_level(tables.rows(name, variable=variable), levels)
            for name in ("curve_outlines", "risk_table", "adjusted_curves")
        )
        yield (
            f"survival-{number}",
            partial(curves.survival, raw, at_risk, variable, unit, is_exact="turnbull" not in tables),
        )
        if len(adjusted) == len(raw):
            description = f"Adjusted retention by {variable}"
            yield f"adjusted-{number}", partial(curves.predicted, adjusted, description, unit)
        if len(raw) > 1 and summary["events"].any() and at_risk:
            yield f"log-log-{number}", partial(curves.log_log, raw, variable, unit)
            yield f"cumulative-hazard-{number}", partial(curves.cumulative_hazard, raw, variable, unit)


def _by_level(table: pd.DataFrame, levels: list[str]) -> dict[str, pd.DataFrame]:
    return {level: rows for level in levels if len(table) and len(rows := table[table["level"] == level])}


def _timing(tables: Tables, measures: Measures) -> Planned:
    if "hazard_by_tenure" in tables and tables["hazard_by_tenure"]["hazard"].gt(0).any():
        yield "hazard", partial(timing.hazard, tables["hazard_by_tenure"], measures)
    if len(incidence := tables.rows("incidence_curves", variable="")):
        yield "causes", partial(curves.causes, incidence, measures.unit)
    if len(tables.rows("cohort_retention")):
        yield "cohorts", partial(timing.cohorts, cohort_cells(tables), measures.unit)
    if "calendar_churn" in tables and charted_months(tables)["rate"].notna().any():
        yield "calendar", partial(timing.calendar, charted_months(tables))


def _effects(tables: Tables, unit: str) -> Planned:
    if "cox_coefficients" not in tables:
        return
    if len(ratios := tables["cox_coefficients"].query("hazard_ratio > 0")):
        yield "forest", partial(effects.forest, ratios, unit)
    for number, (variable, curve) in _first(tables.rows("spline_curves"), "variable", MOST_PANELS):
        yield f"spline-{number}", partial(effects.spline, curve, tables.rows("truth_curve", variable=variable), unit)
    if profiles := dict(named for _, named in _first(tables.rows("profile_curves"), "profile", MOST_LINES)):
        yield "profiles", partial(curves.predicted, profiles, "Predicted retention by profile", unit)
    for name, draw in (("penalty_path", effects.penalty_path), ("penalty_cv", effects.penalty_error)):
        if name in tables:
            yield name.replace("_", "-"), partial(draw, tables[name], tables.first("cox_summary").strength)


def _first(table: pd.DataFrame, column: str, most: int) -> Iterator[tuple[int, tuple[str, pd.DataFrame]]]:
    return zip(range(1, most + 1), table.groupby(column, sort=False) if len(table) else [], strict=False)


def _diagnostics(tables: Tables, unit: str) -> Planned:
    for number, names in _worst(tables, "schoenfeld_smooth", "ph_test", ["variable", "level"]):
        smooth, bins = (tables.rows(name, **names) for name in ("schoenfeld_smooth", "schoenfeld_bins"))
        yield f"schoenfeld-{number}", partial(diagnostics.schoenfeld, smooth, bins, unit)
    for number, names in _worst(tables, "functional_form_smooth", "functional_form", ["variable"]):
        parts = (tables.rows(name, **names) for name in ("functional_form_smooth", "functional_form_bins"))
        yield f"form-{number}", partial(diagnostics.functional_form, *parts)
    if "influence" in tables:
        yield "influence", partial(diagnostics.influence, tables["influence"])


def _worst(tables: Tables, smooths: str, tests: str, keys: list[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """The panels of the terms with the smallest p-values: one for every term before a second for any."""
    if smooths not in tables:
        return iter([])
    panels = tables[smooths][keys].drop_duplicates()
    p_values = {row.variable: row.p_value for row in tables.records(tests)}
    priority = panels.groupby("variable").cumcount() + panels["variable"].map(p_values).astype(float).fillna(1)
    return enumerate(panels.loc[priority.nsmallest(MOST_PANELS).index.sort_values()].to_dict("records"), start=1)


def _validation(tables: Tables, unit: str) -> Planned:
    for number, (_, rows) in _first(tables.rows("calibration"), "time", 24):
        title = f"Calibration at {wording.span(rows['time'].iloc[0], unit)}"
        yield f"calibration-{number}", partial(validation.calibration, rows, "observed", title)
    for _, (_, rows) in _first(tables.rows("lift"), "time", 1):
        yield "lift", partial(validation.lift, rows, unit)
    if "backtest" in tables:
        yield "backtest", partial(validation.calibration, tables["backtest"], "actual", "Backtest, by risk decile")

"""The alerts that fire. Their messages go into `summary.json`, where a scheduler can pass them on."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from survpipe.config.schema import Config
from survpipe.data import wording

Alert = tuple[str, str, float, float, float]


def fired_alerts(config: Config, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The configured ones are plain thresholds, which fire whether or not the fall could be noise."""
    alerts: list[Alert] = []
    if "forecast_check_summary" in tables:
        alerts += _churn(tables["forecast_check_summary"].iloc[0], tables["churn_groups"], config.data.time_unit)
    if "retention" in tables and config.alerts.retention_drop is not None:
        alerts += _retention(tables["retention"], config.alerts.retention_drop, config.data.time_unit)
    if "method" not in tables and config.alerts.concordance_drop is not None:
        alerts += _concordance(tables["summary"], config.alerts.concordance_drop)
    return pd.DataFrame(alerts, columns=["alert", "message_text", "previous", "current", "threshold"])


def _churn(check: Any, groups: pd.DataFrame, unit: str) -> Iterator[Alert]:
    actual, lower, upper = check["actual_churners"], check["alert_lower"], check["alert_upper"]
    is_up = check["verdict"] == "more_churn" and actual > upper
    if not (is_up or (check["verdict"] == "less_churn" and actual < lower)):
        return
    figures = {
        "actual": wording.count(actual),
        "predicted": wording.count(check["predicted_churners"]),
        "lower": wording.count(lower),
        "upper": wording.count(upper),
        "since": check["since_text"] and wording.day(check["since_text"]),
        "until": check["until_text"] and wording.day(check["until_text"]),
        "span": wording.span(check["elapsed"], unit),
    }
    direction = "Churn has risen above the forecast." if is_up else "Churn has fallen below the forecast."
    if figures["until"]:
        counts = (
            "Of the customers on {since}, {actual} had left by {until}, where {predicted} were expected "
            "(99% limits {lower} to {upper})."
        )
    else:
        counts = (
            "In the {span} since the last export {actual} customers left, where {predicted} were expected "
            "(99% limits {lower} to {upper})."
        )
    message = " ".join([direction, counts.format(**figures), *_where(groups, 1 if is_up else -1)])
    yield "churn_up" if is_up else "churn_down", message, check["predicted_churners"], actual, upper if is_up else lower


def _where(groups: pd.DataFrame, direction: int) -> Iterator[str]:
    if groups.empty:
        return
    clear = groups[
        (groups["verdict"] == "clear")
        & (np.sign(groups["beyond_share"]) == direction)
        & (np.sign(groups["excess"]) == direction)
    ]
    if clear.empty:
        yield "No group stands out from the rest."
    for row in clear.sort_values(["p_value", "variable", "level"]).head(2).itertuples():
        actual, predicted = wording.count(row.actual), wording.count(row.predicted)
        yield f"Where {row.variable} is {row.level}, {actual} left against {predicted} expected."


def _falls(table: pd.DataFrame, threshold: float) -> pd.DataFrame:
    return table[-table["change"] > threshold + 1e-12]


def _retention(table: pd.DataFrame, threshold: float, unit: str) -> Iterator[Alert]:
    for row in _falls(table, threshold).itertuples():
        message = (
            f"Retention at {wording.span(row.time, unit)} fell from {wording.percent(row.previous)} to "
            f"{wording.percent(row.current)}{', which could be noise' if row.verdict == 'noise' else ''}."
        )
        yield "retention_drop", message, row.previous, row.current, threshold


def _concordance(summary: pd.DataFrame, threshold: float) -> Iterator[Alert]:
    for row in _falls(summary[summary["measure"] == "concordance"], threshold).itertuples():
        message = f"Concordance fell from {wording.fixed(row.previous, 3)} to {wording.fixed(row.current, 3)}."
        yield "concordance_drop", message, row.previous, row.current, threshold

"""The configured alerts that fire. Each is a plain threshold, so it fires whether or not the fall could be noise."""

from collections.abc import Iterator

import pandas as pd

from survpipe.config.schema import Config
from survpipe.data import wording

Alert = tuple[str, str, float, float, float]


def fired_alerts(config: Config, summary: pd.DataFrame, retention: pd.DataFrame | None) -> pd.DataFrame:
    alerts: list[Alert] = []
    if retention is not None and config.alerts.retention_drop is not None:
        alerts += _retention(retention, config.alerts.retention_drop, config.data.time_unit)
    if config.alerts.concordance_drop is not None:
        alerts += _concordance(summary, config.alerts.concordance_drop)
    return pd.DataFrame(alerts, columns=["alert", "message_text", "previous", "current", "threshold"])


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

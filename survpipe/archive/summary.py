"""`summary.json`: a run's status, headline figures and alerts, for a scheduler to read."""

import csv
import json
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from survpipe.base.errors import Refusal

SUMMARY = "summary.json"
_FORMAT_VERSION = 1


def rows_of(path: Path) -> list[dict[str, str]]:
    """A small table as text. Importing pandas would take longer than the jobs that use this."""
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def headline(folder: Path, files: Collection[str]) -> dict[str, Any]:
    def first(table: str, column: str) -> float | None:
        name = f"tables/{table}.csv"
        rows = rows_of(folder / name) if name in files else []
        return _number(rows[0][column]) if rows else None

    counts = rows_of(folder / "tables/data_summary.csv")[0]
    overall = (row for row in rows_of(folder / "tables/retention.csv") if not row["variable"])
    return {
        "customers": int(counts["customers"]),
        "events": int(counts["events"]),
        "time_unit": counts["time_unit"],
        "retention": [{key: _number(row[key]) for key in ("time", "survival", "lower", "upper")} for row in overall],
        "concordance": first("concordance", "concordance"),
        "expected_churners": first("forecast_summary", "expected_churners"),
    }


def summary_of(manifest: dict[str, Any], folder: Path, files: Collection[str]) -> dict[str, Any]:
    alerts = rows_of(folder / "changes/alerts.csv") if "changes/alerts.csv" in files else []
    return {
        "format_version": _FORMAT_VERSION,
        "status": "ok",
        "run_id": manifest["run_id"],
        "time": manifest["created"],
        "title": manifest["config"]["title"],
        "as_of": manifest["config"]["data"]["as_of"],
        "previous_run_id": manifest["previous_run_id"],
        "headline": headline(folder, files),
        "alerts": [
            {"alert": row["alert"], "message": row["message_text"]}
            | {key: _number(row[key]) for key in ("previous", "current", "threshold")}
            for row in alerts
        ],
    }


def summary_of_failure(error: BaseException, latest_run_id: str | None) -> dict[str, Any]:
    """The message stays out of the file, which gets passed around: a refusal quotes rows and ids."""
    return {
        "format_version": _FORMAT_VERSION,
        "status": "refused" if isinstance(error, Refusal) else "failed",
        "run_id": None,
        "time": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "latest_run_id": latest_run_id,
        "alerts": [],
    }


def is_summary(path: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        return json.loads(path.read_bytes()).keys() >= {"format_version", "status", "run_id", "time", "alerts"}
    return False


def as_json(keys: dict[str, Any]) -> str:
    return f"{json.dumps(keys, indent=1)}\n"


def _number(cell: str) -> float | None:
    return float(cell) if cell else None

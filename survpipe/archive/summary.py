"""`summary.json`: a run's status, headline figures and alerts, for a scheduler to read."""

import csv
import json
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from survpipe.base.errors import Refusal

SUMMARY = "summary.json"
_FORMAT_VERSION = 1


def rows_of(path: Path) -> list[dict[str, str]]:
    """A small table as text, with no rows if there is no such table. The launcher must start without pandas."""
    with suppress(FileNotFoundError), path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
    return []


def headline(folder: Path) -> dict[str, Any]:
    counts = _first(folder, "tables/data_summary")
    overall = (row for row in rows_of(folder / "tables/retention.csv") if not row["variable"])
    return {
        "customers": int(counts["customers"]),
        "events": int(counts["events"]),
        "time_unit": counts["time_unit"],
        "retention": [_numbers(row, "time", "survival", "lower", "upper") for row in overall],
        **_numbers(_first(folder, "tables/concordance"), "concordance"),
        **outlook(folder),
    }


def outlook(folder: Path) -> dict[str, Any]:
    """The active customers, their forecast, and how the forecast before it turned out."""
    active, check = (
        _first(folder, "tables/data_summary").get("active"),
        _first(folder, "changes/forecast_check_summary"),
    )
    outcome = _numbers(check, "elapsed", "predicted_churners", "actual_churners") | {"verdict": check.get("verdict")}
    return {
        "active": int(active) if active else None,
        **_numbers(
            _first(folder, "tables/forecast_summary"),
            "horizon",
            "expected_churners",
            "churners_lower",
            "churners_upper",
        ),
        "forecast_check": outcome if check else None,
    }


def summary_of(manifest: dict[str, Any], folder: Path) -> dict[str, Any]:
    alerts = rows_of(folder / "changes/alerts.csv")
    return {
        "format_version": _FORMAT_VERSION,
        "status": "ok",
        "run_id": manifest["run_id"],
        "time": manifest["created"],
        "title": manifest["config"]["title"],
        "as_of": manifest["config"]["data"]["as_of"],
        "previous_run_id": manifest["previous_run_id"],
        "finding": manifest["finding"],
        "headline": headline(folder),
        "accepted": [row["finding"] for row in rows_of(folder / "changes/export_check.csv")],
        "alerts": [
            {"alert": row["alert"], "message": row["message_text"]} | _numbers(row, "previous", "current", "threshold")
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


def _first(folder: Path, table: str) -> dict[str, str]:
    return next(iter(rows_of(folder / f"{table}.csv")), {})


def _numbers(row: dict[str, str], *columns: str) -> dict[str, Any]:
    return {name: float(cell) if (cell := row.get(name)) else None for name in columns}

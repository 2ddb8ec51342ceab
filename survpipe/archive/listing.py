"""What the history shows of each run: on its page, as a table, or as JSON."""

import json
import sys
from pathlib import Path
from typing import Any

from survpipe.archive.history import finished_runs, histories, superseded
from survpipe.archive.manifest import Run
from survpipe.archive.output import Output
from survpipe.archive.summary import outlook

_HEADINGS = ("run", "config", "as of", "customers", "active", "churned", "retention", "concordance", "alerts", "")


def index_entries(runs: list[Run]) -> list[dict[str, Any]]:
    """`outcome` is what the next export's run found of this run's forecast."""
    entries: dict[str, dict[str, Any]] = {}
    for name, history in histories(runs).items():
        replaced = superseded(history)
        for run in history:
            entries[run.id] = _entry(run) | {"history": name, "superseded_by": replaced.get(run.id), "outcome": None}
            before = run.manifest["previous_run_id"]
            if before in entries and run.id not in replaced and (check := entries[run.id]["forecast_check"]):
                entries[before]["outcome"] = check | {"as_of": run.as_of, "time_unit": entries[run.id]["time_unit"]}
    return [entries[run.id] for run in runs]


def listing(out: Output, *, as_json: bool) -> str:
    runs = finished_runs(out)
    for folder in sorted(set(out.runs.glob("*Z-*")) - {run.folder for run in runs}):
        print(f"{folder}: not listed, because its manifest is missing or damaged.", file=sys.stderr)
    entries = index_entries(runs)
    if as_json:
        return json.dumps(entries, indent=1)
    if not entries:
        return f"No finished runs in {out.root}."
    rows = [_HEADINGS, *map(_cells, entries)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _entry(run: Run) -> dict[str, Any]:
    manifest = run.manifest
    # The headline of format 1 lacks these figures, but its tables have them.
    figures = manifest["headline"] if "active" in manifest["headline"] else outlook(run.folder) | manifest["headline"]
    return figures | {
        "run_id": run.id,
        "created": manifest["created"],
        "title": manifest["config"]["title"],
        "config_name": Path(manifest["config_file"]["path"]).name,
        "as_of": run.as_of,
        "accepted": manifest.get("accepted", []),
        "method_changed": "changes/method.csv" in manifest["files"],
        "href": f"runs/{run.id}/report.html",
    }


def _cells(entry: dict[str, Any]) -> tuple[str, ...]:
    first = next((point for point in entry["retention"] if point["survival"] is not None), None)
    return (
        entry["run_id"],
        entry["config_name"],
        entry["as_of"] or "-",
        f"{entry['customers']:,}",
        "-" if entry["active"] is None else f"{entry['active']:,}",
        f"{entry['events']:,}",
        f"{first['survival']:.1%} at {first['time']:g} {entry['time_unit']}" if first else "-",
        "-" if entry["concordance"] is None else f"{entry['concordance']:.3f}",
        str(entry["alerts"]),
        "superseded" if entry["superseded_by"] else "",
    )

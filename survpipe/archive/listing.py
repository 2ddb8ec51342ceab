"""`survpipe history`: the finished runs as a table, or as JSON."""

import json
import sys
from typing import Any

from survpipe.archive.history import finished_runs, index_entry
from survpipe.archive.output import Output

_HEADINGS = ("run", "config", "as of", "customers", "churned", "retention", "concordance", "alerts")


def listing(out: Output, *, as_json: bool) -> str:
    runs = finished_runs(out)
    for folder in sorted(set(out.runs.glob("*Z-*")) - {run.folder for run in runs}):
        print(f"{folder}: not listed, because its manifest is missing or damaged.", file=sys.stderr)
    entries = [index_entry(run) for run in runs]
    if as_json:
        return json.dumps(entries, indent=1)
    if not entries:
        return f"No finished runs in {out.root}."
    rows = [_HEADINGS, *map(_cells, entries)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cells(entry: dict[str, Any]) -> tuple[str, ...]:
    first = next((point for point in entry["retention"] if point["survival"] is not None), None)
    return (
        entry["run_id"],
        entry["config_name"],
        entry["as_of"] or "-",
        f"{entry['customers']:,}",
        f"{entry['events']:,}",
        f"{first['survival']:.1%} at {first['time']:g} {entry['time_unit']}" if first else "-",
        "-" if entry["concordance"] is None else f"{entry['concordance']:.3f}",
        str(entry["alerts"]),
    )

"""The finished runs of an output folder, and which of them a new run is measured against."""

import os
from pathlib import Path
from typing import Any

from survpipe.archive.manifest import NewerFormat, Run
from survpipe.archive.output import Output
from survpipe.base.errors import Failure
from survpipe.config.schema import Config


def finished_runs(out: Output) -> list[Run]:
    """Oldest first, by sequence number, so that a clock set back changes nothing.

    A run whose manifest cannot be trusted is passed over. One of a newer format stops the command: to go on without
    it would skip the gate, and could prune the wrong runs.
    """
    runs = []
    for folder in out.runs.glob("[!.]*"):
        try:
            run = Run.open(folder)
        except NewerFormat:
            raise
        except Failure:
            continue
        if run.is_sealed and run.id == folder.name:
            runs.append(run)
    return sorted(runs, key=lambda run: (run.manifest["sequence"], run.id))


def index_entry(run: Run) -> dict[str, Any]:
    """What the history shows of a run."""
    manifest = run.manifest
    return manifest["headline"] | {
        "run_id": run.id,
        "created": manifest["created"],
        "title": manifest["config"]["title"],
        "config_name": Path(manifest["config_file"]["path"]).name,
        "as_of": run.as_of,
        "href": f"runs/{run.id}/report.html",
    }


def config_identity(config_file: Path, out: Output) -> dict[str, str]:
    """A config file stays the same one if it stays where it is, or if it moves along with the output folder."""
    path = config_file.parent.resolve() / config_file.name
    return {"path": str(path), "from_output": os.path.relpath(path, out.root)}


def of_same_config(runs: list[Run], identity: dict[str, str]) -> list[Run]:
    return [run for run in runs if run.manifest["config_file"].items() & identity.items()]


def gate_baseline(config: Config, earlier: list[Run]) -> Run | None:
    """The last run of a present-day export. A backdated run has fewer customers on purpose, so it sets no baseline."""
    if config.data.backdated or config.data.simulate:
        return None
    exports = (
        run for run in reversed(earlier) if not run.is_backdated and run.manifest["input"]["kind"] != "simulation"
    )
    return next(exports, None)


def run_to_compare(config: Config, earlier: list[Run]) -> Run | None:
    """The last undamaged run, but never one from a backdated run's future, nor a backdated one over a regular one."""
    if config.data.backdated:
        before = [run for run in earlier if run.as_of and run.as_of <= str(config.data.as_of)]
        ranked = sorted(before, key=lambda run: str(run.as_of))
    else:
        ranked = sorted(earlier, key=lambda run: not run.is_backdated)
    return next((run for run in reversed(ranked) if run.is_whole()), None)

"""The finished runs of an output folder, their histories, and which runs a new one is measured against.

A history is the series of runs of one config file, followed through moves and renames.
"""

import os
from datetime import date
from itertools import takewhile
from pathlib import Path

from survpipe.archive.manifest import NewerFormat, Run
from survpipe.archive.output import Output
from survpipe.base.errors import Failure
from survpipe.config.schema import Config

Identity = dict[str, str]

_LONGEST_BATCH = 35  # days: cancellations may be entered once a month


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


def config_identity(config_file: Path, out: Output) -> Identity:
    """A config file stays the same one if it stays where it is, or if it moves along with the output folder."""
    path = config_file.parent.resolve() / config_file.name
    return {"path": str(path), "from_output": os.path.relpath(path, out.root)}


def histories(runs: list[Run]) -> dict[str, list[Run]]:
    """Each history by its name, which is the id of its first run. Format 1 recorded only the config file."""
    found: dict[str, list[Run]] = {}
    for run in runs:
        name = run.manifest.get("history") or _with_config(found, run.manifest["config_file"]) or run.id
        found.setdefault(name, []).append(run)
    return found


def history_to_continue(known: dict[str, list[Run]], identity: Identity, config: Config, out: Output) -> str | None:
    """That of the same config file. A new file takes over from one that is gone, since it was moved or renamed."""

    def is_abandoned(run: Run) -> bool:
        was = run.manifest["config_file"]
        is_gone = not (Path(was["path"]).exists() or (out.root / was["from_output"]).exists())
        return is_gone and run.is_simulated == bool(config.data.simulate)

    abandoned = (name for name, runs in known.items() if is_abandoned(runs[-1]))
    by_likeness = sorted(abandoned, key=lambda name: (_reads_alike(known[name][-1], config), known[name][-1].id))
    return _with_config(known, identity) or next(reversed(by_likeness), None)


def superseded(history: list[Run]) -> dict[str, str]:
    """The id of each run whose export was run again or corrected, with that of the run that stands in its place."""
    standing = {_export_of(run): run.id for run in history}
    corrected = {earlier: run.id for run in history if (earlier := run.manifest.get("supersedes"))}
    return corrected | {run.id: later for run in history if (later := standing[_export_of(run)]) != run.id}


def gate_baseline(config: Config, input_sha256: str, history: list[Run], everyone: list[Run]) -> Run | None:
    """The export that this one must follow on from. A backdated run lacks customers on purpose, so it is none."""
    if config.data.backdated or config.data.simulate or config.gates.max_customer_loss == 1:
        return None
    # The copy of a config starts a history of its own, but its export is still the one that we know.
    candidates = history or [run for run in everyone if _reads_alike(run, config)]
    exports = _standing([run for run in candidates if not (run.is_backdated or run.is_simulated)])
    if not exports:
        return None
    baseline, day = exports[-1], config.data.as_of
    if day is None:
        # Run again, an export meets the same checks, and so keeps the record of what was accepted.
        return next((run for run in reversed(exports) if run.input_sha256 != input_sha256), baseline)
    if (baseline.as_of or "") > str(day):
        return baseline
    if baseline.as_of == str(day):
        # A correction need not agree with the export that it corrects.
        baseline = max(_before(exports, config), key=lambda run: str(run.as_of), default=baseline)
    standstill = _last_new_churn(exports[: exports.index(baseline) + 1])
    if standstill.as_of and (date.fromisoformat(str(day)) - date.fromisoformat(standstill.as_of)).days > _LONGEST_BATCH:
        baseline = standstill
    # A file that has been delivered again for days is as old as its first run.
    return next(run for run in exports if run.input_sha256 == baseline.input_sha256)


def _last_new_churn(exports: list[Run]) -> Run:
    """The export since which the count of churners has stood still. One day to the next is too short to show that."""
    events = exports[-1].manifest["headline"]["events"]
    still = list(takewhile(lambda run: run.manifest["headline"]["events"] == events, reversed(exports)))
    return next((run for run in still if run.manifest.get("accepted")), still[-1])


def run_to_compare(config: Config, input_sha256: str, history: list[Run]) -> Run | None:
    """The latest undamaged run of an earlier export. If there is none, the last run of this same export."""
    if config.data.as_of:
        earlier = sorted(_before(history, config), key=lambda run: (str(run.as_of), not run.is_backdated))
    else:
        earlier = [run for run in history if run.input_sha256 != input_sha256]
    as_of = config.data.as_of and str(config.data.as_of)
    same = [run for run in history if (run.input_sha256, run.as_of) == (input_sha256, as_of)]
    return next((run for run in reversed(same + earlier) if run.is_whole()), None)


def _with_config(known: dict[str, list[Run]], identity: Identity) -> str | None:
    return next(
        (name for name, runs in known.items() if runs[-1].manifest["config_file"].items() & identity.items()), None
    )


def _reads_alike(run: Run, config: Config) -> bool:
    then, now = run.manifest["config"]["data"], config.data.model_dump(mode="json")
    return all(now[key] == value for key, value in then.items() if key != "as_of")


def _export_of(run: Run) -> tuple[str, bool]:
    return run.as_of or run.input_sha256, run.is_backdated


def _standing(history: list[Run]) -> list[Run]:
    replaced = superseded(history)
    return [run for run in history if run.id not in replaced]


def _before(runs: list[Run], config: Config) -> list[Run]:
    return [run for run in runs if (run.as_of or "") < str(config.data.as_of)]

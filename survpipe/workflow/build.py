"""Readies the build folder for a plan: afterwards, every artefact in it is current and undamaged.

Snakemake then has only to make what is missing, so neither a file date nor a clock can leave a result stale.
"""

import json
import shutil
from pathlib import Path

from survpipe.archive.manifest import files_under, mismatches
from survpipe.base.files import write_text
from survpipe.data.artefacts import PREVIOUS, PROVENANCE, QUERY_SNAPSHOT
from survpipe.workflow.events import EVENTS
from survpipe.workflow.graph import PER_SEGMENT, stamps_of
from survpipe.workflow.plan import Plan
from survpipe.workflow.stamps import digest

_ARTEFACT_FOLDERS = ("receipts", "tables", "customers", "figures", "changes", "segments", "work")


def prepare(plan: Plan) -> None:
    build = plan.out.build
    wanted = plan.stamps | {"run": digest([plan.stamps, plan.run_id])}
    changed = {name for name, text in wanted.items() if not _holds(build / "stamps" / name, text)}
    kept = _current_artefacts(plan, changed) | ({QUERY_SNAPSHOT} if plan.config.data.sql else set())
    for folder in _ARTEFACT_FOLDERS:
        for name in list(files_under(build / folder)):
            if f"{folder}/{name}" not in kept:
                (build / folder / name).unlink()
    # Only now, so that a kill in between cannot leave an old receipt under a new stamp.
    for name in changed:
        write_text(build / "stamps" / name, wanted[name])
    # Our lock is held and the receipts are checked, so Snakemake's lock and marks can only be a killed run's.
    for name in ("locks", "incomplete", "metadata"):
        shutil.rmtree(build / ".snakemake" / name, ignore_errors=True)
    write_text(build / PROVENANCE, json.dumps(plan.provenance(), indent=1))
    if plan.previous:
        write_text(build / PREVIOUS, json.dumps(plan.previous, indent=1))
    write_text(build / EVENTS, "")
    plan.write()


def _receipts_of(build: Path, step: str) -> list[Path]:
    pattern = f"{step}/*.json" if step in PER_SEGMENT else f"{step}.json"
    return sorted(build.glob(f"receipts/{pattern}"))


def _current_artefacts(plan: Plan, changed: set[str]) -> set[str]:
    build, graph = plan.out.build, plan.graph
    kept: set[str] = set()
    finished: set[str] = set()
    for step, needs in graph.items():
        if changed.intersection(stamps_of(graph, step)) or not finished.issuperset(needs):
            continue
        listed = [_files_if_whole(build, receipt) for receipt in _receipts_of(build, step)]
        kept.update(*listed)
        if listed and all(listed):
            finished.add(step)
    return kept


def _files_if_whole(build: Path, receipt: Path) -> set[str]:
    """The receipt and its files, or nothing if one of them is damaged."""
    try:
        hashes = dict(json.loads(receipt.read_bytes()))
    except (ValueError, TypeError):
        return set()
    return set() if mismatches(build, hashes) else {receipt.relative_to(build).as_posix(), *hashes}


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()

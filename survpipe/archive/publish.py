"""Turns a finished build into a run.

Everything is written and flushed under a hidden name first. What follows is only renames, so a full disk or a kill
leaves each visible file whole, and the next command completes whatever renames were left.
"""

import hashlib
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from survpipe.archive.front import move_front, write_front
from survpipe.archive.history import finished_runs
from survpipe.archive.manifest import FORMAT_VERSION, MANIFEST, Run, checksum_of
from survpipe.archive.output import Output
from survpipe.archive.summary import SUMMARY, as_json, summary_of
from survpipe.base.errors import Failure
from survpipe.base.files import flush, scratch, sha256_of, write_text

_BLOCK = 1 << 20
_COPIES_AT_ONCE = 4


@dataclass(frozen=True)
class Artefact:
    step: str
    path: Path
    sha256: str  # from when the step wrote it


def publish(out: Output, manifest: dict[str, Any], artefacts: Mapping[str, Artefact]) -> None:
    """`manifest` holds the keys that were known before the run. The artefacts go by their names in the run."""
    with scratch(out.runs) as staging, scratch(out.root) as front:
        run = _assemble(staging / manifest["run_id"], manifest, artefacts)
        write_front(front, [*finished_runs(out), run])
        run.folder.rename(out.runs / run.id)
        flush(out.runs)
        move_front(front, out)


def _assemble(folder: Path, known: dict[str, Any], artefacts: Mapping[str, Artefact]) -> Run:
    folder.mkdir()
    (folder / "customers").mkdir(mode=0o700)
    # One file is hashed while another waits for the disk.
    with ThreadPoolExecutor(_COPIES_AT_ONCE) as pool:
        list(pool.map(_copy, artefacts.values(), (folder / name for name in artefacts)))
    summary = summary_of(known, folder)
    write_text(folder / SUMMARY, as_json(summary))
    files = {name: artefact.sha256 for name, artefact in artefacts.items()} | {SUMMARY: sha256_of(folder / SUMMARY)}
    steps: dict[str, list[str]] = {}
    for name, artefact in artefacts.items():
        steps.setdefault(artefact.step, []).append(name)
    headline = summary["headline"] | {"alerts": len(summary["alerts"])}
    manifest = {
        "format_version": FORMAT_VERSION,
        **known,
        "accepted": summary["accepted"],
        "headline": headline,
        "steps": steps,
    }
    manifest["files"] = dict(sorted(files.items()))
    manifest["checksum"] = checksum_of(manifest)
    write_text(folder / MANIFEST, as_json(manifest))
    for path in (folder / SUMMARY, folder / MANIFEST, *(Path(parent) for parent, _, _ in os.walk(folder))):
        flush(path)
    return Run(folder, manifest)


def _copy(artefact: Artefact, target: Path) -> None:
    """A true copy, never a link: nothing that happens to the build folder may reach a finished run."""
    target.parent.mkdir(parents=True, exist_ok=True)
    copied = hashlib.sha256()
    with artefact.path.open("rb") as reader, target.open("wb") as writer:
        while block := reader.read(_BLOCK):
            copied.update(block)
            writer.write(block)
    if copied.hexdigest() != artefact.sha256:
        raise Failure(f"{artefact.path} changed after it was written. The next run makes it again.")
    flush(target)

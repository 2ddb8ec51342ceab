"""Turns a finished build into a run, and points the output folder at the newest run.

Everything is written and flushed under a hidden name first. What follows is only renames, so a full disk or a kill
leaves each visible file whole, and the next command completes whatever renames were left.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from survpipe.archive.history import finished_runs, index_entry
from survpipe.archive.manifest import FORMAT_VERSION, MANIFEST, Run, checksum_of
from survpipe.archive.output import Output
from survpipe.archive.summary import SUMMARY, summary_of
from survpipe.base.errors import Failure
from survpipe.base.files import write_text
from survpipe.workflow.graph import upstream
from survpipe.workflow.plan import Plan
from survpipe.workflow.segments import jobs_of

INDEX = "index.html"
_BLOCK = 1 << 20
_COPIES_AT_ONCE = 4


def publish(plan: Plan) -> None:
    out = plan.out
    if plan.is_published:
        restore_front(out)
        return
    with scratch(out.runs) as staging, scratch(out.root) as front:
        run = _assemble(plan, staging / plan.run_id)
        _write_front(front, [*finished_runs(out), run])
        run.folder.rename(plan.folder)
        _flush(out.runs)
        _move_front(front, out)


def restore_front(out: Output) -> None:
    """Rewrites the report, summary, index and link at the top of the output folder."""
    with scratch(out.root) as front:
        _write_front(front, finished_runs(out))
        _move_front(front, out)


def write_index(out: Output, runs: list[Run]) -> None:
    write_text(out.root / INDEX, _index_page(runs))


def front_shows(out: Output, folder: Path) -> bool:
    """Whether the top of the output folder is in step with this run."""
    copies = ((out.root / name, folder / name) for name in ("report.html", SUMMARY))
    return (
        out.latest.resolve() == folder.resolve()
        and (out.root / INDEX).is_file()
        and all(copy.is_file() and copy.read_bytes() == original.read_bytes() for copy, original in copies)
    )


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """An empty hidden folder. Its name is fixed, so what a killed command left there goes too."""
    folder = parent / ".survpipe-staging"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def published_files(build: Path, step: str) -> dict[str, tuple[Path, str]]:
    """A step's files by their names in a run, each with its path in the build and its hash."""
    receipts = (json.loads((build / f"receipts/{job}.json").read_bytes()) for job in jobs_of(step, build))
    return {
        target: (build / name, sha256)
        for receipt in receipts
        for name, sha256 in receipt.items()
        if (target := published_name(name))
    }


def published_name(name: str) -> str | None:
    """Where a file of the build goes in the run. A segment's ids go under `customers/`, like all others."""
    parts = PurePosixPath(name).parts
    segment, inner = (parts[:2], parts[2:]) if parts[0] == "segments" and len(parts) > 2 else ((), parts)
    if inner[0] in ("work", "receipts"):
        return None
    return "/".join(("customers", *segment, *inner[1:])) if inner[0] == "customers" else name


def _assemble(plan: Plan, folder: Path) -> Run:
    build = plan.out.build
    files: dict[str, str] = {}
    steps: dict[str, list[str]] = {}
    copies = []
    for step in upstream(plan.graph, "publish"):
        for target, (source, sha256) in published_files(build, step).items():
            copies.append((source, folder / target, sha256))
            files[target] = sha256
            steps.setdefault(step, []).append(target)
    # One file is hashed while another waits for the disk.
    with ThreadPoolExecutor(_COPIES_AT_ONCE) as pool:
        list(pool.map(lambda copy: _copy(*copy), copies))
    summary = summary_of(plan, files)
    files[SUMMARY] = _write(folder / SUMMARY, _as_json(summary))
    manifest = _manifest(plan, summary) | {"steps": steps, "files": dict(sorted(files.items()))}
    manifest["checksum"] = checksum_of(manifest)
    _write(folder / MANIFEST, _as_json(manifest))
    for parent, _, _ in os.walk(folder):
        _flush(Path(parent))
    return Run(folder, manifest)


def _manifest(plan: Plan, summary: dict[str, Any]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "run_id": plan.run_id,
        "sequence": plan.sequence,
        "created": plan.created,
        "input": {"kind": plan.source.kind, "name": plan.source.name, "sha256": plan.source.sha256},
        "config_file": plan.config_file,
        "config": plan.config.model_dump(mode="json"),
        "seeds": plan.seeds,
        "versions": plan.versions,
        "stamps": plan.stamps,
        "previous_run_id": plan.previous and plan.previous["run_id"],
        "previous_checksum": plan.previous and plan.previous["checksum"],
        "headline": summary["headline"] | {"alerts": len(summary["alerts"])},
        "rule_graph": plan.graph,
    }


def _write_front(front: Path, runs: list[Run]) -> None:
    newest = runs[-1]
    for name in ("report.html", SUMMARY):
        _copy(newest.folder / name, front / name, newest.manifest["files"][name])
    _write(front / INDEX, _index_page(runs).encode())
    (front / "latest").symlink_to(f"runs/{newest.id}")
    if newest.manifest["config"]["segments"]:
        # The report links to its segments by relative paths, which must work from its copy too.
        (front / "segments").symlink_to("latest/segments")


def _index_page(runs: list[Run]) -> str:
    from survpipe.report.indexes import history_page

    return history_page([index_entry(run) for run in runs])


def _move_front(front: Path, out: Output) -> None:
    """`latest` goes last: once it is right, so is the rest."""
    if not (front / "segments").is_symlink() and (out.root / "segments").is_symlink():
        (out.root / "segments").unlink()
    for source in sorted(front.iterdir(), key=lambda path: path.name == "latest"):
        target = out.root / source.name
        if source.is_symlink() and target.is_dir() and not target.is_symlink():
            _clear_copied_link(target, out)
        source.replace(target)
    _flush(out.root)


def _clear_copied_link(folder: Path, out: Output) -> None:
    """Some ways of copying an output folder turn its links into folders. Those are set aside, never deleted."""
    folder.rename(Path(tempfile.mkdtemp(prefix=f"{folder.name}-was-a-folder-", dir=out.root)))


def _copy(source: Path, target: Path, sha256: str) -> None:
    """A true copy, never a link: nothing that happens to the build folder may reach a finished run."""
    target.parent.mkdir(parents=True, exist_ok=True)
    copied = hashlib.sha256()
    with source.open("rb") as reader, target.open("wb") as writer:
        while block := reader.read(_BLOCK):
            copied.update(block)
            writer.write(block)
    if copied.hexdigest() != sha256:
        raise Failure(f"{source} changed after it was written. The next run makes it again.")
    _flush(target)


def _write(path: Path, content: bytes) -> str:
    path.write_bytes(content)
    _flush(path)
    return hashlib.sha256(content).hexdigest()


def _as_json(keys: dict[str, Any]) -> bytes:
    return f"{json.dumps(keys, indent=1)}\n".encode()


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

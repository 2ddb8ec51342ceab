"""The top of the output folder: the newest report, the summary, the history page and two links.

Whatever else has taken one of their names is set aside, never replaced.
"""

import hashlib
import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from survpipe.archive.history import finished_runs
from survpipe.archive.listing import index_entries
from survpipe.archive.manifest import NewerFormat, Run
from survpipe.archive.output import Output, is_our_link
from survpipe.archive.summary import SUMMARY, as_json, is_summary, summary_of_failure
from survpipe.base.files import flush, scratch, sha256_of, write_text

INDEX = "index.html"
_REPORT = "report.html"
_UNSEALED_IN_FORMAT_1 = "Every finished run in this folder, newest first."
_SEAL = "\n<!-- survpipe "


def front_shows(out: Output, folder: Path) -> bool:
    """Whether the top of the output folder is in step with this run."""
    copies = ((out.root / name, folder / name) for name in (_REPORT, SUMMARY))
    return (
        out.latest.resolve() == folder.resolve()
        and (out.root / INDEX).is_file()
        and all(copy.is_file() and copy.read_bytes() == original.read_bytes() for copy, original in copies)
    )


def restore_front(out: Output) -> None:
    with scratch(out.root) as front:
        write_front(front, finished_runs(out))
        move_front(front, out)


def write_index(out: Output, runs: list[Run]) -> None:
    if runs:
        attempt = json.loads((out.root / SUMMARY).read_bytes()) if is_summary(out.root / SUMMARY) else {"status": "ok"}
        _write(out, INDEX, _index_page(runs, None if attempt["status"] == "ok" else attempt))


def record_failure(out: Output, error: BaseException) -> None:
    summary = summary_of_failure(error, out.latest.resolve().name if is_our_link(out.latest) else None)
    # On a full disk, the first error is the one to show.
    with suppress(OSError, NewerFormat):
        _write(out, SUMMARY, as_json(summary))
        write_index(out, finished_runs(out))


def write_front(front: Path, runs: list[Run]) -> None:
    """Writes into a hidden folder, from which `move_front` takes the files."""
    newest = runs[-1]
    for name in (_REPORT, SUMMARY):
        shutil.copyfile(newest.folder / name, front / name)
    write_text(front / INDEX, _index_page(runs))
    for path in front.iterdir():
        flush(path)
    (front / "latest").symlink_to(f"runs/{newest.id}")
    if newest.manifest["config"]["segments"]:
        # The report links to its segments by relative paths, which must work from its copy too.
        (front / "segments").symlink_to("latest/segments")


def move_front(front: Path, out: Output) -> None:
    """`latest` goes last: once it is right, so is the rest."""
    if not (front / "segments").is_symlink() and is_our_link(out.root / "segments"):
        (out.root / "segments").unlink()
    for source in sorted(front.iterdir(), key=lambda path: path.name == "latest"):
        _put(source, out)
    flush(out.root)


def _write(out: Output, name: str, text: str) -> None:
    with scratch(out.root) as front:
        write_text(front / name, text)
        _put(front / name, out)


def _put(source: Path, out: Output) -> None:
    target = out.root / source.name
    if (target.exists() or target.is_symlink()) and not _is_ours(target, out):
        out.set_aside(target)
    source.replace(target)


def _is_ours(path: Path, out: Output) -> bool:
    if path.is_symlink() or path.is_dir():
        return is_our_link(path)
    if path.name == _REPORT:
        return sha256_of(path) in {run.manifest["files"][_REPORT] for run in finished_runs(out)}
    if path.name == INDEX:
        page = path.read_text(encoding="utf-8", errors="replace")
        return page == _sealed(page.rpartition(_SEAL)[0]) if _SEAL in page else _UNSEALED_IN_FORMAT_1 in page
    return path.name == SUMMARY and is_summary(path)


def _index_page(runs: list[Run], failure: dict[str, Any] | None = None) -> str:
    from survpipe.report.indexes import history_page

    return _sealed(history_page(index_entries(runs), failure))


def _sealed(page: str) -> str:
    """No manifest lists the history page, so it carries its own hash."""
    return f"{page}{_SEAL}{hashlib.sha256(page.encode()).hexdigest()} -->\n"

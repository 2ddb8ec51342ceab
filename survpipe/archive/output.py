"""The output folder: its layout, whose it is, and who may write to it now."""

import fcntl
import json
import re
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from survpipe.archive.manifest import MANIFEST
from survpipe.archive.summary import SUMMARY, is_summary
from survpipe.base.errors import Failure

DEFAULT_OUT = Path("results")
PLAN = "plan.json"
_ASIDE = "set-aside-"
_MARKER = "made-by-survpipe"


@dataclass(frozen=True)
class Output:
    root: Path

    @property
    def build(self) -> Path:
        return self.root / "build"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def latest(self) -> Path:
        return self.root / "latest"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def private(self) -> Path:
        """Holds the locks. It is outside `build`, which may be deleted at any time."""
        return self.root / ".survpipe"

    @property
    def has_build(self) -> bool:
        return (self.build / _MARKER).is_file()

    def open_build(self) -> Path:
        """Hold the lock first. The folder holds customers' data, so it is closed to the machine's other users."""
        self.build.mkdir(exist_ok=True)
        if not self.has_build:
            _clear_work_of_format_1(self.build)
            (self.build / _MARKER).touch()
        self.build.chmod(0o700)
        return self.build

    def set_aside(self, path: Path) -> None:
        """Frees a name that we need, and keeps what had it."""
        path.rename(Path(tempfile.mkdtemp(prefix=_ASIDE, dir=self.root)) / path.name)

    def things_set_aside(self) -> set[Path]:
        return set(self.root.glob(f"{_ASIDE}*/*"))

    def lock(self) -> BinaryIO:
        """Waits until no other run, and no job that a killed run left behind, works here.

        The system releases the lock when the last process that holds the returned file ends, however it ends.
        """
        self._claim()
        held = self._take("run.lock", fcntl.LOCK_EX)
        with self._take("jobs.lock", fcntl.LOCK_EX):
            # A killed run's job may still be starting up. Without its plan, it will do nothing.
            (self.build / PLAN).unlink(missing_ok=True)
        return held

    def lock_as_job(self) -> BinaryIO:
        return self._take("jobs.lock", fcntl.LOCK_SH)

    def _take(self, name: str, mode: int) -> BinaryIO:
        file = (self.private / name).open("a+b")
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another run in {self.root} to end.", file=sys.stderr, flush=True)
            fcntl.flock(file, mode)
        return file

    def _claim(self) -> None:
        """Stops before anything is written, if a name that we need is someone else's."""
        has_runs = any(self.runs.glob(f"*Z-*/{MANIFEST}"))
        # Once there are runs, a stranger at the top is set aside instead: an edited report must not stop a schedule.
        needed = (
            ("build",) if has_runs else ("build", "runs", "latest", "segments", "report.html", "index.html", SUMMARY)
        )
        taken = [name for name in needed if _holds_something(self.root / name) and not self._is_ours(name)]
        # A run that started at the same moment may have published since the first look.
        if taken and has_runs == any(self.runs.glob(f"*Z-*/{MANIFEST}")):
            raise Failure(
                f"{self.root} holds {', '.join(taken)}, which survpipe did not write and would replace. "
                "Choose another folder with --out."
            )
        self.private.mkdir(parents=True, exist_ok=True)

    def _is_ours(self, name: str) -> bool:
        path = self.root / name
        if name == "build":
            return self.has_build or (path / "stamps/code").is_file()
        if name == "runs":
            return path.is_dir() and all(inner.name.startswith(".") for inner in path.iterdir())
        return is_summary(path) if name == SUMMARY else is_our_link(path)


def is_our_link(path: Path) -> bool:
    return path.is_symlink() and bool(re.fullmatch(r"runs/\d+T\d+Z-\w+|latest/segments", str(path.readlink())))


def _holds_something(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists() or path.is_symlink()


def _clear_work_of_format_1(build: Path) -> None:
    """That release listed its work files in receipts."""
    for receipt in list(build.glob("receipts/**/*.json")):
        with suppress(OSError, ValueError, TypeError):
            for name in json.loads(receipt.read_bytes()):
                (build / name).unlink(missing_ok=True)
            receipt.unlink()
    (build / "work/provenance.json").unlink(missing_ok=True)

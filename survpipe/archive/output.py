"""The output folder: its layout, whose it is, and who may write to it now."""

import fcntl
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from survpipe.base.errors import Failure

DEFAULT_OUT = Path("results")
PLAN = "plan.json"
_OUR_NAMES = ("build", "runs", "latest", "segments", "report.html", "index.html", "summary.json")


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
        """Holds the locks, and marks the folder as ours. It is outside `build`, which may be deleted at any time."""
        return self.root / ".survpipe"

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
        taken = [name for name in _OUR_NAMES if _holds_something(self.root / name)]
        # The marker is looked for second, since a run that starts at the same moment makes it before the rest.
        if taken and not self.private.is_dir() and not any(self.runs.glob("*Z-*/manifest.json")):
            raise Failure(
                f"{self.root} already holds {', '.join(taken)}, which survpipe did not write and would replace. "
                "Choose another folder with --out."
            )
        self.private.mkdir(parents=True, exist_ok=True)


def _holds_something(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists()

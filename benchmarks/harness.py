"""Running a command with its time and memory measured, and printing tables."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

HERE = Path(__file__).resolve().parent
WORK = HERE / ".work"


@dataclass(frozen=True)
class Measured:
    """`peak_gb` is the resident memory of the largest single process, and `total_gb` of all of them at one time."""

    seconds: float
    peak_gb: float
    output: str
    total_gb: float = 0.0


class Failed(Exception):
    """A command ended with an error, or two engines disagree."""


def measure(*command: object, folder: Path | None = None) -> Measured:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=output, stderr=errors, cwd=folder)
        with ThreadPoolExecutor(1) as watcher:
            sizes = watcher.submit(_resident_sizes, process.pid)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise Failed(f"{' '.join(map(str, command))} ended with {process.returncode}:\n{errors.read()[-1500:]}")
        waited_for = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
        largest, total = sizes.result()
        return Measured(seconds, max(waited_for, largest), output.read(), max(waited_for, total))


def _resident_sizes(pid: int) -> tuple[float, float]:
    """The largest process and the largest sum, in GB, from four looks a second. The system reports no forked job."""
    largest = total = 0.0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        while True:
            time.sleep(0.25)
            family = [root, *root.children(recursive=True)]
            with suppress(psutil.Error):
                sizes = [member.memory_info().rss / 1e9 for member in family]
                largest, total = max(largest, *sizes), max(total, sum(sizes))
    return largest, total


def why_not(*command: object) -> str | None:
    """None if the command, which loads a peer, succeeds; else the last line of its error."""
    try:
        measure(*command)
    except (Failed, OSError) as error:
        return str(error).strip().splitlines()[-1]
    return None


def empty_folder(name: str) -> Path:
    folder = WORK / name
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def python_of(commit: str) -> list[object]:
    """A command that runs this interpreter on the code of an earlier commit."""
    folder = empty_folder("earlier-code")
    measure("git", "archive", "--output", folder / "code.tar", commit, folder=HERE.parent)
    measure("tar", "-xf", "code.tar", folder=folder)
    return ["env", f"PYTHONPATH={folder}", sys.executable, "-P"]


def workload(kind: str, rows: int) -> Path:
    """Made in another process, because a child's peak memory starts from its parent's."""
    folder = empty_folder("data")
    measure(sys.executable, "-m", "benchmarks.workload", kind, rows, folder, folder=HERE.parent)
    return folder


def largest_difference(ours: list[float], theirs: list[float]) -> float:
    """Relative, except for numbers below 0.001. A peer may give fewer numbers, and NaN counts as disagreement."""
    gaps = [abs(a - b) / max(abs(a), 1e-3) for a, b in zip(ours, theirs, strict=False)]
    return max(gaps) if gaps and all(gap == gap for gap in gaps) else float("inf")


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def seconds_text(seconds: float) -> str:
    return f"{seconds:.{3 if seconds < 0.1 else 2 if seconds < 10 else 1}f} s"

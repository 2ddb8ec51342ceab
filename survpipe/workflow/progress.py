"""Shows the jobs' events: as plain lines in a log, and as a bar on a terminal."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from survpipe.workflow.events import Event

Show = Callable[[Event], None]

_TOTAL = re.compile(rb"^total +(\d+)$|^\d+ of (\d+) steps", re.MULTILINE)


@contextmanager
def progress(snakemake_log: Path | None) -> Iterator[Show]:
    """Without a log, Snakemake writes to the terminal itself, and a bar would be in its way."""
    if snakemake_log is None or not sys.stdout.isatty():
        yield _print_line
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, transient=True) as bar:
        task, running = bar.add_task("Starting", total=None), {}

        def show(event: Event) -> None:
            running[event.job] = event.kind in ("started", "progress")
            names = [job.rpartition("/")[2].replace("_", " ") for job, is_running in running.items() if is_running]
            done = len(running) - len(names)
            bar.update(task, completed=done, total=_jobs_in_all(snakemake_log), description=", ".join(names) or None)

        yield show


def _print_line(event: Event) -> None:
    if event.kind in ("started", "progress", "finished"):
        print(f"{time.strftime('%H:%M:%S')}  {event.job}: {event.text}", flush=True)


def _jobs_in_all(snakemake_log: Path) -> int | None:
    """Snakemake's latest count, which grows once the segments are known. It includes the rule `all`."""
    counts = _TOTAL.findall(snakemake_log.read_bytes())
    return int(b"".join(counts[-1])) - 1 if counts else None

"""Runs Snakemake on a prepared build folder, shows its jobs' progress, and leaves no process behind."""

import ctypes
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO

import psutil

from survpipe.base.bundled import bundled
from survpipe.base.errors import Failure
from survpipe.workflow.environment import for_snakemake
from survpipe.workflow.events import job_error, read_events
from survpipe.workflow.plan import PLANNED
from survpipe.workflow.progress import Show, progress
from survpipe.workflow.warm import SOCKET_VARIABLE

_SOCKET = "warm.socket"
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 10
_CANCEL_SECONDS = 30
_NEARLY_FULL = 1_000_000
_PR_SET_PDEATHSIG = 1


def run_snakemake(
    build: Path, cores: int, arguments: Sequence[str], lock: BinaryIO | None, is_quiet: bool = False
) -> None:
    """`build` holds the plan. Snakemake's output goes to a log, unless the user passed it arguments."""
    log, environment = build / "logs" / "snakemake.log", for_snakemake(build)
    log.parent.mkdir(exist_ok=True)
    with ExitStack() as stack:
        output = None if arguments else stack.enter_context(log.open("wb"))
        # The user's arguments may select a cluster, and only on Linux is it safe to fork once the libraries are loaded.
        if sys.platform == "linux" and not arguments:
            environment[SOCKET_VARIABLE] = _SOCKET
            (build / _SOCKET).unlink(missing_ok=True)
            stack.callback((build / _SOCKET).unlink, missing_ok=True)
            warm = stack.enter_context(_start(["survpipe.workflow.warm"], environment, output, cwd=build))
            stack.callback(warm.kill)
        # If we are killed, the lock lasts for as long as Snakemake does.
        held = [lock.fileno()] if lock else []
        process = _start(_snakemake(build, cores, arguments), environment, output, pass_fds=held)
        stack.callback(_stop, process)
        _follow(
            process, build, (lambda _: None) if is_quiet else stack.enter_context(progress(None if arguments else log))
        )
    if process.returncode:
        where = "Its message is above." if arguments else f"Its log: {log}"
        if shutil.disk_usage(build).free < _NEARLY_FULL:
            where = f"The disk that holds {build} is full."
        raise job_error(build) or Failure(f"Snakemake failed with status {process.returncode}. {where}")


def _start(
    module: list[str], environment: dict[str, str], output: BinaryIO | None, **options: Any
) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", *module],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        env=environment,
        preexec_fn=_end_with_launcher if sys.platform == "linux" else None,
        **options,
    )


def _snakemake(build: Path, cores: int, arguments: Sequence[str]) -> list[str]:
    return [
        "snakemake" if arguments else "survpipe.workflow.local_snakemake",
        *("--snakefile", str(bundled("Snakefile")), "--directory", str(build)),
        *("--workflow-profile", "none", "--cores", str(cores), "--scheduler", "greedy"),
        # On this machine, large jobs take turns where running together would exhaust the memory.
        *(() if arguments else ("--resources", f"mem_mb={_free_memory() // 1_000_000}")),
        *("--nolock", "--rerun-incomplete"),
        *arguments,
        *("--config", f"{PLANNED}=yes"),
    ]


def _free_memory() -> int:
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # no container, or one without a limit
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free


def _end_with_launcher() -> None:
    """Asks Linux to kill the process when the launcher dies, so that a killed run starts no further job.

    Not with SIGTERM: Snakemake's handler for that can deadlock, and it would hold our lock for ever.
    """
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _follow(process: subprocess.Popen[bytes], build: Path, show: Show) -> None:
    shown = 0
    while process.returncode is None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
        events = read_events(build)
        for event in events[shown:]:
            show(event)
        shown = len(events)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Ends the local jobs, then lets Snakemake cancel those on a cluster.

    Ctrl-C reaches Snakemake directly, and a second signal would cut its cancelling short. So ours comes late.
    """
    if process.poll() is not None:
        return
    snakemake = psutil.Process(process.pid)
    for seconds, next_signal in ((_GRACE_SECONDS, signal.SIGINT), (_CANCEL_SECONDS, signal.SIGKILL)):
        deadline = time.monotonic() + seconds
        while process.poll() is None and time.monotonic() < deadline:
            for child in snakemake.children(recursive=True):
                with suppress(psutil.Error):
                    if "survpipe.workflow.steps" in child.cmdline():
                        child.terminate()
            time.sleep(_POLL_SECONDS)
        process.send_signal(next_signal)
    process.wait()

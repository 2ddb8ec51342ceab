"""Makes up for what a scheduler's bare environment lacks, and keeps results independent of the core count."""

import getpass
import os
import sys
from contextlib import suppress
from pathlib import Path


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def cache_folder(build: Path) -> Path:
    """The user's cache if it can be written, since Matplotlib's font list is slow to make. Else one in the build."""
    with suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
        folder.mkdir(exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    return build / ".cache"


def for_snakemake(build: Path) -> dict[str, str]:
    """Snakemake looks for bash on the path, writes to the cache, and asks for the user's name."""
    path = os.pathsep.join(filter(None, [os.environ.get("PATH"), os.defpath]))
    needed = {"PATH": path, "XDG_CACHE_HOME": str(cache_folder(build)), "LOGNAME": _user_name(), "PWD": str(Path.cwd())}
    return {**os.environ, **needed}


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have only a number
        return str(os.getuid())


def set_for_steps(build: Path, threads: int) -> None:
    """Call this before NumPy is imported. BLAS adds in an order that depends on its threads, so it gets one."""
    os.environ.update(dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"))
    os.environ["SURVPIPE_THREADS"] = str(threads)
    # A folder of our own also keeps the user's Matplotlib style out of the figures.
    os.environ["MPLCONFIGDIR"] = str(cache_folder(build) / "survpipe" / "matplotlib")
    os.environ.pop("MATPLOTLIBRC", None)

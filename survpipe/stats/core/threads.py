"""Parallel work whose result does not depend on the number of threads.

Work is cut by the size of the data alone, and the parts are combined in their order. BLAS would cut it by its own
thread count, so it is held to one thread meanwhile.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Part = TypeVar("Part")
Result = TypeVar("Result")

# Below this many rows, handing over to threads costs more than it saves.
_PARALLEL_ROWS = 50_000
_BLOCK_ROWS = 65_536

_this_thread = threading.local()
_blas = cache(ThreadpoolController)
_blas_lock = threading.Lock()
_blas_limits: list = []


def thread_count() -> int:
    """The environment variable SURVPIPE_THREADS, or else the number of cores that this process may use."""
    if not (setting := os.environ.get("SURVPIPE_THREADS", "").strip()):
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise ValueError(f"SURVPIPE_THREADS must be a whole number of 1 or more, not {setting!r}.")
    return int(setting)


def in_parallel(work: Callable[[Part], Result], parts: Sequence[Part], *, rows: int) -> list[Result]:
    """`work` for each part, in order. `rows` is the size of the data, which decides whether threads pay."""
    is_worthwhile = rows >= _PARALLEL_ROWS and len(parts) > 1 and not getattr(_this_thread, "is_busy", False)
    if not is_worthwhile or (threads := thread_count()) == 1:
        return [work(part) for part in parts]
    waiting = deque(range(len(parts)))
    results: dict[int, Result] = {}

    def take_parts() -> None:
        _this_thread.is_busy = True  # nested work stays in its thread
        try:
            while (index := _next(waiting)) is not None:
                results[index] = work(parts[index])
        finally:
            _this_thread.is_busy = False
            waiting.clear()  # after an error or an interrupt, the others stop too

    helpers = [_pool(threads - 1, os.getpid()).submit(take_parts) for _ in range(min(threads, len(parts)) - 1)]
    take_parts()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[index] for index in range(len(parts))]


def _next(waiting: deque[int]) -> int | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork copies a pool without its threads."""
    return ThreadPoolExecutor(threads)


def over_blocks(work: Callable[[slice], Result], rows: int) -> list[Result]:
    """`work` for each block of consecutive rows, in order."""
    return in_parallel(work, slices(slice(0, rows), _BLOCK_ROWS), rows=rows)


def cached_parts(rows: int) -> list[slice]:
    """Blocks of rows small enough for a formula's intermediate arrays to stay in the cache."""
    return slices(slice(0, rows), _BLOCK_ROWS // 2)


def slices(whole: slice, size: int) -> list[slice]:
    return [slice(start, min(start + size, whole.stop)) for start in range(whole.start, whole.stop, size)]


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. Uses may nest or overlap; the last to end restores the caller's setting."""
    with _blas_lock:
        _blas_limits.append(_blas().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _blas_lock:
            _blas_limits.pop().restore_original_limits()

"""A process that imports the libraries once, and forks for each job. A small job would spend most of its time on them.

A rule's command passes its arguments and its log through a socket in the build folder, and waits for the status.
"""

import gc
import marshal
import os
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from select import select

SOCKET_VARIABLE = "SURVPIPE_WARM_SOCKET"
_ALWAYS_NEEDED = ("survpipe.workflow.execution", "pandas", "pyarrow.parquet", "survpipe.data.tables")
# Imported while no job waits, which is mostly while Snakemake starts and the data are read. Each takes only a moment.
_NEEDED_LATER = (
    *("survpipe.workflow.steps.read_data", "scipy.sparse", "scipy.linalg", "survpipe.workflow.steps.forecast"),
    *("scipy.special", "scipy.optimize", "scipy.stats", "matplotlib", "matplotlib.figure", "sklearn.ensemble"),
    *("survpipe.workflow.steps.cross_check", "survpipe.workflow.steps.write_report"),
)
_LONG_RUN_BYTES = 500_000


def delegate(arguments: list[str]) -> int | None:
    """The job's exit status, or None if there is no warm process."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(os.environ[SOCKET_VARIABLE])
        except (KeyError, OSError):
            return None
        socket.send_fds(connection, [b"."], [sys.stderr.fileno()])
        connection.sendall(marshal.dumps(arguments))
        status = connection.recv(1)
    return status[0] if status else 1


def serve(address: str) -> None:
    listener = socket.create_server(address, family=socket.AF_UNIX)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    gc.set_threshold(200_000)
    for name in _ALWAYS_NEEDED:
        import_module(name)
    later = list(_NEEDED_LATER) if _is_a_long_run() else []
    while True:
        while later and not select([listener], [], [], 0)[0]:
            with suppress(Exception):
                import_module(later.pop(0))
        # A command may have been killed since it connected.
        with listener.accept()[0] as connection, suppress(EOFError, ValueError, ConnectionError):
            [log] = socket.recv_fds(connection, 1, 1)[1]
            with os.fdopen(log, "wb"), connection.makefile("rb") as stream:
                arguments = marshal.load(stream)
                with suppress(Exception):  # the job meets the same error, and reports it
                    import_module(f"survpipe.workflow.steps.{arguments[0]}")
                gc.freeze()
                if not os.fork():
                    listener.close()
                    _work_for(connection, arguments, log)


def _is_a_long_run() -> bool:
    """A short one would end before it had used half of what could be imported."""
    from pathlib import Path

    from survpipe.workflow.plan import Plan

    return Plan.read(Path.cwd()).source.size >= _LONG_RUN_BYTES


def _work_for(connection: socket.socket, arguments: list[str], log: int) -> None:
    from threading import Thread

    from survpipe.workflow.execution import execute

    def end_with_the_command() -> None:
        with suppress(OSError):
            connection.recv(1)
        os._exit(1)

    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.dup2(log, sys.stdout.fileno())
        os.dup2(log, sys.stderr.fileno())
        Thread(target=end_with_the_command, daemon=True).start()
        status = execute(arguments)
        sys.stdout.flush()
        connection.sendall(bytes([status]))
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)


if __name__ == "__main__":
    from pathlib import Path

    from survpipe.workflow.environment import set_for_steps

    set_for_steps(Path.cwd(), threads=1)
    serve(os.environ[SOCKET_VARIABLE])

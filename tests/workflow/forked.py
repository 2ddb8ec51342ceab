"""Starts Snakemake and the warm process as forks of one process that has imported everything.

Two thirds of a small run go on imports. The same modules still run in processes of their own, and the tests
that call `Project.run` start them from nothing.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys
from pathlib import Path

SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload(["tests.workflow.preloaded"])


class Forked:
    """Stands in for `supervisor._start` and the process that it returns."""

    def __init__(self, module, environment, output, cwd=None, pass_fds=()):
        self._process = SERVER.Process(target=_run, args=(module, environment, output.name, cwd or Path.cwd()))
        self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self._process.name, timeout)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wait()


def _run(module, environment, log, cwd):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    with Path(log).open("ab") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
    sys.argv = module
    runpy.run_module(module[0], run_name="__main__", alter_sys=True)

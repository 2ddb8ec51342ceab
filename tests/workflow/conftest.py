import os
import signal

import pytest

from survpipe.cli import main
from survpipe.workflow import engine
from survpipe.workflow.events import Event
from survpipe.workflow.plan import Plan
from survpipe.workflow.segments import jobs_of
from survpipe.workflow.steps.__main__ import run_job
from tests.workflow.support import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def command(monkeypatch, capsys):
    """The command line in this process, with a plain loop over the missing receipts in place of Snakemake."""
    monkeypatch.setattr(engine, "run_snakemake", _make_what_is_missing)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(os, "environ", os.environ.copy())

    def call(*arguments, status=0):
        found = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed

    return call


def _make_what_is_missing(build, *_):
    plan = Plan.read(build)
    for step in plan.graph:
        for name in jobs_of(step, build):
            if not (build / f"receipts/{name}.json").exists():
                Event(name, "started").send(build)
                run_job(name, 1, plan)

import shutil
import signal

import pytest

from survpipe.cli import main
from survpipe.workflow import supervisor
from tests.workflow.forked import Forked
from tests.workflow.support import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("first"))
    project.run()
    return project


@pytest.fixture
def done(first_run, tmp_path):
    """A project with one finished run. A copy is far quicker to make than a run."""
    return Project(shutil.copytree(first_run.folder, tmp_path / "done", symlinks=True))


@pytest.fixture
def command(monkeypatch, capsys):
    """The command line in this process. It starts the real Snakemake."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(supervisor, "_start", Forked)

    def call(*arguments, status=0):
        found = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed

    return call

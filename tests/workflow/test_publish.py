"""A publication that stops at any point leaves nothing mixed."""

import errno
import itertools
import os

import pytest

from survpipe.archive import front, publish
from survpipe.archive.output import Output
from survpipe.base.errors import Failure
from survpipe.workflow.steps.publish import published_name

SECOND = "20990101T000000Z-second"


def publish_again(project, first):
    """The first run's work files, as a second run."""
    known = {key: value for key, value in first.manifest.items() if key not in ("files", "steps", "checksum")}
    artefacts = {
        name: publish.Artefact(step, project.out / "build" / name, first.manifest["files"][name])
        for step, names in first.manifest["steps"].items()
        for name in names
        if (project.out / "build" / name).exists()
    }
    publish.publish(Output(project.out), known | {"run_id": SECOND, "sequence": 2}, artefacts)


def _fail(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _failing_at(number, function):
    calls = itertools.count()
    return lambda *arguments: (_fail if next(calls) == number else function)(*arguments)


def test_a_write_that_fails_anywhere_before_the_rename_publishes_nothing(done, monkeypatch):
    first = done.latest
    for number in itertools.count():
        with monkeypatch.context() as patch, pytest.raises(OSError, match="space"):
            patch.setattr(os, "fsync", _failing_at(number, lambda _: None))
            publish_again(done, first)
        done.assert_whole()
        if SECOND in done.run_ids:
            break
        assert done.summary["run_id"] == first.id
    assert number > len(first.manifest["files"])


@pytest.mark.parametrize("renames", range(4))
def test_renames_that_were_cut_short_are_completed_by_the_next_command(done, command, monkeypatch, renames):
    first = done.latest
    with monkeypatch.context() as patch, pytest.raises(OSError, match="space"):
        patch.setattr(front, "_put", _failing_at(renames, front._put))
        publish_again(done, first)
    done.assert_whole()
    command(*done.arguments())
    done.assert_current()
    assert done.latest.id == SECOND
    assert SECOND in (done.out / "index.html").read_text()


def test_a_work_file_damaged_during_the_run_is_not_published(done):
    (done.out / "build/tables/retention.csv").write_text("variable\n")
    with pytest.raises(Failure, match=r"retention\.csv changed"):
        publish_again(done, done.latest)
    assert len(done.run_ids) == 1


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("tables/retention.csv", "tables/retention.csv"),
        ("work/query.parquet", None),
        ("segments/index.html", "segments/index.html"),
        ("segments/a-1/tables/retention.csv", "segments/a-1/tables/retention.csv"),
        ("segments/a-1/customers/at_risk.csv", "customers/segments/a-1/at_risk.csv"),
        ("segments/a-1/work/model.npz", None),
    ],
)
def test_published_names(name, published):
    assert published_name(name) == published

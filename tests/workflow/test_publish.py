"""A publication that stops at any point leaves nothing mixed."""

import errno
import itertools
import os

import pytest

from survpipe.archive import publish
from survpipe.base.errors import Failure
from survpipe.workflow.plan import Plan


@pytest.fixture
def ready(project, command, monkeypatch):
    """One finished run, and the build of a second that only waits to be published."""
    command(*project.arguments())
    project.configure(title="Second")
    with monkeypatch.context() as patch:
        patch.setattr("survpipe.workflow.steps.publish.publish", _fail)
        command(*project.arguments(), status=1)
    return project


def _fail(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _failing_at(number, function):
    calls = itertools.count()
    return lambda *arguments: (_fail if next(calls) == number else function)(*arguments)


def test_a_write_that_fails_anywhere_before_the_rename_publishes_nothing(ready, monkeypatch):
    plan, first = Plan.read(ready.out / "build"), ready.latest
    for number in itertools.count():
        with monkeypatch.context() as patch, pytest.raises(OSError, match="space"):
            patch.setattr(os, "fsync", _failing_at(number, lambda _: None))
            publish.publish(plan)
        ready.assert_whole()
        if plan.is_published:
            break
        assert (ready.out / "report.html").read_bytes() == (first.folder / "report.html").read_bytes()
    assert number > len(first.manifest["files"])


@pytest.mark.parametrize("renames", range(4))
def test_renames_that_were_cut_short_are_completed_by_the_next_command(ready, command, monkeypatch, renames):
    plan = Plan.read(ready.out / "build")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="space"):
        patch.setattr(os, "replace", _failing_at(renames, os.replace))
        publish.publish(plan)
    ready.assert_whole()
    command(*ready.arguments())
    ready.assert_current()
    assert ready.latest.id == plan.run_id
    assert plan.run_id in (ready.out / "index.html").read_text()


def test_a_work_file_damaged_during_the_run_is_not_published(ready):
    (ready.out / "build/tables/retention.csv").write_text("variable\n")
    with pytest.raises(Failure, match=r"retention\.csv changed"):
        publish.publish(Plan.read(ready.out / "build"))
    assert len(ready.run_ids) == 1


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("tables/retention.csv", "tables/retention.csv"),
        ("work/query.parquet", None),
        ("segments/index.html", "segments/index.html"),
        ("segments/a-1/tables/retention.csv", "segments/a-1/tables/retention.csv"),
        ("segments/a-1/customers/at_risk.csv", "customers/segments/a-1/at_risk.csv"),
        ("segments/a-1/work/model.npz", None),
        ("segments/a-1/receipts/cox.json", None),
    ],
)
def test_published_names(name, published):
    assert publish.published_name(name) == published

"""The gate, the choice of a run to compare with, and pruning."""

import json
import shutil
from datetime import UTC, date, datetime, timedelta

import pytest

from survpipe.archive.manifest import checksum_of
from tests.workflow.support import Project, export


def reseal(run, **changes):
    manifest = run.manifest | changes
    (run.folder / "manifest.json").write_text(json.dumps(manifest | {"checksum": checksum_of(manifest)}))


def test_the_gate_refuses_from_half_and_can_be_set(project, command):
    project.write(export()[:200])
    command(*project.arguments())
    project.write(export()[:100])
    message = command(*project.arguments(), status=2).err
    assert all(words in message for words in ("export.csv", "100 customers", "had 200", "gates.max_customer_loss"))
    project.write(export()[:101])
    project.configure(gates={"max_customer_loss": 0.1})
    command(*project.arguments(), status=2)
    project.configure()
    command(*project.arguments())
    project.write(export()[:20])
    project.configure(gates={"max_customer_loss": 1})
    command(*project.arguments())
    assert len(project.run_ids) == 3


def test_another_config_file_is_neither_gated_nor_compared(project, command):
    command(*project.arguments())
    project.write(export()[:40])
    project.config = project.config.rename(project.folder / "other.yaml")
    command(*project.arguments())
    assert project.latest.manifest["previous_run_id"] is None


def test_the_gate_holds_after_the_whole_project_has_moved(project, command):
    command(*project.arguments())
    moved = Project(project.folder.rename(project.folder.with_name("moved")))
    assert "Nothing has changed" in command(*moved.arguments()).out
    moved.write(export()[:40])
    command(*moved.arguments(), status=2)


def test_backdated_runs_pass_the_gate_and_set_no_baseline(project, command):
    def run_as_of(day):
        project.configure(data={"as_of": day, "backdated": True})
        command(*project.arguments())
        return project.latest

    command(*project.arguments())
    regular = project.latest
    early, earlier = run_as_of(date(2021, 12, 31)), run_as_of(date(2021, 9, 30))
    assert early.manifest["headline"]["customers"] < regular.manifest["headline"]["customers"] / 2
    assert early.manifest["previous_run_id"] is earlier.manifest["previous_run_id"] is None
    assert run_as_of(date(2022, 1, 31)).manifest["previous_run_id"] == early.id

    project.configure()
    project.write(export()[:120])
    assert regular.id in command(*project.arguments(), status=2).err
    project.write(export()[:250])
    command(*project.arguments())
    assert project.latest.manifest["previous_run_id"] == regular.id


@pytest.fixture
def four_runs(project, command):
    """Made 100, 70, 40 and 10 days ago."""
    runs = []
    for age in (100, 70, 40, 10):
        project.configure(title=f"{age} days old")
        command(*project.arguments())
        reseal(project.latest, created=f"{datetime.now(UTC) - timedelta(days=age):%Y-%m-%dT%H:%M:%SZ}")
        runs.append(project.latest.id)
    return runs


def test_prune_deletes_only_what_it_is_told_to(project, command, four_runs):
    def kept_after(*options):
        command("prune", "--out", project.out, *options)
        listed = json.loads(command("history", "--out", project.out, "--json").out)
        return [entry["run_id"] for entry in listed]

    (project.out / "runs/notes").mkdir()
    assert "--keep" in command("prune", "--out", project.out, status=1).err
    assert kept_after("--keep", 1, "--dry-run") == four_runs
    assert kept_after("--keep", 1, "--older-than", 80) == four_runs[1:]
    assert kept_after("--keep", 2) == four_runs[2:]
    assert kept_after("--older-than", 1) == four_runs[3:]
    assert project.run_ids == [four_runs[3], "notes"]
    assert four_runs[0] not in (project.out / "index.html").read_text()


def test_prune_keeps_the_newest_run_of_each_config(project, command):
    command(*project.arguments())
    project.config = shutil.copy(project.config, project.folder / "other.yaml")
    command(*project.arguments())
    command("prune", "--out", project.out, "--keep", 1)
    assert len(project.run_ids) == 2


def test_a_run_of_a_newer_format_stops_every_command_with_advice(project, command):
    command(*project.arguments())
    folder = project.latest.folder
    reseal(project.latest, format_version=99)
    out = ("--out", project.out)
    for arguments in (project.arguments(), ("history", *out), ("prune", *out, "--keep", 1), ("verify", folder)):
        assert "Upgrade survpipe" in command(*arguments, status=1).err

"""Nothing is removed or replaced that survpipe did not write."""

import json
import stat

import pytest

from tests.workflow.support import contents_of


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"my {name}")
    return {f"my {name}".encode() for name in names}


@pytest.mark.parametrize("name", ["report.html", "index.html", "summary.json", "build/mine.csv", "runs/monday.txt"])
def test_an_output_folder_with_someone_elses_files_is_left_alone(project, command, name):
    plant(project.out, name)
    before = contents_of(project.out)
    assert "--out" in command(*project.arguments(), status=1).err
    assert contents_of(project.out) == before


def test_a_refused_run_does_not_make_the_folder_ours(project, command):
    project.out = project.folder
    project.configure(seed=-1)
    command(*project.arguments(), status=2)
    plant(project.out, "build/tables/budget.csv", "report.html")
    project.configure()
    before = contents_of(project.out)
    assert "report.html" in command(*project.arguments(), status=1).err
    assert contents_of(project.out) == before


def test_files_that_take_our_names_later_are_kept(done, command):
    moved = ["report.html", "index.html", "summary.json", "build/figures/mine.svg", "build/tables/concordance.csv"]
    theirs = plant(done.out, *moved, "build/tables/budget.csv")
    done.configure(model={"covariates": ["plan"]})
    assert len(command(*done.arguments()).err.splitlines()) == len(moved)
    assert theirs <= set(contents_of(done.out).values())
    assert not theirs & set(contents_of(done.out / "runs").values())
    assert (done.out / "build/tables/budget.csv").exists()
    done.assert_current()


def test_the_work_files_of_format_1_are_cleared_and_others_are_not(project, command):
    plant(project.out, "build/stamps/code", "build/tables/retention.csv", "build/tables/budget.csv")
    (project.out / "build/receipts").mkdir()
    (project.out / "build/receipts/curves.json").write_text(json.dumps({"tables/retention.csv": "0"}))
    assert command(*project.arguments()).err == ""
    assert (project.out / "build/tables/budget.csv").exists()


def test_prune_keeps_and_names_a_run_with_a_file_of_notes(done, command):
    first = done.latest
    done.configure(title="Second")
    command(*done.arguments())
    plant(first.folder, "notes.txt")
    assert "notes.txt" in command("prune", "--out", done.out, "--keep", 1).out
    assert first.id in done.run_ids


def test_customers_data_is_closed_to_other_users(first_run):
    for folder in (first_run.out / "build", first_run.latest.folder / "customers"):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700

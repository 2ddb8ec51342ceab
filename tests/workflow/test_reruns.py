"""What is made again, and what is not."""

import os
import shutil

import pytest

from survpipe.workflow import launch
from tests.workflow.support import export, replace_keeping_date, results_of


@pytest.fixture
def done(project, command):
    command(*project.arguments())
    return project


def test_no_change_makes_no_run_whatever_the_dates_and_comments(done, command):
    os.utime(done.data)
    done.config.write_text(f"# a comment\n{done.config.read_text()}")
    shutil.rmtree(done.out / "build")
    assert "Nothing has changed" in command(*done.arguments()).out
    assert len(done.run_ids) == 1
    assert not done.jobs


def test_a_new_title_makes_only_a_new_page(done, command):
    before = done.latest
    done.configure(title="Another title")
    command(*done.arguments())
    assert done.jobs == {"gate", "compare", "report", "publish"}
    assert results_of(done.latest) == results_of(before)
    assert "Another title" in (done.out / "report.html").read_text()


def test_going_back_gives_the_earlier_results_and_nothing_of_the_later(done, command):
    first = done.latest
    done.configure(model={"covariates": ["plan"]}, segments="region")
    command(*done.arguments())
    assert "tables/cox_coefficients.csv" in results_of(done.latest)
    done.configure()
    command(*done.arguments())
    assert done.latest.id != first.id
    assert results_of(done.latest) == results_of(first)
    assert not (done.out / "segments").is_symlink()
    done.assert_current()


@pytest.mark.parametrize("name", ["report.html", "summary.json", "index.html", "latest"])
def test_a_missing_file_at_the_top_is_put_back_without_a_new_run(done, command, name):
    (done.out / name).unlink()
    command(*done.arguments())
    assert len(done.run_ids) == 1
    assert (done.out / name).exists()
    done.assert_current()


def test_an_edited_report_is_put_back(done, command):
    (done.out / "report.html").write_text("edited")
    command(*done.arguments())
    assert len(done.run_ids) == 1
    done.assert_current()


@pytest.mark.parametrize("name", ["report.html", "tables/retention.csv", "manifest.json"])
def test_a_damaged_run_is_left_alone_and_made_again(done, command, name):
    damaged = done.latest
    (damaged.folder / name).write_text("damaged")
    command(*done.arguments())
    assert (damaged.folder / name).read_text() == "damaged"
    assert done.latest.faults() == {}
    assert results_of(done.latest) == results_of(damaged)
    assert done.latest.manifest["previous_run_id"] is None


@pytest.mark.parametrize("name", ["tables/retention.csv", "receipts/curves.json"])
def test_a_damaged_work_file_is_made_again_and_reaches_no_run(done, command, name):
    first = done.latest
    replace_keeping_date(done.out / "build" / name, b"variable\n")
    done.configure(title="Again")
    command(*done.arguments())
    assert {"curves", "forecast", "figures"} <= done.jobs
    assert not {"read_data", "timing"} & done.jobs
    assert results_of(done.latest) == results_of(first)
    done.assert_current()


def test_an_export_rewritten_after_it_was_hashed_is_refused(done, command, monkeypatch):
    prepare = launch.prepare

    def prepare_then_rewrite(plan):
        prepare(plan)
        replace_keeping_date(done.data, export()[5:].to_csv(index=False).encode())

    done.write(export()[1:])
    with monkeypatch.context() as patch:
        patch.setattr(launch, "prepare", prepare_then_rewrite)
        assert "changed while it was being read" in command(*done.arguments(), status=2).err
    done.write(export()[1:])
    command(*done.arguments())
    assert done.summary["headline"]["customers"] == len(export()) - 1


def test_a_refusal_shows_in_the_summary_until_a_run_succeeds(done, command):
    report = (done.out / "report.html").read_bytes()
    done.configure(data={"id": "nobody"})
    command(*done.arguments(), status=2)
    assert (done.summary["status"], done.summary["latest_run_id"]) == ("refused", done.latest.id)
    assert (done.out / "report.html").read_bytes() == report
    done.configure()
    command(*done.arguments())
    assert len(done.run_ids) == 1
    done.assert_current()


def test_a_copy_of_the_output_without_links_or_hidden_files_carries_on(done, command):
    copy = shutil.copytree(done.out, done.folder / "copy", ignore=shutil.ignore_patterns(".*"))
    done.out = copy
    command(*done.arguments())
    assert len(done.run_ids) == 1
    done.assert_current()

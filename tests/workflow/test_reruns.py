"""What is made again, and what is not."""

import os
import shutil

import pytest

from survpipe.workflow import supervisor
from tests.workflow.support import MODEL, PAGE_JOBS, export, replace_keeping_date, results_of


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
    assert done.jobs == PAGE_JOBS
    assert results_of(done.latest) == results_of(before)
    assert "Another title" in (done.out / "report.html").read_text()


def test_a_renamed_export_makes_only_a_new_page(done, command):
    done.data = done.data.rename(done.folder / "export.2024-02.csv")
    done.configure()
    command(*done.arguments())
    assert done.jobs == PAGE_JOBS


def test_a_new_discount_rate_and_currency_refit_nothing(project, command):
    project.configure(data={"revenue": "price"}, model=MODEL)
    command(*project.arguments())
    before = results_of(project.latest)
    project.configure(data={"revenue": "price", "currency": "€"}, model=MODEL, forecast={"discount_rate": 0.3})
    command(*project.arguments())
    assert project.jobs == PAGE_JOBS | {"value_customers", "write_action_list", "draw_figures"}
    assert results_of(project.latest)["customers/at_risk.csv"] != before["customers/at_risk.csv"]


def test_a_new_side_table_refits_only_the_forecast_and_its_run_reproduces_without_it(project, command):
    def write_tickets(every):
        export()[::every][["id", "joined"]].to_csv(project.folder / "tickets.csv", index=False)

    write_tickets(2)
    project.configure(events=[{"path": "tickets.csv", "id": "id", "date": "joined"}])
    command(*project.arguments())
    first = project.latest
    write_tickets(3)
    command(*project.arguments())
    assert {"read_events", "fit_forecaster"} <= project.jobs
    assert not {"read_data", "estimate_curves"} & project.jobs
    assert "Not recomputed, since the source is not at hand" in command("reproduce", first.folder).out


def test_new_content_is_noticed_though_it_is_older_and_snakemakes_notes_are_gone(done, command):
    shutil.rmtree(done.out / "build/.snakemake")
    replace_keeping_date(done.data, export()[1:].to_csv(index=False).encode())
    command(*done.arguments())
    assert done.summary["headline"]["customers"] == len(export()) - 1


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


@pytest.mark.parametrize("name", ["tables/retention.csv", "records/estimate_curves.json"])
def test_a_damaged_work_file_is_made_again_and_reaches_no_run(done, command, name):
    first = done.latest
    replace_keeping_date(done.out / "build" / name, b"variable\n")
    done.configure(title="Again")
    command(*done.arguments())
    assert {"estimate_curves", "draw_figures"} <= done.jobs
    assert not {"read_data", "time_churn"} & done.jobs
    assert results_of(done.latest) == results_of(first)
    done.assert_current()


def test_an_export_rewritten_after_it_was_hashed_is_refused(done, command, monkeypatch):
    run_snakemake = supervisor.run_snakemake

    def rewrite_then_run(*arguments):
        replace_keeping_date(done.data, export()[5:].to_csv(index=False).encode())
        run_snakemake(*arguments)

    done.write(export()[1:])
    with monkeypatch.context() as patch:
        patch.setattr(supervisor, "run_snakemake", rewrite_then_run)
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

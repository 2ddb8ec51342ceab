"""Which runs a new one is measured against, and pruning. The runs here are manifests alone, which are quick to make."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from survpipe.archive import history
from survpipe.archive.manifest import Run, checksum_of
from survpipe.archive.output import Output
from survpipe.base.files import sha256_of
from survpipe.config.schema import Config
from tests.changes.exports import business
from tests.changes.exports import export as undated_export
from tests.workflow.support import Project, export


def reseal(run, **changes):
    manifest = run.manifest | changes
    (run.folder / "manifest.json").write_text(json.dumps(manifest | {"checksum": checksum_of(manifest)}))


def forge(run, name):
    """Changes a number in a table, and covers the tracks in the manifest."""
    (run.folder / name).write_text((run.folder / name).read_text().replace(",0.", ",0.9", 1))
    reseal(run, files=run.manifest["files"] | {name: sha256_of(run.folder / name)})


def config_of(as_of, backdated=False, **keys):
    return Config.model_validate({"data": {"as_of": as_of, "backdated": backdated}, **keys})


class Folder:
    def __init__(self, root, like):
        self.out, self.like = Output(root), like

    @property
    def runs(self):
        return history.finished_runs(self.out)

    def add(self, as_of, export=None, config="a.yaml", backdated=False, age=0, events=None, accepted=()):
        number = len(self.runs) + 1
        run = Run(self.out.runs / f"2026010{number}T000000Z-0", self.like.manifest)
        run.folder.mkdir(parents=True)
        (self.out.root / config).touch()
        reseal(
            run,
            run_id=run.folder.name,
            sequence=number,
            history=None,
            files={},
            accepted=list(accepted),
            headline=self.like.manifest["headline"] | {"events": events or number},
            created=f"{datetime.now(UTC) - timedelta(days=age):%Y-%m-%dT%H:%M:%SZ}",
            config=config_of(as_of, backdated).model_dump(mode="json"),
            config_file=history.config_identity(self.out.root / config, self.out),
            input={"kind": "file", "name": "export.csv", "sha256": export or as_of},
        )
        return run.folder.name

    def measured_against(self, as_of, export="new", **keys):
        config = config_of(as_of, **keys)
        found = (
            history.gate_baseline(config, export, self.runs, self.runs),
            history.run_to_compare(config, export, self.runs),
        )
        return tuple(run and run.id for run in found)


@pytest.fixture
def folder(tmp_path, first_run):
    return Folder(tmp_path, first_run.latest)


def test_a_second_run_in_a_month_is_measured_against_the_month_before(folder):
    folder.add("2024-01-31", "bad")
    january = folder.add("2024-01-31")
    february = folder.add("2024-02-29")
    assert folder.measured_against("2024-02-29") == (january, january)
    assert folder.measured_against("2024-03-31") == (february, february)
    assert folder.measured_against("2024-03-31", gates={"max_customer_loss": 1}) == (None, february)
    assert folder.measured_against("2024-02-15") == (february, january)


def test_a_first_export_is_compared_with_itself_but_not_with_the_one_that_it_corrects(folder):
    first = folder.add("2024-01-31", "first")
    assert folder.measured_against("2024-01-31", "first") == (first, first)
    assert folder.measured_against("2024-01-31", "corrected") == (first, None)


def test_without_a_day_the_export_before_is_the_last_with_other_content(folder):
    first, second = folder.add(None, "first"), folder.add(None, "second")
    assert folder.measured_against(None, "second") == (first, first)
    assert folder.measured_against(None, "third") == (second, second)


def test_a_file_delivered_daily_is_as_old_as_its_first_run(folder):
    first = folder.add("2024-01-01", "same")
    last = folder.add("2024-01-05", "same")
    assert folder.measured_against("2024-01-06", "same")[0] == first
    assert folder.measured_against("2024-01-03", "older")[0] == last


def test_daily_exports_whose_cancellations_have_stopped_are_judged_from_the_day_that_they_did(folder):
    folder.add("2024-01-01", events=90)
    first, last = folder.add("2024-01-02", events=100), folder.add("2024-02-01", events=100)
    assert folder.measured_against("2024-02-02")[0] == last
    assert folder.measured_against("2024-02-07")[0] == first
    accepted = folder.add("2024-02-07", events=100, accepted=["stale"])
    assert folder.measured_against("2024-02-08")[0] == accepted


def test_backdated_runs_pass_the_gate_and_set_no_baseline(folder):
    regular = folder.add("2024-01-31")
    early = folder.add("2021-12-31", backdated=True)
    assert folder.measured_against("2021-09-30", backdated=True) == (None, None)
    assert folder.measured_against("2022-01-31", backdated=True) == (None, early)
    assert folder.measured_against("2024-02-29") == (regular, regular)


def test_a_new_config_file_takes_over_only_from_one_that_is_gone(folder):
    def continued():
        identity = history.config_identity(folder.out.root / "b.yaml", folder.out)
        return history.history_to_continue(history.histories(folder.runs), identity, config_of(None), folder.out)

    first = folder.add("2024-01-31")
    assert continued() is None
    assert history.gate_baseline(config_of("2024-02-29"), "new", [], folder.runs).id == first
    assert history.gate_baseline(config_of("2024-02-29").with_data(id="other"), "new", [], folder.runs) is None
    (folder.out.root / "a.yaml").unlink()
    assert continued() == first


def test_the_gate_holds_after_the_whole_project_has_moved_and_can_be_set(done, command):
    moved = Project(done.folder.rename(done.folder.with_name("moved")))
    assert "Nothing has changed" in command(*moved.arguments()).out
    moved.write(export()[20:])
    assert "20 have vanished" in command(*moved.arguments(), status=2).err
    moved.configure(gates={"max_customer_loss": 0.1})
    command(*moved.arguments())


def test_an_accepted_export_stays_accepted_and_the_next_is_checked_again(done, command):
    done.write(export("2024-02-29")[40:])
    command(*done.arguments("--as-of", "2024-02-29", "--accept-export"))
    done.configure(title="Again")
    command(*done.arguments("--as-of", "2024-02-29"))
    assert done.latest.manifest["accepted"] == ["rewritten"]
    done.write(export("2024-03-31")[80:])
    command(*done.arguments("--as-of", "2024-03-31"), status=2)


def test_without_a_day_a_corrected_export_is_known_by_its_tenures(project, command):
    def run(table):
        project.write(table)
        command(*project.arguments())
        return project.latest

    project.config.write_text("data: {path: export.csv, id: id, duration: tenure, event: churn}")
    april, may = (run(undated_export(business(), day)) for day in (730, 760))
    reordered = run(undated_export(business(), 760)[::-1])
    assert (reordered.manifest["previous_run_id"], reordered.manifest["supersedes"]) == (april.id, may.id)
    checks = [run.manifest["headline"]["forecast_check"]["actual_churners"] for run in (may, reordered)]
    assert checks[0] == pytest.approx(checks[1])
    assert history.superseded([april, may, reordered]) == {may.id: reordered.id}


def test_prune_deletes_only_what_it_is_told_to(folder, command):
    def kept_after(*options):
        command("prune", "--out", folder.out.root, *options)
        listed = json.loads(command("history", "--out", folder.out.root, "--json").out)
        return [entry["run_id"] for entry in listed]

    other = folder.add("2023-12-31", config="other.yaml", age=200)
    runs = [folder.add(f"2024-0{month}-01", age=age) for month, age in enumerate((100, 70, 40, 10), 1)]
    (folder.out.runs / "notes").mkdir()
    assert "--keep" in command("prune", "--out", folder.out.root, status=1).err
    assert kept_after("--keep", 1, "--dry-run") == [other, *runs]
    assert kept_after("--keep", 1, "--older-than", 80) == [other, *runs[1:]]
    assert kept_after("--keep", 2) == [other, *runs[2:]]
    assert kept_after("--older-than", 1) == [other, runs[3]]
    assert (folder.out.runs / "notes").is_dir()
    assert runs[0] not in (folder.out.root / "index.html").read_text()


def test_a_run_of_a_newer_format_stops_every_command_with_advice(done, command):
    folder = done.latest.folder
    reseal(done.latest, format_version=99)
    out = ("--out", done.out)
    for arguments in (done.arguments(), ("history", *out), ("prune", *out, "--keep", 1), ("verify", folder)):
        assert "Upgrade survpipe" in command(*arguments, status=1).err

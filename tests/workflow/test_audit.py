"""`verify` and `reproduce`."""

import json
import re
import shutil
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from survpipe.archive.differences import compare_file
from survpipe.archive.manifest import Run
from survpipe.base.bundled import bundled
from survpipe.base.files import sha256_of
from tests.workflow.support import Project, export
from tests.workflow.test_history import forge, reseal


@pytest.fixture
def project(done):
    return done


@pytest.fixture
def run(done):
    return done.latest


def test_verify_names_each_changed_missing_and_added_file(run, command):
    assert run.manifest["checksum"] in command("verify", run.folder).out
    (run.folder / "tables/retention.csv").write_text("variable\n")
    (run.folder / "report.html").unlink()
    (run.folder / "tables/.extra").touch()
    (run.folder / "link").symlink_to("tables")
    assert sorted(command("verify", run.folder, status=1).err.splitlines()[1:]) == [
        "added: link",
        "added: tables/.extra",
        "changed: tables/retention.csv",
        "missing: report.html",
    ]
    assert "cannot be reproduced" in command("reproduce", run.folder, status=1).err


def test_verify_notices_an_edited_manifest_even_with_a_new_checksum(project, run, command):
    project.configure(title="Later")
    command(*project.arguments())
    (run.folder / "manifest.json").write_text(json.dumps(run.manifest | {"created": "2001-01-01T00:00:00Z"}))
    assert "changed: manifest.json" in command("verify", run.folder, status=1).err
    reseal(run, created="2001-01-01T00:00:00Z")
    assert project.latest.id in command("verify", run.folder, status=1).err


@pytest.mark.parametrize("text", ["", "[]", '{"format_version": 1}', '{"format_version": "x"}'])
def test_a_broken_manifest_gets_a_message(tmp_path, command, text):
    (tmp_path / "manifest.json").write_text(text)
    assert "damaged" in command("verify", tmp_path, status=1).err


def test_a_manifest_may_not_name_files_outside_its_run(run, command):
    reseal(run, files={"../../summary.json": sha256_of(run.folder / "summary.json")})
    assert "inside the run" in command("reproduce", run.folder, status=1).err


def test_the_manifest_records_the_version_of_every_dependency(run):
    required = tomllib.loads(bundled("pyproject.toml").read_text())["project"]["dependencies"]
    names = {re.split("[<>=]", requirement)[0] for requirement in required}
    assert run.manifest["versions"].keys() == names | {"python", "survpipe"}


def test_reproduce_uses_the_export_while_it_lasts_and_then_the_kept_table(project, run, command):
    assert "with the recorded hash" in command("reproduce", run.folder, "--data", project.data).out
    reseal(run, config=run.manifest["config"] | {"data": run.manifest["config"]["data"] | {"path": str(project.data)}})
    project.write(export()[:200])
    assert "has another hash now" in command("reproduce", run.folder).out
    assert run.manifest["input"]["sha256"] in command("reproduce", run.folder, "--data", project.data, status=2).err
    project.data.unlink()
    assert "cannot be read now" in command("reproduce", run.folder).out
    assert run.faults() == {}


def test_reproduce_exposes_a_forged_table_and_reports_versions(run, command):
    name = "tables/retention.csv"
    forge(run, name)
    (run.folder / "tables/risk_table.csv").unlink()
    files = {
        name: sha256 for name, sha256 in Run.open(run.folder).manifest["files"].items() if "risk_table" not in name
    }
    reseal(run, files=files, versions=run.manifest["versions"] | {"numpy": "1.0"})
    command("verify", run.folder)
    printed = command("reproduce", run.folder, status=1)
    assert f"{name}: differs in survival" in printed.err
    assert "risk_table.csv: written now, and absent" in printed.err
    assert "numpy was 1.0" in printed.out


def test_a_query_is_rerun_and_its_url_is_kept_nowhere(project, command, monkeypatch):
    def store(table):
        with closing(sqlite3.connect(project.folder / "s3cret.db")) as connection:
            table.to_sql("customers", connection, index=False, if_exists="replace")

    store(export())
    monkeypatch.setenv("BILLING", f"sqlite:///{project.folder}/s3cret.db")
    project.configure(data={"path": "", "sql": {"url_env": "BILLING", "query": "SELECT * FROM customers"}})
    command(*project.arguments())
    first = project.latest
    assert "Nothing has changed" in command(*project.arguments()).out
    assert "with the recorded hash" in command("reproduce", first.folder).out
    store(export()[:-2])
    command(*project.arguments())
    assert project.summary["headline"]["customers"] == len(export()) - 2
    monkeypatch.delenv("BILLING")
    assert "table that the run kept" in command("reproduce", first.folder).out
    assert not [path for path in project.out.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]


@pytest.mark.parametrize(
    ("recomputed", "is_material"),
    [
        ("level,x\na,0.5000000000001\nb,\n", False),
        ("level,x,new\na,0.5,1\nb,,2\n", False),
        ("level,x\na,0.5001\nb,\n", True),
        ("level,x\na,0.5\nb,0\n", True),
        ("level,x\na,0.5\nc,\n", True),
        ("level,x\na,0.5\n", True),
        ("level\na\nb\n", True),
    ],
)
def test_only_rounding_and_new_columns_are_immaterial(tmp_path, recomputed, is_material):
    (tmp_path / "then.csv").write_text("level,x\na,0.5\nb,\n")
    (tmp_path / "now.csv").write_text(recomputed)
    assert compare_file(tmp_path / "then.csv", tmp_path / "now.csv").is_material == is_material


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_run_of_each_format_still_opens(tmp_path, command, version):
    """These must never be remade: they stand for the runs that users keep."""
    project = Project(tmp_path)
    [stored] = (Path(__file__).parent / f"format_{version}").iterdir()
    folder = shutil.copytree(stored, project.out / "runs" / stored.name)
    command("verify", folder)
    if version == 1:  # the other was stored without its report's tables
        assert "was reproduced" in command("reproduce", folder).out
    assert stored.name in command("history", "--out", project.out).out
    project.write(export("2024-02-29"))
    command(*project.arguments("--as-of", "2024-02-29"))
    assert project.latest.manifest["previous_run_id"] == stored.name
    assert ("changes/method.csv" if version == 1 else "changes/forecast_check.csv") in project.latest.manifest["files"]

import subprocess
import sys

import pytest

from survpipe.cli import main
from tests.pipeline import TUTORIAL
from tests.workflow.support import Project, survpipe


@pytest.mark.parametrize("arguments", [[], ["fly"], ["run", "--cores", "0"], ["prune", "--keep", "0"], ["verify"]])
def test_a_mistyped_command_is_not_taken_for_a_refusal(arguments, capsys):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    assert stop.value.code == 1
    assert "usage:" in capsys.readouterr().err


def test_init_prints_a_config_that_check_accepts(tmp_path, capsys):
    assert main(["init", str(TUTORIAL)]) == 0
    (tmp_path / "config.yaml").write_text(capsys.readouterr().out)
    assert main(["check", str(tmp_path / "config.yaml"), "--data", str(TUTORIAL)]) == 0
    assert "tenure" in capsys.readouterr().out


def test_init_prints_utf_8_whatever_the_locale(tmp_path):
    (tmp_path / "export.csv").write_bytes(TUTORIAL.read_bytes().replace(b"service_plan", "Größe".encode()))
    command = [sys.executable, "-m", "survpipe", "init", tmp_path / "export.csv"]
    printed = subprocess.run(command, capture_output=True, check=True, env={"PYTHONIOENCODING": "ascii"})
    assert "Größe" in printed.stdout.decode()


@pytest.mark.parametrize("name", ["churn.yaml", "export.csv"])
def test_a_missing_file_is_refused_by_name(tmp_path, name):
    project = Project(tmp_path)
    (tmp_path / name).unlink()
    assert name in project.run(status=2).stderr
    assert project.summary["status"] == "refused"


def test_commands_that_only_read_create_nothing(tmp_path):
    assert "No finished runs" in survpipe("history", cwd=tmp_path).stdout
    assert "No finished runs" in survpipe("prune", "--keep", 1, cwd=tmp_path, status=1).stderr
    assert "manifest.json" in survpipe("verify", tmp_path, status=1).stderr
    assert not list(tmp_path.iterdir())


def test_deciding_whether_to_run_imports_no_heavy_library():
    code = "import sys, survpipe.cli, survpipe.workflow.launch; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pandas", "snakemake", "jinja2"} & set(modules)

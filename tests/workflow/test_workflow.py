"""Whole runs through Snakemake, as users and schedulers start them."""

import os
import re
import subprocess
import sys
import zipfile

import pytest

from survpipe.base.bundled import bundled
from survpipe.data.tables import read_csv
from tests.workflow.support import (
    MODEL,
    PAGE_JOBS,
    Project,
    export,
    replace_keeping_date,
    results_of,
    snakemake,
    survpipe,
)


def test_a_schedulers_bare_environment_and_an_odd_folder_name(tmp_path):
    project = Project(tmp_path / 'it\'s a "{project}" $HOME é', model=MODEL)
    # As under cron: no path, no terminal, no home that can be written, and some other working directory.
    scheduler = {"env": {"PATH": "", "HOME": os.devnull, "PYTHONPATH": os.environ.get("PYTHONPATH", "")}, "cwd": "/"}
    assert project.run(**scheduler).stderr == ""
    assert "Nothing has changed" in project.run(**scheduler).stdout
    project.assert_current()
    assert re.search(r"reproduced: (\d+) of \1 ", survpipe("reproduce", project.latest.folder, **scheduler).stdout)


def test_bare_snakemake_on_one_core_and_a_cluster_give_the_same_bytes(tmp_path):
    local, cluster = (
        Project(tmp_path / "local", segments="region"),
        Project(tmp_path / "on a cluster", segments="region"),
    )
    for project in (local, cluster):
        project.write(export().assign(region="north"))
    snakemake(local, "--cores", "1")
    assert "Nothing to be done" in snakemake(local, "--cores", "1").stderr
    assert "Nothing has changed" in local.run().stdout

    submit = tmp_path / "submit"
    submit.write_text(f'#!/bin/sh\necho "$1 $2" >> {tmp_path}/submitted\nsh "$3" > /dev/null 2>&1 &\necho $!\n')
    submit.chmod(0o755)
    template = f"{submit} {{resources.mem_mb}} {{resources.runtime}}"
    executor = ["--executor", "cluster-generic", "--cluster-generic-submit-cmd", template]
    cluster.run("--cores", 2, "--", *executor, "--jobs", 3, "--seconds-between-status-checks", 1)
    remote = [job for job in cluster.jobs if not job.endswith(("publish", "describe_run"))]
    assert (tmp_path / "submitted").read_text().splitlines() == ["1000 15"] * len(remote)
    assert len(read_csv(cluster.latest.folder / "tables/segments.csv")) == 1
    assert results_of(cluster.latest) == results_of(local.latest)


def test_a_refusal_inside_a_job_is_all_that_is_printed(project):
    project.configure(groups=["plam"])
    message = project.run(status=2).stderr
    assert "plam" in message
    assert len(message.splitlines()) == 1
    assert snakemake(project, "--cores", "1", status=2).stderr.endswith(message)


def test_the_slurm_profile_is_accepted(project):
    pytest.importorskip("snakemake_executor_plugin_slurm")
    assert "read_data" in project.run("--slurm", "--", "--dry-run").stdout


def test_a_wheel_runs_elsewhere_and_notices_edits_to_its_code_and_templates(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=bundled(""), check=True, capture_output=True)
    site = tmp_path / "site {packages}"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    project = Project(tmp_path / "project")
    installed = {"env": os.environ | {"PYTHONPATH": str(site)}, "cwd": project.folder}

    survpipe("run", **installed)
    assert (project.folder / "results/report.html").is_file()
    assert str(site) in (project.folder / "results/build/logs/snakemake.log").read_text()

    project.run(**installed)
    template = min((site / "survpipe/_bundled/templates").rglob("*.html*"))
    replace_keeping_date(template, template.read_bytes() + b"\n")
    project.run(**installed)
    assert project.jobs == PAGE_JOBS

    step = site / "survpipe/workflow/steps/estimate_curves.py"
    replace_keeping_date(step, step.read_bytes() + b"\ndef run(job):\n    raise KeyError('edited')\n")
    assert "The step estimate_curves failed: KeyError: 'edited'" in project.run(status=1, **installed).stderr
    assert len(project.run_ids) == 2

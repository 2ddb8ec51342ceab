"""A small company's exports, and ways to run them."""

import json
import os
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from survpipe.archive.manifest import Run
from survpipe.base.bundled import bundled
from survpipe.workflow.events import read_events

SURVPIPE = [sys.executable, "-P", "-m", "survpipe"]
MODEL = {"covariates": ["plan", "price"]}
TIMEOUT = 600
PAGE_JOBS = {"check_export", "compare", "describe_run", "write_report", "publish"}


def export(as_of="2024-01-31", customers=300):
    """What the billing system would hold on that day. Later exports continue the same customers."""
    rng = np.random.default_rng(7)
    start = np.datetime64("2021-01-01") + rng.integers(0, 1200, customers)
    plan = rng.choice(["basic", "plus"], customers)
    end = start + np.ceil(rng.exponential(np.where(plan == "basic", 450, 900))).astype(int)
    today = np.datetime64(as_of)
    table = pd.DataFrame(
        {
            "id": [f"CUST{number:05}" for number in range(customers)],
            "joined": start.astype(str),
            "left": np.where(end <= today, end.astype(str), ""),
            "plan": plan,
            "price": rng.uniform(10, 90, customers).round(2),
            "region": rng.choice(["north", "south"], customers),
        }
    )
    return table[start < today]


class Project:
    """A config, its export and its output folder."""

    def __init__(self, folder, **keys):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.out = folder, folder / "out"
        self.config, self.data = folder / "churn.yaml", folder / "export.csv"
        self.write(export())
        self.configure(**keys)

    def write(self, table):
        table.to_csv(self.data, index=False)

    def configure(self, data=None, **keys):
        source = {"path": self.data.name, "id": "id", "start_date": "joined", "end_date": "left"}
        source |= {"as_of": date(2024, 1, 31), **(data or {})}
        self.config.write_text(yaml.safe_dump({"data": source, "horizons": [3, 12], **keys}), encoding="utf-8")

    def arguments(self, *more):
        return ["run", str(self.config), "--out", str(self.out), *map(str, more)]

    def run(self, *more, **options):
        return survpipe(*self.arguments(*more), **options)

    @property
    def latest(self):
        return Run.open((self.out / "latest").resolve())

    @property
    def run_ids(self):
        return sorted(path.name for path in self.out.glob("runs/[!.]*"))

    @property
    def summary(self):
        return json.loads((self.out / "summary.json").read_bytes())

    @property
    def jobs(self):
        """The jobs that the last command with work to do started."""
        return {event.job for event in read_events(self.out / "build")}

    def assert_whole(self):
        """Every run matches its manifest, and the report at the top is one of theirs."""
        runs = [Run.open(self.out / "runs" / name) for name in self.run_ids]
        assert [run.faults() for run in runs] == [{}] * len(runs)
        assert self.latest.id in self.run_ids
        assert (self.out / "report.html").read_bytes() in [(run.folder / "report.html").read_bytes() for run in runs]

    def assert_current(self):
        self.assert_whole()
        assert (self.out / "report.html").read_bytes() == (self.latest.folder / "report.html").read_bytes()
        assert (self.summary["status"], self.summary["run_id"]) == ("ok", self.latest.id)
        assert not list(self.out.rglob(".survpipe-staging"))


def survpipe(*arguments, status=0, **options):
    done = subprocess.run([*SURVPIPE, *map(str, arguments)], capture_output=True, text=True, timeout=TIMEOUT, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def snakemake(project, *arguments, status=0, snakefile="Snakefile"):
    options = ["--snakefile", bundled(snakefile), "--configfile", project.config, "--config", f"out={project.out}"]
    return bare_snakemake(project.folder, *arguments, *options, status=status)


def bare_snakemake(folder, *arguments, status=0):
    command = [sys.executable, "-m", "snakemake", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == status, done.stderr
    return done


def contents_of(folder):
    """Every file's bytes, but for Snakemake's own logs."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".snakemake" not in path.parts}


def results_of(run):
    """The hashes of the files that depend only on data and config."""
    return {
        name: sha256
        for name, sha256 in run.manifest["files"].items()
        if Path(name).suffix in (".csv", ".parquet", ".svg") and not name.startswith("changes/")
    }


def replace_keeping_date(path, content):
    """Rewrites a file as `cp -p` or an unzip would: it looks older than before."""
    before = path.stat().st_mtime - 86_400
    path.write_bytes(content)
    os.utime(path, (before, before))

"""Runs steps in this process, which is far quicker than Snakemake."""

import json
from pathlib import Path

from survpipe.base.files import write_text
from survpipe.config.schema import Config
from survpipe.workflow.graph import rule_graph
from survpipe.workflow.job import Job

TUTORIAL = Path(__file__).parent / "data" / "tutorial.csv"


def config_of(frame, folder, data=None, **keys):
    """A config for a table whose columns include `tenure` and `churn`."""
    folder.mkdir(parents=True, exist_ok=True)
    frame.to_csv(folder / "export.csv", index=False)
    source = {"path": folder / "export.csv", "duration": "tenure", "event": "churn", **(data or {})}
    return Config.model_validate({"data": source, **keys})


def run_steps(config, folder, *steps):
    """Runs the steps in order, and returns a job through which to read what they wrote."""
    for step in steps:
        job = Job(step, folder, config)
        job.execute()
        job.finish()
    return Job("test", folder, config)


def run_report(config, folder):
    """Every step up to the page."""
    graph = rule_graph(config)
    job = run_steps(config, folder, *(step for step in graph if step not in ("report", "publish")))
    return add_report(job, graph)


def add_report(job, graph, previous_run_id=None):
    provenance = {
        "run_id": "20260101T000000Z-test",
        "created": "2026-01-01T00:00:00Z",
        "input_name": "export.csv",
        "input_sha256": "ab" * 32,
        "versions": {"survpipe": "0"},
        "seeds": {"seed": job.config.seed},
        "previous_run_id": previous_run_id,
        "segment": None,
        "rule_graph": graph,
    }
    write_text(job.folder / "work/provenance.json", json.dumps(provenance))
    return run_steps(job.config, job.folder, "report")

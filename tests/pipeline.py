"""Runs steps in this process, which is far quicker than Snakemake."""

import json
from pathlib import Path

from survpipe.archive.manifest import files_under
from survpipe.base.files import write_text
from survpipe.config.schema import Config
from survpipe.workflow.job import Job

TUTORIAL = Path(__file__).parent / "data" / "tutorial.csv"
MODEL_STEPS = ["fit_cox", "validate_cox", "check_form", "cross_check", "check_hazards", "predict_effects"]
MODEL_STEPS += ["measure_concordance", "measure_influence", "review_model"]
FORECAST_STEPS = ["fit_forecaster", "score_customers", "value_customers", "forecast"]


def config_of(frame, folder, data=None, **keys):
    """A config for a table whose columns include `tenure` and `churn`."""
    folder.mkdir(parents=True, exist_ok=True)
    frame.to_csv(folder / "export.csv", index=False)
    source = {"path": folder / "export.csv", "duration": "tenure", "event": "churn", **(data or {})}
    return Config.model_validate({"data": source, **keys})


def job_in(folder, config, step="test"):
    """A job that sees every file in the folder."""
    return Job(step, folder, config, {name for name in files_under(folder) if "/" in name})


def run_steps(config, folder, *steps):
    """Runs the steps in order, and returns a job through which to read what they wrote."""
    for step in steps:
        job_in(folder, config, step).execute()
    return job_in(folder, config)


def analysis_steps(config):
    steps = ["simulate"] * bool(config.data.simulate) + ["read_data", "estimate_curves", "time_churn"]
    steps += MODEL_STEPS * bool(config.model)
    steps += ["estimate_causes"] + [*["read_events"] * bool(config.events), *FORECAST_STEPS] * (not config.data.gone_by)
    return steps + ["backtest"] * bool(config.backtest)


def run_report(config, folder):
    """Every step up to the page."""
    steps = [*analysis_steps(config), "draw_figures"]
    graph = {step: steps[:place][-1:] for place, step in enumerate(steps)}
    return add_report(run_steps(config, folder, *steps), graph)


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
    return run_steps(job.config, job.folder, "write_report")

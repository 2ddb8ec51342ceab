"""Runs steps in this process, which is far quicker than Snakemake."""

from importlib import import_module
from pathlib import Path

from survpipe.config import Config
from survpipe.steps.job import Job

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
        import_module(f"survpipe.steps.{step}").run(job)
        job.finish()
    return Job("test", folder, config)

"""Simulates an export, and records the true effects for the report to set beside the estimates."""

from survpipe.data.artefacts import SIMULATED
from survpipe.ingest.simulation import simulate
from survpipe.workflow.job import Job


def run(job: Job) -> None:
    settings = job.config.data.simulate
    assert settings is not None
    simulation = simulate(settings.customers, settings.seed, settings.scenario)
    with job.output(SIMULATED) as path:
        simulation.customers.to_parquet(path, index=False)
    job.write_table("truth", simulation.truth)
    if simulation.truth_curve is not None:
        job.write_table("truth_curve", simulation.truth_curve)

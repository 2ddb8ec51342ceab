"""Draws every figure that the tables call for."""

import pyarrow.parquet as pq

from survpipe.figures import diagnostics, style, svg
from survpipe.figures.catalogue import catalogue
from survpipe.steps.job import Job
from survpipe.tables import Tables

_RESIDUALS = "customers/residuals.parquet"


def run(job: Job) -> None:
    planned = dict(catalogue(Tables(job.folder, job.artefacts()), job.config.data.time_unit))
    if job.has(_RESIDUALS):
        with pq.ParquetFile(job.folder / _RESIDUALS) as file:
            residuals = file.read(["linear_predictor", "deviance"]).to_pandas()
        planned["deviance"] = lambda: diagnostics.deviance(residuals)
    with style.styled():
        for name, draw in planned.items():
            job.write_text(f"figures/{name}.svg", svg.to_svg(draw(), name))

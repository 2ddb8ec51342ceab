"""Draws every figure that the tables call for."""

import pyarrow.parquet as pq

from survpipe.report.figures import diagnostics, style, svg
from survpipe.report.figures.catalogue import catalogue
from survpipe.report.measures import Measures
from survpipe.report.shown_tables import ShownTables
from survpipe.workflow.job import Job

_RESIDUALS = "customers/residuals.parquet"


def run(job: Job) -> None:
    planned = dict(catalogue(ShownTables(job.tables()), Measures.of(job.config)))
    if job.has(_RESIDUALS):
        with pq.ParquetFile(job.path(_RESIDUALS)) as file:
            residuals = file.read(["linear_predictor", "deviance"]).to_pandas()
        planned["deviance"] = lambda: diagnostics.deviance(residuals)
    with style.styled():
        for name, draw in planned.items():
            job.write_text(f"figures/{name}.svg", svg.to_svg(draw(), name))

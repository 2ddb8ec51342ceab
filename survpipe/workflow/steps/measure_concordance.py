"""Harrell's concordance of the fitted model on its own rows."""

from dataclasses import asdict

import pandas as pd

from survpipe.data.rewind import observed
from survpipe.model.rows import ModelRows
from survpipe.stats.metrics.concordance import concordance
from survpipe.workflow.job import Job
from survpipe.workflow.stored_model import load_model


def run(job: Job) -> None:
    if not (job.config.model and (model := load_model(job))):
        return
    rows = ModelRows.of(observed(job.customers), job.config.model, model.design)
    is_linked = rows.cluster is not None or rows.entry is not None
    score, cluster = rows.own_scores(model.score(rows.customers).linear_predictor), rows.unit if is_linked else None
    result = concordance(rows.duration, rows.event, score, entry=rows.entry, strata=rows.strata, cluster=cluster)
    job.write_table("concordance", pd.DataFrame([asdict(result)]))

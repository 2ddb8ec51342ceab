"""Harrell's concordance of the fitted model on its own rows."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from survpipe.data.rewind import observed
from survpipe.model.rows import ModelRows
from survpipe.stats.cox.covariates import linear_predictor
from survpipe.stats.metrics.concordance import concordance
from survpipe.workflow.job import Job
from survpipe.workflow.stored_model import load_model


def run(job: Job) -> None:
    if not (job.config.model and (model := load_model(job))):
        return
    rows = ModelRows.of(observed(job.customers), job.config.model, model.design)
    is_linked = rows.cluster is not None or rows.entry is not None
    score, cluster = linear_predictor(rows.X, model.coef), rows.unit if is_linked else None
    rows = replace(rows, X=np.empty((0, 0)))  # the matrix is most of the memory, and the scores are all that is needed
    result = concordance(rows.duration, rows.event, score, entry=rows.entry, strata=rows.strata, cluster=cluster)
    job.write_table("concordance", pd.DataFrame([asdict(result)]))

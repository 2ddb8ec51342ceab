"""The model that the cox step left for later steps."""

from survpipe.data.artefacts import COX_MODEL
from survpipe.data.rewind import observed
from survpipe.model.fitted import FittedModel
from survpipe.model.rows import ModelRows
from survpipe.stats.cox.fit import CoxModel, cox_at
from survpipe.workflow.job import Job


def load_model(job: Job) -> FittedModel | None:
    """None if the config has no model, or the data could not support it."""
    return FittedModel.read(job.path(COX_MODEL)) if job.has(COX_MODEL) else None


def with_its_data(job: Job, model: FittedModel) -> tuple[ModelRows, CoxModel]:
    """The stored coefficients beside the rows that they were fitted on, as residuals and errors need them."""
    assert job.config.model
    rows = ModelRows.of(observed(job.customers), job.config.model, model.design)
    return rows, cox_at(rows.duration, rows.event, rows.X, model.coef, status=model.status, **rows.risk_options)

"""Forecasts from an earlier day of this export, and compares with what followed."""

from survpipe.base.errors import NotEstimable
from survpipe.changes.backtest import backtest
from survpipe.stats.core.threads import one_blas_thread
from survpipe.workflow.job import Job
from survpipe.workflow.steps.fit_forecaster import side_tables


@one_blas_thread()
def run(job: Job) -> None:
    assert job.config.backtest
    try:
        deciles, summary = backtest(job.customers, job.config, job.config.backtest.as_of, side_tables(job))
    except NotEstimable as reason:
        job.not_estimable("backtest", str(reason))
        return
    job.write_table("backtest", deciles)
    job.write_table("backtest_summary", summary)

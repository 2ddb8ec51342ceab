"""Stops an export that has lost many customers, since a cut-off file would replace a good report."""

from survpipe.archive.summary import rows_of
from survpipe.base.errors import Refusal
from survpipe.workflow.job import Job
from survpipe.workflow.plan import Plan


def run(job: Job) -> None:
    plan = Plan.read(job.build)
    assert plan.baseline is not None
    before = plan.baseline["customers"]
    now = int(rows_of(job.path("tables/data_summary.csv"))[0]["customers"])
    lost, limit = (before - now) / before, job.config.gates.max_customer_loss
    if lost > 0 and lost >= limit:
        raise Refusal(
            f"{job.config.data.path or plan.source.name}: holds {now:,} customers, and the last run of this config "
            f"({plan.baseline['run_id']}) had {before:,}. That is a loss of {lost:.0%}, and gates.max_customer_loss "
            f"refuses {limit:.0%} or more.",
            "Check that the export is complete. If the loss is real, put `gates: {max_customer_loss: 1}` in the "
            "config for one run, or use another --out.",
        )

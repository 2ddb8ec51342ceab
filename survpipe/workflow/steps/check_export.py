"""Stops an export that does not follow on from the last run's, since it would replace a good report."""

from pathlib import Path

import pandas as pd

from survpipe.base.errors import NotEstimable, Refusal
from survpipe.changes.continuity import Export, Finding, discontinuities
from survpipe.changes.pairing import Pairing
from survpipe.changes.previous import PreviousRun
from survpipe.workflow.job import Job
from survpipe.workflow.plan import Plan

_REMEDIES = {
    "older": "To look back on purpose, set `backdated: true` under `data`.",
    "stale": "Check that the export is new, and that data.as_of is its day.",
    "rewritten": "Check that the export is complete, with its old rows and cancellations.",
    "unchecked": "Put that run's customers folder back.",
}


def run(job: Job) -> None:
    plan = Plan.read(job.build)
    assert plan.baseline is not None
    findings = _findings(job, plan, plan.baseline)
    if findings and not plan.accept_export:
        raise Refusal(
            f"{job.config.data.path or plan.source.name} does not follow on from run {plan.baseline['run_id']}.",
            *(f"{found.message_text} {_REMEDIES[found.finding]}" for found in findings),
            "If the export is right, run once with --accept-export. The manifest and the report will record it.",
        )
    if findings:
        job.write_table("export_check", pd.DataFrame(findings), folder="changes")


def _findings(job: Job, plan: Plan, baseline: dict[str, str]) -> list[Finding]:
    if (baseline["input_sha256"], baseline["as_of"]) == (plan.source.sha256, str(job.config.data.as_of or "")):
        return []
    last = PreviousRun(Path(baseline["path"]))
    try:
        pairing = Pairing.by_id(last.customers, last.config, job.customers, job.config)
    except NotEstimable:
        return [Finding("unchecked", "The last run's customer table cannot be read, so this export cannot be checked.")]
    before = Export(last.customers, baseline["input_sha256"])
    now = Export(job.customers, plan.source.sha256, is_one_period=bool(job.config.data.window))
    return discontinuities(before, now, pairing, job.config.gates.max_customer_loss, job.config.data.grace)

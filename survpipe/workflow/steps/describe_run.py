"""What a page says about its own making."""

import json

from survpipe.data.artefacts import PROVENANCE
from survpipe.workflow.job import Job
from survpipe.workflow.plan import Plan
from survpipe.workflow.records import rule_graph
from survpipe.workflow.segments import LEVELS


def run(job: Job) -> None:
    plan, whole = Plan.read(job.build), job.within("")
    segment = job.segment and {"variable": plan.config.segments, "level": whole.read_json(LEVELS)[job.segment]}
    provenance = {
        "run_id": plan.run_id,
        "created": plan.created,
        "input_name": plan.source.name,
        "input_sha256": plan.source.sha256,
        "versions": plan.versions,
        "seeds": plan.seeds,
        "previous_run_id": plan.previous["run_id"] if plan.previous and not segment else None,
        "segment": segment or None,
        "rule_graph": rule_graph(job.build, job.step, job.segment),
    }
    job.write_text(PROVENANCE, json.dumps(provenance, indent=1))

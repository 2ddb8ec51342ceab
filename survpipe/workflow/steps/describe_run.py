"""What a page says about its own making."""

import json
from pathlib import Path

import yaml

from survpipe.config.shown import shown_keys
from survpipe.data.artefacts import COMPARED_WITH, PROVENANCE
from survpipe.workflow.job import Job
from survpipe.workflow.plan import Plan
from survpipe.workflow.records import rule_graph
from survpipe.workflow.segments import LEVELS


def run(job: Job) -> None:
    plan, whole = Plan.read(job.build), job.within("")
    segment = job.segment and {"variable": plan.config.segments, "level": whole.read_json(LEVELS)[job.segment]}
    previous, up = job.read_json(COMPARED_WITH) if job.has(COMPARED_WITH) else None, "../../" if segment else ""
    provenance = {
        "run_id": plan.run_id,
        "created": plan.created,
        "input_name": plan.source.name,
        "input_sha256": plan.source.sha256,
        "versions": plan.versions,
        "seeds": plan.seeds,
        "config_name": Path(plan.config_file["path"]).name,
        "config_sha256": plan.config_sha256,
        "config_text": yaml.safe_dump(
            shown_keys(plan.config), sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
        "previous_run_id": previous and previous["run_id"],
        "previous_as_of": previous and previous["as_of"],
        "segment": segment or None,
        "links": {
            "history": f"{up}../../index.html",
            "report": f"{up}report.html" if segment else None,
            "segments": f"{up}segments/index.html" if plan.config.segments else None,
        },
        "action_list": f"customers/{job.segment}at_risk.csv",
        "rule_graph": rule_graph(job.build, job.step, job.segment),
    }
    job.write_text(PROVENANCE, json.dumps(provenance, indent=1))

"""Copies the build's artefacts into a finished run, with its manifest."""

from survpipe.archive.front import restore_front
from survpipe.archive.publish import Artefact, publish
from survpipe.data.artefacts import COMPARED_WITH, HEADLINE
from survpipe.workflow.job import Job
from survpipe.workflow.plan import Plan
from survpipe.workflow.records import read_records, rule_graph
from survpipe.workflow.segments import without_segment


def run(job: Job) -> None:
    plan = Plan.read(job.build)
    if plan.is_published:
        restore_front(plan.out)
    else:
        _publish(job, plan)
    job.write_text("work/published.txt", f"{plan.run_id}\n")


def published_name(name: str) -> str | None:
    """Where a file of the build goes in the run. A segment's ids go under `customers/`, like all others."""
    inner = without_segment(name)
    if inner.startswith("customers/"):
        return f"customers/{name.removesuffix(inner)}{inner.removeprefix('customers/')}"
    return None if inner.startswith("work/") else name


def _publish(job: Job, plan: Plan) -> None:
    artefacts = {
        target: Artefact(record.rule, job.build / name, sha256)
        for record in read_records(job.build)
        for name, sha256 in record.files_among(job.inputs).items()
        if (target := published_name(name))
    }
    previous = job.read_json(COMPARED_WITH) if job.has(COMPARED_WITH) else {}
    manifest = {
        "run_id": plan.run_id,
        "sequence": plan.sequence,
        "created": plan.created,
        "input": plan.source.recorded,
        "side_inputs": [source.recorded for source in plan.side_sources],
        "history": plan.history,
        "config_file": plan.config_file,
        "config_sha256": plan.config_sha256,
        "config": plan.config.model_dump(mode="json"),
        "seeds": plan.seeds,
        "versions": plan.versions,
        "stamps": plan.stamps,
        "previous_run_id": previous.get("run_id"),
        "previous_checksum": previous.get("checksum"),
        "supersedes": previous.get("supersedes"),
        "baseline_run_id": plan.baseline and plan.baseline["run_id"],
        "finding": job.path(HEADLINE).read_text(encoding="utf-8"),
        "rule_graph": rule_graph(job.build, job.step, job.segment),
    }
    publish(plan.out, manifest, artefacts)

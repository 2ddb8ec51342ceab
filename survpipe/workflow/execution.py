"""Runs one job of a prepared build folder, and records what it wrote."""

import argparse
import resource
import shutil
import sys
import time
import traceback
from dataclasses import replace
from pathlib import Path

from survpipe.archive.manifest import Run
from survpipe.base.errors import Failure, Refusal, exit_status
from survpipe.base.files import sha256_of
from survpipe.workflow.environment import set_for_steps
from survpipe.workflow.events import Event
from survpipe.workflow.job import Job
from survpipe.workflow.plan import Plan
from survpipe.workflow.records import Record, read_records
from survpipe.workflow.segments import segment_config, without_segment
from survpipe.workflow.settings import visible_config


def execute(arguments: list[str]) -> int:
    """Takes a rule's command line, and returns its exit status."""
    call = _parser().parse_args(arguments)
    call.build = call.build.absolute()
    with Plan.read(call.build).out.lock_as_job():
        # Read again: the plan is certain to stay only while the lock is held.
        plan = Plan.read(call.build)
        if plan.run_id != call.run:
            print(f"This job belongs to run {call.run}, which has been given up.", file=sys.stderr)
            return 1
        set_for_steps(call.build, call.threads)
        return _with_events(call, plan)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m survpipe.workflow.steps")
    parser.add_argument("step")
    for name, kind in (("--build", Path), ("--run", str), ("--threads", int), ("--settings", str)):
        parser.add_argument(name, type=kind, required=True)
    for name in ("--input", "--output"):
        parser.add_argument(name, nargs="*", type=Path, required=True)
    return parser


def _with_events(call: argparse.Namespace, plan: Plan) -> int:
    build, started = plan.out.build, time.monotonic()
    inputs, outputs = (
        [(build / path).relative_to(build).as_posix() for path in paths] for paths in (call.input, call.output)
    )
    segment = outputs[0].removesuffix(without_segment(outputs[0]))
    name, keys = segment + call.step, call.settings.split(",")[:-1]
    config = visible_config(segment_config(plan.config) if segment else plan.config, keys)
    job = Job(call.step, build, config, segment=segment, threads=call.threads)
    job.on_progress = lambda text: Event(name, "progress", text).send(build)
    Event(name, "started", "started").send(build)
    try:
        _with_record(job, set(inputs), outputs, keys, plan)
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        Event(name, "refused", str(refusal)).send(build)
        return exit_status(refusal)
    except Exception as error:
        cause = str(error) if isinstance(error, Failure) else f"{type(error).__name__}: {error}"
        Event(name, "failed", cause).send(build)
        traceback.print_exc()
        return exit_status(error)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"Peak memory: {peak // 1_000_000} MB", file=sys.stderr)
    Event(name, "finished", f"done in {time.monotonic() - started:.1f} s").send(build)
    return 0


def _with_record(job: Job, inputs: set[str], outputs: list[str], keys: list[str], plan: Plan) -> None:
    earlier = [record for record in read_records(job.build) if not inputs.isdisjoint(record.outputs)]
    job.inputs = {name for record in earlier for name in record.files_among(inputs)} | plan.given_files
    keys = sorted({*keys, *(key for record in earlier for key in record.keys)})
    record = Record(job.step, job.segment, outputs, sorted({one.rule for one in earlier}), keys, plan.digest(keys))
    record.write(job.build)
    if kept := plan.restored.get(job.step):
        _restore(job, Run.open(Path(kept)))
    else:
        try:
            job.execute()
        finally:
            plan.require_unchanged_by(job.step)  # also after an error, which a half-written export would explain
    record = replace(record, files={name: sha256_of(job.build / name) for name in sorted(job.written)})
    if undeclared := set(job.written) - record.files_among(outputs).keys():
        for name in undeclared:
            (job.build / name).unlink()
        raise Failure(f"Its rule does not declare {', '.join(sorted(undeclared))} as output.")
    for path in (job.build / name for name in outputs):
        # Snakemake needs every output. An empty one says that these data have no such result.
        if not path.exists():
            path.touch() if path.suffix else path.mkdir()
    record.write(job.build)


def _restore(job: Job, run: Run) -> None:
    for name in run.manifest["files"].keys() & run.manifest["steps"][job.step]:
        with job.output(name) as path:
            shutil.copyfile(run.folder / name, path)

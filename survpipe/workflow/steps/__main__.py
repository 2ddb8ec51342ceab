"""Runs one job in a prepared build folder: `python -P -m survpipe.workflow.steps NAME THREADS RUN_ID`."""

import gc
import os
import sys
import time
import traceback
from pathlib import Path

from survpipe.base.errors import Failure, Refusal, exit_status
from survpipe.workflow.environment import set_for_steps
from survpipe.workflow.events import Event
from survpipe.workflow.graph import visible_to
from survpipe.workflow.job import Job
from survpipe.workflow.plan import Plan
from survpipe.workflow.source import require_unchanged


def main(name: str, threads: int, run_id: str) -> int:
    build = Path.cwd()
    with Plan.read(build).out.lock_as_job():
        # Read again: the plan is certain to stay only while the lock is held.
        plan = Plan.read(build)
        if plan.run_id != run_id:
            print(f"This job belongs to run {run_id}, which has been given up.", file=sys.stderr)
            return 1
        set_for_steps(build, threads)
        return _with_events(name, threads, plan)


def _with_events(name: str, threads: int, plan: Plan) -> int:
    build, started = plan.out.build, time.monotonic()
    Event(name, "started", "started").send(build)
    try:
        run_job(name, threads, plan)
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        Event(name, "refused", str(refusal)).send(build)
        return exit_status(refusal)
    except Exception as error:
        cause = str(error) if isinstance(error, Failure) else f"{type(error).__name__}: {error}"
        Event(name, "failed", cause).send(build)
        traceback.print_exc()
        return exit_status(error)
    Event(name, "finished", f"done in {time.monotonic() - started:.1f} s").send(build)
    return 0


def run_job(name: str, threads: int, plan: Plan) -> None:
    build, step = plan.out.build, name.partition("/")[0]
    job = Job(name, build, plan.config, threads, upstream=visible_to(plan.graph, step))
    job.on_progress = lambda text: Event(name, "progress", text).send(build)
    try:
        job.execute()
    finally:
        # Also after an error, which a half-written file would explain.
        if step == "read_data":
            require_unchanged(plan.source, plan.config.data.path)
    job.finish()


if __name__ == "__main__":
    # Most of a small job's time goes on imports. Collecting garbage during them, and taking the modules apart at
    # exit, would add a quarter to that.
    gc.set_threshold(200_000)
    status = main(sys.argv[1], int(sys.argv[2]), sys.argv[3])
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)

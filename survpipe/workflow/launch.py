"""`survpipe run`: lock, plan, and hand over to Snakemake only if there is work to do."""

from collections.abc import Sequence
from pathlib import Path

from survpipe.archive.output import Output
from survpipe.archive.publish import front_shows, restore_front
from survpipe.archive.summary import record_failure
from survpipe.config.reader import load_config
from survpipe.workflow.build import prepare
from survpipe.workflow.plan import Plan, make_plan


def launch(
    config_file: Path, out: Output, *, data: Path | None, as_of: str | None, cores: int, arguments: Sequence[str]
) -> None:
    with out.lock() as lock:
        try:
            plan = plan_run(config_file, out, data=data, as_of=as_of)
            if plan.is_published and not arguments:
                print(f"Nothing has changed since run {plan.run_id}.")
            else:
                from survpipe.workflow.engine import run_snakemake

                prepare(plan)
                run_snakemake(out.build, cores, arguments, lock)
        except BaseException as error:
            record_failure(out, error)
            raise
    # A dry run, for one, publishes nothing.
    if plan.is_published:
        print(f"Report: {out.report}")


def plan_run(config_file: Path, out: Output, *, data: Path | None, as_of: str | None) -> Plan:
    plan = make_plan(load_config(config_file, data=data, as_of=as_of), config_file, out)
    if plan.is_published and not front_shows(out, plan.folder):
        restore_front(out)
    return plan

"""`survpipe run`: lock, plan, and hand over to Snakemake only if there is work to do."""

import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from survpipe.archive.front import front_shows, record_failure, restore_front
from survpipe.workflow.plan import Plan, Request, make_plan

_LOOKS = re.compile(
    r"-[pqFk]*n[pqFk]*|-[SDl]|--(dry-?run|(d3)?dag|rulegraph|filegraph|report(er)?|lint|(detailed-)?summary|list.*)(=.*)?"
)


def launch(request: Request, cores: int, arguments: Sequence[str] = (), *, is_quiet: bool = False) -> Plan:
    with planned(request, writes=not only_looks(arguments)) as (plan, folder, lock):
        if arguments or not plan.is_published:
            from survpipe.workflow.supervisor import run_snakemake

            run_snakemake(folder, cores, arguments, lock, is_quiet)
        elif not is_quiet:
            print(f"Nothing has changed since run {plan.run_id}.")
    return plan


def only_looks(arguments: Sequence[str]) -> bool:
    """Whether these arguments ask Snakemake to describe the workflow, and not to run it."""
    return "--report-after-run" not in arguments and any(map(_LOOKS.fullmatch, arguments))


@contextmanager
def planned(request: Request, *, writes: bool) -> Iterator[tuple[Plan, Path, BinaryIO | None]]:
    """The plan, the folder in which it is written, and the lock. Only to look, that folder is a temporary one."""
    if not writes:
        with tempfile.TemporaryDirectory(prefix="survpipe-") as scratch:
            plan = make_plan(request, Path(scratch))
            plan.write(Path(scratch))
            yield plan, Path(scratch), None
        return
    out = request.out
    with out.lock() as lock:
        aside = out.things_set_aside()
        try:
            plan = make_plan(request, out.open_build())
            if plan.is_published and not front_shows(out, plan.folder):
                restore_front(out)
            plan.write(out.build)
            yield plan, out.build, lock
        except BaseException as error:
            record_failure(out, error)
            raise
        finally:
            for path in sorted(out.things_set_aside() - aside):
                print(f"{path.name} was not as survpipe wrote it. It is kept as {path}.", file=sys.stderr)

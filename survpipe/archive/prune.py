"""`survpipe prune`: the only thing that deletes a finished run."""

from datetime import UTC, datetime

from survpipe.archive.front import write_index
from survpipe.archive.history import finished_runs, histories, superseded
from survpipe.archive.manifest import Run
from survpipe.archive.output import Output
from survpipe.base.errors import Failure
from survpipe.base.files import scratch


def prune(out: Output, *, keep: int | None, days: int | None, dry_run: bool) -> None:
    if keep is None and days is None:
        raise Failure("Say what to keep: --keep N, --older-than DAYS, or both. Add --dry-run to see the effect.")
    if not finished_runs(out):
        raise Failure(f"No finished runs in {out.root}.")
    with out.lock():
        runs = finished_runs(out)
        kept = {run.id for history in histories(runs).values() for run in _kept_of(history, keep or 1, days or 0, out)}
        doomed = [run for run in runs if run.id not in kept and _is_all_ours(run)]
        if doomed and not dry_run:
            write_index(out, [run for run in runs if run not in doomed])
            # A rename takes a run away whole, so a kill cannot leave half of one.
            with scratch(out.runs) as trash:
                for run in doomed:
                    run.folder.rename(trash / run.id)
    for run in doomed:
        print(f"{'Would delete' if dry_run else 'Deleted'} {run.id}")
    print(f"Runs kept: {len(runs) - len(doomed)} of {len(runs)}.")


def _is_all_ours(run: Run) -> bool:
    theirs = [f"{name} was {fault}" for name, fault in run.faults().items() if fault != "missing"]
    if theirs:
        print(f"Kept {run.id}, which holds what survpipe did not write: {'; '.join(theirs)}.")
    return not theirs


def _kept_of(history: list[Run], keep: int, days: int, out: Output) -> list[Run]:
    """Besides what the options keep, the run stays that the next export will be checked against."""
    replaced, now = superseded(history), datetime.now(UTC)
    by_worth = sorted(history, key=lambda run: run.id not in replaced)
    return [
        *by_worth[-keep:],
        *[run for run in history if not run.is_backdated][-1:],
        *(run for run in history if days and (now - datetime.fromisoformat(run.manifest["created"])).days < days),
        *(run for run in history if run.folder.resolve() == out.latest.resolve()),
    ]

"""`survpipe reproduce`: recomputes a run in a scratch folder, and compares the results with what it holds."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from survpipe.archive.differences import Difference, compare_file
from survpipe.archive.manifest import Run
from survpipe.archive.output import Output
from survpipe.base.errors import Failure, Refusal
from survpipe.config.schema import Config
from survpipe.data.artefacts import CUSTOMER_TABLE
from survpipe.workflow import stamps
from survpipe.workflow.plan import Plan
from survpipe.workflow.source import Source, identify
from survpipe.workflow.supervisor import run_snakemake

_NEED_THE_SOURCE = ("simulate", "read_data")


def reproduce(folder: Path, data: Path | None, cores: int) -> None:
    run = Run.open(folder.absolute())
    if faults := [f"{fault}: {name}" for name, fault in run.faults().items() if fault != "added"]:
        raise Failure("\n".join([f"Run {run.id} does not match its manifest, so it cannot be reproduced.", *faults]))
    config = _recorded_config(run, data)
    _show_versions(run)
    with tempfile.TemporaryDirectory(prefix="survpipe-") as scratch, (out := Output(Path(scratch))).lock() as lock:
        source = _original_source(run, config, out.open_build(), is_named=data is not None)
        plan = Plan.like(run, config, out, source or Source(**run.manifest["input"], size=_size_of(run)))
        plan = replace(plan, kept_run=None if source else str(run.folder))
        plan.write(out.build)
        run_snakemake(out.build, cores, (), lock)
        made = Run.open(plan.folder)
        outcomes = {
            name: compare_file(run.folder / name, made.folder / name if name in made.manifest["files"] else None)
            for step, names in run.manifest["steps"].items()
            if step != "compare" and (source or step not in _NEED_THE_SOURCE)
            for name in names
            if not name.endswith((".html", ".xlsx"))
        }
    _conclude(run, outcomes)


def _size_of(run: Run) -> int:
    return (run.folder / CUSTOMER_TABLE).stat().st_size


def _recorded_config(run: Run, data: Path | None) -> Config:
    try:
        config = Config.model_validate(run.manifest["config"])
    except ValidationError as error:
        raise Failure(
            f"Run {run.id} was made by survpipe {run.manifest['versions']['survpipe']}, with a config that this "
            f"release cannot read ({'.'.join(map(str, error.errors()[0]['loc']))}). Install that release."
        ) from None
    if data is None:
        return config
    if config.data.path is None:
        raise Refusal(f"Run {run.id} read no file ({run.manifest['input']['name']}), so leave out --data.")
    return config.with_data(path=data.expanduser().resolve())


def _show_versions(run: Run) -> None:
    then, now = run.manifest["versions"], stamps.versions()
    differing = [name for name in then | now if then.get(name) != now.get(name)]
    for name in differing:
        print(f"Version differs: {name} was {then.get(name, 'absent')}, and is {now.get(name, 'absent')}.")
    if not differing:
        print("Software versions: the same as in the run.")


def _original_source(run: Run, config: Config, build: Path, *, is_named: bool) -> Source | None:
    """The input, if it is still what the run read."""
    recorded = run.manifest["input"]
    source = None
    with suppress(*() if is_named else (Refusal,)):
        source = identify(config, build)
    if source and source.sha256 == recorded["sha256"]:
        print(f"Input: {source.name}, with the recorded hash.", flush=True)
        return source
    if source and is_named:
        raise Refusal(
            f"{config.data.path}: its SHA-256 is {source.sha256}, and the run read {recorded['sha256']}. "
            "Name the original export, or leave out --data to start from the customer table that the run kept."
        )
    print(
        f"Input: {recorded['name']} {'has another hash now' if source else 'cannot be read now'}. Starting from the "
        "customer table that the run kept, so reading the source is not repeated.",
        flush=True,
    )
    return None


def _conclude(run: Run, outcomes: dict[str, Difference | None]) -> None:
    identical = sum(outcome is None for outcome in outcomes.values())
    notes = {name: outcome for name, outcome in outcomes.items() if outcome}
    lines = [f"{name}: {outcome.text}" for name, outcome in notes.items()]
    count = f"{identical} of {len(outcomes)} tables and figures are identical, byte for byte."
    if any(outcome.is_material for outcome in notes.values()):
        raise Failure("\n".join([*lines, f"Run {run.id} was not reproduced: {count}"]))
    print(*lines, f"Run {run.id} was reproduced: {count}", sep="\n")

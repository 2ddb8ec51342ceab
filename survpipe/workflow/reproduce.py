"""`survpipe reproduce`: recomputes a run in a scratch folder, and compares the results with what it holds."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from survpipe.archive.differences import Difference, compare_file
from survpipe.archive.manifest import Run
from survpipe.archive.publish import published_files
from survpipe.base.errors import Failure, Refusal
from survpipe.config.schema import Config
from survpipe.workflow import stamps
from survpipe.workflow.environment import set_for_steps
from survpipe.workflow.graph import rule_graph, visible_to
from survpipe.workflow.job import Job
from survpipe.workflow.segments import jobs_of
from survpipe.workflow.source import Source, identify, require_unchanged

_PAGES = ("report_segment", "report", "publish")
_NEED_THE_SOURCE = ("simulate", "read_data")


def reproduce(folder: Path, data: Path | None, cores: int) -> None:
    run = Run.open(folder)
    if faults := [f"{fault}: {name}" for name, fault in run.faults().items() if fault != "added"]:
        raise Failure("\n".join([f"Run {run.id} does not match its manifest, so it cannot be reproduced.", *faults]))
    config = _recorded_config(run, data)
    _show_versions(run)
    with tempfile.TemporaryDirectory(prefix="survpipe-") as scratch:
        build = Path(scratch)
        set_for_steps(build, cores)
        source = _original_source(run, config, build, is_named=data is not None)
        made = _recompute(run, config, build, cores, from_source=source is not None)
        if source:
            require_unchanged(source, config.data.path)
        outcomes = {
            name: compare_file(run.folder / name, made.get(name))
            for step, names in run.manifest["steps"].items()
            if step != "compare" and (source or step not in _NEED_THE_SOURCE)
            for name in names
            if not name.endswith(".html")
        }
    _conclude(run, outcomes)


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


def _recompute(run: Run, config: Config, build: Path, cores: int, *, from_source: bool) -> dict[str, Path]:
    """Runs the steps one after another, and returns their files by the names that they have in a run."""
    graph = rule_graph(config)
    steps = [step for step in graph if step not in _PAGES]
    for step in steps:
        for name in jobs_of(step, build):
            job = Job(name, build, config, cores, upstream=[s for s in visible_to(graph, step) if s in steps])
            if from_source or step not in _NEED_THE_SOURCE:
                print(f"Recomputing {name}", flush=True)
                job.execute()
            else:
                _restore(run, job)
            job.finish()
    return {name: path for step in steps for name, (path, _) in published_files(build, step).items()}


def _restore(run: Run, job: Job) -> None:
    for name in run.manifest["files"].keys() & run.manifest["steps"].get(job.step, []):
        with job.output(name) as path:
            shutil.copyfile(run.folder / name, path)


def _conclude(run: Run, outcomes: dict[str, Difference | None]) -> None:
    identical = sum(outcome is None for outcome in outcomes.values())
    notes = {name: outcome for name, outcome in outcomes.items() if outcome}
    lines = [f"{name}: {outcome.text}" for name, outcome in notes.items()]
    count = f"{identical} of {len(outcomes)} tables and figures are identical, byte for byte."
    if any(outcome.is_material for outcome in notes.values()):
        raise Failure("\n".join([*lines, f"Run {run.id} was not reproduced: {count}"]))
    print(*lines, f"Run {run.id} was reproduced: {count}", sep="\n")

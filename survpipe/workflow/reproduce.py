"""`survpipe reproduce`: recomputes a run in a scratch folder, and compares the results with what it holds."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from survpipe import __version__
from survpipe.archive.differences import Difference, compare_file
from survpipe.archive.manifest import Run
from survpipe.archive.output import Output
from survpipe.archive.summary import SUMMARY
from survpipe.base.errors import Failure, Refusal
from survpipe.config.schema import Config
from survpipe.data.artefacts import CUSTOMER_TABLE
from survpipe.workflow import stamps
from survpipe.workflow.plan import Plan
from survpipe.workflow.records import read_records
from survpipe.workflow.source import Source, identify, identify_side_tables
from survpipe.workflow.steps.publish import published_name
from survpipe.workflow.supervisor import run_snakemake

# The steps and tables of format 1 whose methods have since been replaced.
_REVISED = {"read_data", "split_segments", "compare", "drivers", "recommendations"}
_REVISED |= {"ph_advice", "ph_remedies", "form_advice", "form_remedies"}
_REVISED_WITH_DATES = {"hazard_by_tenure", "cohort_retention", "calendar_churn", "backtest"}


def reproduce(folder: Path, data: Path | None, cores: int) -> None:
    run = Run.open(folder.absolute())
    if faults := [f"{fault}: {name}" for name, fault in run.faults().items() if fault != "added"]:
        raise Failure("\n".join([f"Run {run.id} does not match its manifest, so it cannot be reproduced.", *faults]))
    config = _recorded_config(run, data)
    _show_versions(run)
    with tempfile.TemporaryDirectory(prefix="survpipe-") as scratch, (out := Output(Path(scratch))).lock() as lock:
        source = _original_source(run, config, out.open_build(), is_named=data is not None)
        plan = _plan_like(run, config, out, source)
        plan.write(out.build)
        run_snakemake(out.build, cores, (), lock)
        made = {
            published_name(name): out.build / name for record in read_records(out.build) for name in record.files or ()
        }
        left_out = dict(_left_out(run, plan))
        outcomes = {
            name: compare_file(run.folder / name, made.get(name))
            for name in run.manifest["files"]
            if name not in left_out and not name.endswith((".html", ".xlsx", SUMMARY))
        }
    if run.manifest["versions"]["survpipe"] == __version__:  # a later release may add tables
        absent = (name for name in made.keys() - run.manifest["files"].keys() if name and name.endswith(".csv"))
        outcomes |= dict.fromkeys(sorted(absent), Difference("written now, and absent from the run", is_material=True))
    for reason in dict.fromkeys(left_out.values()):
        print(f"Not recomputed, since {reason}: {', '.join(name for name, why in left_out.items() if why == reason)}.")
    _conclude(run, outcomes)


def _plan_like(run: Run, config: Config, out: Output, source: Source | None) -> Plan:
    """The plan that makes the run again in another folder, measured against the same runs if they are at hand."""
    manifest = run.manifest
    previous, baseline = (_beside(run, manifest.get(f"{role}_run_id")) for role in ("previous", "baseline"))
    is_comparable = run.format > 1 and previous and previous["checksum"] == manifest["previous_checksum"]
    side_sources = []
    with suppress(Refusal):
        side_sources = identify_side_tables(config, out.build)
    hashes = [recorded["sha256"] for recorded in manifest.get("side_inputs", [])]
    at_hand = {"read_data": source is not None, "read_events": [each.sha256 for each in side_sources] == hashes}
    return Plan(
        **{key: manifest[key] for key in ("config_file", "stamps", "run_id", "sequence", "created")},
        out=out,
        config=config,
        config_sha256="",
        source=source or Source(**manifest["input"], size=(run.folder / CUSTOMER_TABLE).stat().st_size),
        versions=stamps.versions(),
        history=run.id,
        previous=previous if is_comparable else None,
        baseline=baseline,
        accept_export=True,
        makes_pages=False,
        side_sources=side_sources,
        restored={step: str(run.folder) for step, is_at_hand in at_hand.items() if not is_at_hand},
    )


def _beside(run: Run, other_id: str | None) -> dict[str, str] | None:
    with suppress(Failure):
        if other_id and (other := Run.open(run.folder.resolve().parent / other_id)).is_whole():
            return other.pointer
    return None


def _left_out(run: Run, plan: Plan) -> Iterator[tuple[str, str]]:
    """Each file that cannot be checked, with the reason."""
    reasons = dict.fromkeys(plan.restored, "the source is not at hand")
    for step, earlier in (("compare", plan.previous), ("check_export", plan.baseline)):
        if earlier is None:
            reasons[step] = "the earlier run is not whole and in the same folder"
    revised = _REVISED | (_REVISED_WITH_DATES if plan.config.data.is_dated else set()) if run.format == 1 else set()
    for step, names in run.manifest["steps"].items():
        for name in names:
            if not revised.isdisjoint({step, Path(name).stem}):
                yield name, f"only survpipe {run.manifest['versions']['survpipe']} has the method that made them"
            elif step in reasons:
                yield name, reasons[step]


def _recorded_config(run: Run, data: Path | None) -> Config:
    try:
        config = Config.model_validate(run.manifest["config"])
    except ValidationError as error:
        raise Failure(
            f"Run {run.id} was made by survpipe {run.manifest['versions']['survpipe']}, with a config that this "
            f"release cannot read ({'.'.join(map(str, error.errors()[0]['loc']))}). Install that release."
        ) from None
    if run.format == 1:  # which had no other forecaster
        config = config.model_copy(update={"forecast": config.forecast.model_copy(update={"method": "cox"})})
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
    if source and source.sha256 == recorded["sha256"] and run.format == 1:
        print(f"Input: {source.name}, with the recorded hash. Reading has changed, so the kept table is used.")
        return None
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

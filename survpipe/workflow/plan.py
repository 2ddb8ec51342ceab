"""Everything that is settled before the first job starts. Jobs read it from a file, so no rule holds users' text."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from survpipe.archive import history
from survpipe.archive.manifest import Run
from survpipe.archive.output import PLAN, Output
from survpipe.base.files import write_text
from survpipe.config.reader import load_config, read_content
from survpipe.config.schema import Config
from survpipe.data.artefacts import PREVIOUS, QUERY_SNAPSHOT, side_snapshot
from survpipe.workflow import stamps
from survpipe.workflow.events import EVENTS
from survpipe.workflow.settings import THIS_RUN, values_of
from survpipe.workflow.source import Source, identify, identify_side_tables, require_unchanged

PLANNED = "planned"  # in Snakemake's config: the launcher has left a plan in the working directory


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    config_file: Path
    out: Output
    keys: dict[str, Any] | None = None  # in place of the file's content
    data: Path | None = None
    as_of: str | None = None
    accept_export: bool = False


@dataclass(frozen=True)
class Plan:
    out: Output
    config: Config
    config_file: dict[str, str]
    config_sha256: str
    source: Source
    side_sources: list[Source]
    versions: dict[str, str]
    stamps: dict[str, str]
    run_id: str
    sequence: int
    created: str
    history: str
    previous: dict[str, Any] | None = None  # the run to compare with
    baseline: dict[str, str] | None = None  # the run whose export this one must follow on from
    accept_export: bool = False
    makes_pages: bool = True  # `reproduce` stops at the tables and figures
    # The steps whose source is gone, each with the run that kept its files.
    restored: dict[str, str] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return self.out.runs / self.run_id

    @property
    def is_published(self) -> bool:
        return self.folder.is_dir()

    @property
    def seeds(self) -> dict[str, int]:
        simulate = self.config.data.simulate
        return {"analysis": self.config.seed} | ({"simulation": simulate.seed} if simulate else {})

    @property
    def given_files(self) -> set[str]:
        """What planning leaves in the build folder, for any job to read."""
        given = {side_snapshot(place): table.sql for place, table in enumerate(self.config.events)}
        return {
            name
            for name, is_there in {QUERY_SNAPSHOT: self.config.data.sql, PREVIOUS: self.previous, **given}.items()
            if is_there
        }

    def digest(self, keys: Collection[str]) -> str:
        """Changes when the data, the code or one of these config keys does."""
        if THIS_RUN in keys:
            return stamps.digest([self.stamps, self.run_id])
        side_tables = [source.sha256 for source in self.side_sources if "events" in keys]
        return stamps.digest([self.source.sha256, side_tables, self.stamps["code"], values_of(self.config, keys)])

    def require_unchanged_by(self, step: str) -> None:
        """Refuses a file that this step has read, if it was rewritten after it was hashed."""
        if step == "read_data":
            require_unchanged(self.source, self.config.data.path)
        if step == "read_events":
            for source, table in zip(self.side_sources, self.config.events, strict=True):
                require_unchanged(source, table.path)

    def write(self, build: Path) -> None:
        if self.previous:
            write_text(build / PREVIOUS, json.dumps(self.previous, indent=1))
        write_text(build / EVENTS, "")
        keys = asdict(self) | {"out": str(self.out.root), "config": self.config.model_dump(mode="json")}
        write_text(build / PLAN, json.dumps(keys, indent=1))

    @classmethod
    def read(cls, build: Path) -> Self:
        keys = json.loads((build / PLAN).read_bytes())
        keys["out"] = Output(Path(keys["out"]))
        keys["config"] = Config.model_validate(keys["config"])
        keys["source"] = Source(**keys["source"])
        keys["side_sources"] = [Source(**source) for source in keys["side_sources"]]
        return cls(**keys)


def make_plan(request: Request, build: Path) -> Plan:
    """The plan of a new run, or of the newest run if that is whole and nothing has changed."""
    out = request.out
    content = read_content(request.config_file) if request.keys is None else _as_yaml(request.keys)
    config = load_config(request.config_file, content=content, data=request.data, as_of=request.as_of)
    source, side_sources = identify(config, build), identify_side_tables(config, build)
    versions = stamps.versions()
    hashes = stamps.stamps(config, [each.sha256 for each in (source, *side_sources)], versions)
    identity = history.config_identity(request.config_file, out)
    runs = history.finished_runs(out)
    known = history.histories(runs)
    name = history.history_to_continue(known, identity, config, out)
    earlier = known[name] if name else []
    if earlier and earlier[-1] is runs[-1] and _is_current(runs[-1], hashes, identity):
        earlier, recorded = earlier[:-1], runs.pop().manifest
        run_id, sequence, created = recorded["run_id"], recorded["sequence"], recorded["created"]
    else:
        sequence = runs[-1].manifest["sequence"] + 1 if runs else 1
        run_id, created = _new_name(out, [hashes, sequence])
    previous = history.run_to_compare(config, source.sha256, earlier)
    baseline = history.gate_baseline(config, source.sha256, earlier, runs)
    export = source.sha256, config.data.as_of and str(config.data.as_of)
    # An export that was accepted stays so when it is run again, for a new title or model.
    was_accepted = any(
        run.manifest.get("accepted") and (run.input_sha256, run.as_of) == export for run in known.get(name or "", [])
    )
    return Plan(
        out=out,
        config=config,
        config_file=identity,
        config_sha256=hashlib.sha256(content).hexdigest(),
        source=source,
        side_sources=side_sources,
        versions=versions,
        stamps=hashes,
        run_id=run_id,
        sequence=sequence,
        created=created,
        history=name or run_id,
        previous=_pointer_to(previous, config, earlier) if previous else None,
        baseline=baseline.pointer if baseline else None,
        accept_export=request.accept_export or was_accepted,
    )


def _pointer_to(previous: Run, config: Config, earlier: list[Run]) -> dict[str, Any]:
    """Without `as_of`, this export may prove to be a correction of that one. The run before it is then wanted."""
    if config.data.as_of or config.data.simulate:
        return previous.pointer
    before = (run.pointer for run in earlier if run.id == previous.manifest["previous_run_id"] and run.is_whole())
    return {**previous.pointer, "before": next(before, None)}


def _as_yaml(keys: dict[str, Any]) -> bytes:
    """JSON is YAML. A key without a value takes its default."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): plain(inner) for key, inner in value.items()}
        return "" if value is None else value

    return json.dumps(plain(keys), default=str, ensure_ascii=False).encode()


def _is_current(run: Run, hashes: dict[str, str], identity: history.Identity) -> bool:
    is_same_file = bool(run.manifest["config_file"].items() & identity.items())
    return is_same_file and run.manifest["stamps"] == hashes and run.is_whole()


def _new_name(out: Output, contents: Any) -> tuple[str, str]:
    now = datetime.now(UTC)
    # The names in use are part of the hash, so that a damaged run made in this same second is never taken for ours.
    suffix = stamps.digest([contents, sorted(path.name for path in out.runs.glob("*"))])[:6]
    return f"{now:%Y%m%dT%H%M%SZ}-{suffix}", f"{now:%Y-%m-%dT%H:%M:%SZ}"

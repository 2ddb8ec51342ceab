"""Everything that is settled before the first job starts. Jobs read it from a file, so no rule holds users' text."""

import json
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from survpipe.archive import history
from survpipe.archive.manifest import Run
from survpipe.archive.output import PLAN, Output
from survpipe.base.files import write_text
from survpipe.config.schema import Config
from survpipe.workflow import stamps
from survpipe.workflow.graph import Graph, rule_graph
from survpipe.workflow.source import Source, identify


@dataclass(frozen=True)
class Plan:
    out: Output
    config: Config
    config_file: dict[str, str]
    source: Source
    versions: dict[str, str]
    stamps: dict[str, str]
    run_id: str
    sequence: int
    created: str
    previous: dict[str, str] | None  # the run to compare with
    baseline: dict[str, Any] | None  # the run that the gate counts customers against

    @property
    def graph(self) -> Graph:
        return rule_graph(self.config, has_previous=self.previous is not None, is_gated=self.baseline is not None)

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

    def provenance(self) -> dict[str, Any]:
        """What the report says about its own making."""
        return {
            "run_id": self.run_id,
            "created": self.created,
            "input_name": self.source.name,
            "input_sha256": self.source.sha256,
            "versions": self.versions,
            "seeds": self.seeds,
            "previous_run_id": self.previous and self.previous["run_id"],
            "segment": None,
            "rule_graph": self.graph,
        }

    def write(self) -> None:
        keys = asdict(self) | {"out": str(self.out.root), "config": self.config.model_dump(mode="json")}
        write_text(self.out.build / PLAN, json.dumps(keys, indent=1))

    @classmethod
    def read(cls, build: Path) -> Self:
        keys = json.loads((build / PLAN).read_bytes())
        keys["out"] = Output(Path(keys["out"]))
        keys["config"] = Config.model_validate(keys["config"])
        keys["source"] = Source(**keys["source"])
        return cls(**keys)


def make_plan(config: Config, config_file: Path, out: Output) -> Plan:
    """The plan of a new run, or of the newest run if that is whole and nothing has changed. Hold the lock first."""
    source = identify(config, out.build)
    versions = stamps.versions()
    hashes = stamps.stamps(config, source.sha256, versions)
    identity = history.config_identity(config_file, out)
    runs = history.finished_runs(out)
    earlier = history.of_same_config(runs, identity)
    is_current = bool(earlier) and earlier[-1] is runs[-1] and _is_current(runs[-1], hashes)
    if is_current:
        recorded = earlier.pop().manifest
        run_id, sequence, created = recorded["run_id"], recorded["sequence"], recorded["created"]
    else:
        sequence = runs[-1].manifest["sequence"] + 1 if runs else 1
        run_id, created = _new_name(out, [hashes, sequence])
    plan = Plan(out, config, identity, source, versions, hashes, run_id, sequence, created, None, None)
    # A published run was gated and compared when it was made.
    return plan if is_current else _measured_against(earlier, plan)


def _is_current(run: Run, hashes: dict[str, str]) -> bool:
    return run.manifest["stamps"] == hashes and run.is_whole()


def _new_name(out: Output, contents: Any) -> tuple[str, str]:
    now = datetime.now(UTC)
    # The names in use are part of the hash, so that a damaged run made in this same second is never taken for ours.
    suffix = stamps.digest([contents, sorted(path.name for path in out.runs.glob("*"))])[:6]
    return f"{now:%Y%m%dT%H%M%SZ}-{suffix}", f"{now:%Y-%m-%dT%H:%M:%SZ}"


def _measured_against(earlier: list[Run], plan: Plan) -> Plan:
    if run := history.run_to_compare(plan.config, earlier):
        plan = replace(plan, previous={"run_id": run.id, "path": str(run.folder), "checksum": run.manifest["checksum"]})
    if run := history.gate_baseline(plan.config, earlier):
        plan = replace(plan, baseline={"run_id": run.id, "customers": run.manifest["headline"]["customers"]})
    return plan

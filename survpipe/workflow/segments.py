"""What the segment steps share: a segment's folder, its config, and how steps run inside it."""

import hashlib
import json
import re
import unicodedata
from pathlib import Path
from typing import Any

from survpipe.config.model import Model
from survpipe.config.schema import Config
from survpipe.workflow.graph import PER_SEGMENT, segment_graph, upstream
from survpipe.workflow.job import Job

LEVELS = "work/segments.json"  # in the build folder: {slug: level}


def slug_of(level: str) -> str:
    """A folder name that is safe on any system and the same in every run. The hash keeps similar levels apart."""
    plain = unicodedata.normalize("NFKD", level).encode("ascii", "ignore").decode().lower()
    words = re.findall("[a-z0-9]+", plain[:30])
    return "-".join([*words, hashlib.sha256(level.encode()).hexdigest()[:8]])


def jobs_of(step: str, build: Path) -> list[str]:
    """The names of a step's jobs: its own, or `step/slug` for each segment."""
    if step not in PER_SEGMENT:
        return [step]
    return [f"{step}/{slug}" for slug in json.loads((build / LEVELS).read_bytes())]


def segment_config(config: Config) -> Config:
    """The config inside a segment, where the segment column is constant and so can explain nothing.

    Profiles go too, since a segment need not have their levels, and the backtest is for the whole report alone.
    """
    column = config.segments
    logrank = config.logrank.model_copy(update={"strata": _without(column, config.logrank.strata)})
    changes = {"groups": _without(column, config.groups), "model": _model_without(column, config.model)}
    return config.model_copy(update=changes | {"logrank": logrank, "profiles": {}, "backtest": None, "segments": None})


def inner_job(outer: Job, slug: str, step: str) -> Job:
    """A step in a segment's folder, which is laid out like the build folder."""
    config = segment_config(outer.config)
    return Job(
        step, outer.folder / "segments" / slug, config, outer.threads, upstream=upstream(segment_graph(config), step)
    )


def adopt(outer: Job, inner: Job) -> None:
    """Finishes the inner job, and puts its files and its receipt on the outer job's receipt."""
    inner.finish()
    prefix = inner.folder.relative_to(outer.folder).as_posix()
    outer.written += [f"{prefix}/{name}" for name in (*inner.written, f"receipts/{inner.step}.json")]


def _model_without(column: str | None, model: Model | None) -> Model | None:
    if model is None or model.covariates == [column]:
        return None
    named = ("covariates", "categorical", "reference", "per", "strata", "splines", "time_varying", "trusted")
    changes = {key: _without(column, getattr(model, key)) for key in named}
    changes["interactions"] = [pair for pair in model.interactions if column not in pair]
    changes["cluster"] = None if model.cluster == column else model.cluster
    return model.model_copy(update=changes)


def _without(column: str | None, names: Any) -> Any:
    if isinstance(names, dict):
        return {name: value for name, value in names.items() if name != column}
    return names and [name for name in names if name != column]

"""A segment's folder and its config. The rules are those of the whole report."""

import hashlib
import re
import unicodedata
from typing import Any

from survpipe.config.model import Model
from survpipe.config.schema import Config

LEVELS = "work/segments.json"  # {a segment's folder: its level}
FOLDER_PATTERN = "segments/[a-z0-9-]+/"


def slug_of(level: str) -> str:
    """A folder name that is safe on any system and the same in every run. The hash keeps similar levels apart."""
    plain = unicodedata.normalize("NFKD", level).encode("ascii", "ignore").decode().lower()
    words = re.findall("[a-z0-9]+", plain[:30])
    return "-".join([*words, hashlib.sha256(level.encode()).hexdigest()[:8]])


def without_segment(name: str) -> str:
    return re.sub(f"^{FOLDER_PATTERN}", "", name)


def segment_config(config: Config) -> Config:
    """The config inside a segment, where the segment column is constant and so can explain nothing.

    Profiles go too, since a segment need not have their levels, and the backtest is for the whole report alone.
    """
    column = config.segments
    logrank = config.logrank.model_copy(update={"strata": _without(column, config.logrank.strata)})
    changes = {"groups": _without(column, config.groups), "model": _model_without(column, config.model)}
    changes["experiment"] = None if config.experiment and config.experiment.arm == column else config.experiment
    return config.model_copy(update=changes | {"logrank": logrank, "profiles": {}, "backtest": None, "segments": None})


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

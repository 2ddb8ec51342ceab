"""A forecaster as a file of data: arrays, and JSON that says how they fit together. Nothing in it can be run.

Runs are kept for years, so the names of these classes and of their fields are a file format. Add fields with defaults.
"""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np

from survpipe.forecast.after_silence import AfterSilence
from survpipe.forecast.cox.extended import ExtendedModel
from survpipe.forecast.cox.forecaster import CoxForecaster
from survpipe.forecast.cox.rates import Tail
from survpipe.forecast.cox.steps import Steps
from survpipe.forecast.flexible.calendar import Calendar
from survpipe.forecast.flexible.cause_shares import CauseShares
from survpipe.forecast.flexible.forecaster import FlexibleForecaster
from survpipe.forecast.flexible.inputs import Input
from survpipe.forecast.flexible.known_ends import KnownEnds
from survpipe.forecast.flexible.layout import Layout
from survpipe.forecast.flexible.phases import Phases
from survpipe.forecast.flexible.pieces import Period
from survpipe.forecast.flexible.side_effects import SideEffects
from survpipe.forecast.flexible.side_features import Feature
from survpipe.forecast.flexible.terms import Terms
from survpipe.forecast.flexible.trees import Trees
from survpipe.forecast.interface import Forecaster
from survpipe.forecast.silences import Silences
from survpipe.model.covariates import Categorical, Numeric
from survpipe.model.design import Design, Term
from survpipe.model.fitted import FittedModel

_PARTS = (
    *(CoxForecaster, ExtendedModel, FittedModel, Design, Term, Numeric, Categorical, Steps, Tail),
    *(FlexibleForecaster, Period, Layout, Input, Terms, Phases, Calendar, Trees, SideEffects, Feature, KnownEnds),
    *(CauseShares, AfterSilence, Silences),
)
_BY_NAME = {part.__name__: part for part in _PARTS}


def save(forecaster: Forecaster, path: Path) -> None:
    arrays: dict[str, Any] = {}
    description = json.dumps(_described(forecaster, arrays))
    with path.open("wb") as file:
        np.savez_compressed(file, description=np.frombuffer(description.encode(), np.uint8), **arrays)


def load(path: Path) -> Forecaster:
    """Raises OSError or ValueError if the file is missing or damaged."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return _restored(json.loads(arrays["description"].tobytes()), arrays)
    except (BadZipFile, ZlibError, EOFError, LookupError, TypeError) as error:
        raise ValueError(f"{path.name} holds no forecaster.") from error


def _described(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name := f"array_{len(arrays)}"] = value
        return {"array": name}
    if is_dataclass(value):
        parts = {field.name: _described(getattr(value, field.name), arrays) for field in fields(value)}
        return {"part": type(value).__name__, "fields": parts}
    if isinstance(value, tuple | list):
        return [_described(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _restored(value: Any, arrays: Any) -> Any:
    if isinstance(value, list):
        return tuple(_restored(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    return _BY_NAME[value["part"]](**{name: _restored(item, arrays) for name, item in value["fields"].items()})

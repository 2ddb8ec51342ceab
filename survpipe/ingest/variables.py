"""Reads the columns that explain or divide the customers, as numbers or as levels."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats
from survpipe.base.errors import Refusal
from survpipe.base.names import NULL_WORDS
from survpipe.config.rules import mentions
from survpipe.config.schema import Config
from survpipe.data.synonyms import merge_synonyms
from survpipe.ingest import limits
from survpipe.ingest.histories.roles import AMOUNTS, TIMES
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.parsing.labels import read_labels, without_unused
from survpipe.ingest.parsing.numbers import Notation, numbers_if_numeric
from survpipe.ingest.problems import Problems, no_values

UNKNOWN = "unknown"

_COVARIATES = ("model.covariates", "forecast.covariates")
_MAX_LEVELS = {
    "forecast.covariates": limits.MAX_COVARIATE_LEVELS,
    "experiment.arm": limits.MAX_SEGMENTS,
    "model.covariates": limits.MAX_COVARIATE_LEVELS,
    "groups": limits.MAX_GROUP_LEVELS,
    "segments": limits.MAX_SEGMENTS,
    "model.strata": limits.MAX_ROWS,
    "logrank.strata": limits.MAX_ROWS,
}
_FEW_LEVELS = 50
_AS_WRITTEN = {"segments", "experiment.arm", "model.cluster"}  # their levels name folders, arms and accounts


@dataclass
class Variables:
    numbers: dict[str, Floats] = field(default_factory=dict)
    labels: dict[str, pd.Categorical] = field(default_factory=dict)


def variable_names(config: Config) -> list[str]:
    """The columns that explain or divide the customers. An id that is also the cluster is not read again."""
    names = (name for key, name in mentions(config) if _is_variable(key) and name != config.data.id)
    return list(dict.fromkeys(names))


def _is_variable(key: str) -> bool:
    return not key.startswith("data.") and key != "forecast.keep"


def number_columns(config: Config) -> set[str]:
    """The columns whose text is not needed if they turn out to hold numbers."""
    numeric_keys = (*_COVARIATES, *(f"data.{key}" for key in (*TIMES, *AMOUNTS)))
    as_text = {name for key, name in mentions(config) if key not in numeric_keys}
    return {name for _, name in mentions(config)} - as_text - set(config.model.categorical if config.model else [])


def read_variables(columns: dict[str, Column], config: Config, notation: Notation, problems: Problems) -> Variables:
    """Empties `columns` on the way, so that the table is never in memory twice."""
    keys_of: dict[str, list[str]] = {}
    for key, name in mentions(config):
        keys_of.setdefault(name, []).append(key)
    variables = Variables()
    while columns:
        column = columns.pop(next(iter(columns)))
        with problems.collected():
            _read(column, list(filter(_is_variable, keys_of[column.name])), config, notation, variables)
    return variables


def _read(column: Column, keys: list[str], config: Config, notation: Notation, variables: Variables) -> None:
    name, categorical = column.name, config.model.categorical if config.model else []
    if set(keys) & set(_COVARIATES) and name not in categorical:
        values = numbers_if_numeric(column, notation)
        if values is not None:
            variables.numbers[name] = _filled(name, values)
            keys = [key for key in keys if key not in _COVARIATES]
    if keys:
        variables.labels[name] = _levels(column, keys)


def read_causes(column: Column, event: Bools, scheduled_end: np.ndarray | None) -> pd.Categorical:
    """Each churner's cause, which is `unknown` where none is given, and any that is given for a scheduled end."""
    ends = event if scheduled_end is None else event | ~np.isnat(scheduled_end)
    missing = (*column.missing, *NULL_WORDS, UNKNOWN)
    given = read_labels(Column(column.name, column.cells.filter(ends), missing))
    codes = np.full(len(event), -1, dtype=np.int32)
    codes[ends] = given.codes
    codes[event & (codes < 0)] = len(given.categories)
    return without_unused(pd.Categorical.from_codes(codes, [*given.categories, UNKNOWN]))


def _filled(name: str, values: Floats) -> Floats:
    if np.isnan(values).all():
        raise Refusal(no_values(name))
    return values


def _levels(column: Column, keys: list[str]) -> pd.Categorical:
    limited = [key for key in keys if key in _MAX_LEVELS]
    for key in limited:
        # Spellings merge, but not tenfold: an id is refused before any work is spent on it.
        if len(column.distinct) > 10 * _MAX_LEVELS[key]:
            _check_levels(column, key, len(column.distinct))
    labels = read_labels(column)
    # `score` reads its columns as mere strata, and leaves their spellings for the forecaster to match.
    if not _AS_WRITTEN.intersection(keys) and keys != ["logrank.strata"]:
        labels = merge_synonyms(labels)
    if len(labels.categories) == 0:
        raise Refusal(no_values(column.name))
    for key in limited:
        _check_levels(column, key, len(labels.categories))
    return labels


def _check_levels(column: Column, key: str, levels: int) -> None:
    share = 0.9 if key.endswith("strata") else 0.5  # matched pairs are strata, but ids must stay out of the tables
    if levels > _MAX_LEVELS[key]:
        cause = f"the limit for {key} is {_MAX_LEVELS[key]:,}"
    elif levels > max(_FEW_LEVELS, share * len(column)):
        cause = f"only {len(column):,} rows, too few for {key}"
    else:
        return
    raise Refusal(
        f"column '{column.name}' has {levels:,} levels, and {cause}. If it is an id, a date or free text, leave it "
        "out; if it is an amount, make it plain numbers and use it as a covariate; otherwise merge its levels."
    )

"""Reads the rows, with dates or without, and gives the customer table its covariates."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from survpipe.base.arrays import Bools, Ints
from survpipe.base.errors import Refusal
from survpipe.config.rules import mentions
from survpipe.config.schema import Config
from survpipe.ingest.formats.source import Source, read_filled
from survpipe.ingest.histories.reshaping import merged
from survpipe.ingest.histories.result import Histories
from survpipe.ingest.histories.roles import is_ignored, without
from survpipe.ingest.histories.undated import read_undated
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.parsing.labels import without_unused
from survpipe.ingest.problems import Problems
from survpipe.ingest.variables import Variables, number_columns, read_causes, read_variables, variable_names


def read_histories(source: Source, positions: Mapping[str, int], config: Config, problems: Problems) -> Histories:
    """A covariate that cannot be read is left out, and adds to `problems`. Without the outcome, this refuses."""
    data = config.data
    if any(key.startswith("data.") and name not in positions for key, name in mentions(config)):
        raise Refusal()
    names = [name for name in variable_names(config) if name in positions]
    kept = [name for key, name in mentions(config) if key == "forecast.keep" and name in positions]
    endings = list(dict.fromkeys([*kept, *filter(None, [data.cause])]))
    histories, variables = (_dated if data.is_dated else _undated)(source, positions, config, names, endings, problems)
    numbers, labels = variables.numbers, variables.labels
    for name in numbers:  # in place, so that the table is never in memory twice
        numbers[name] = numbers[name][histories.pick]
    for name in labels:
        labels[name] = without_unused(labels[name][histories.pick])
    event, scheduled_end = histories.customers.event, histories.customers.scheduled_end
    customers = replace(
        histories.customers,
        numbers=numbers,
        labels=labels,
        cause=read_causes(histories.endings[data.cause], event, scheduled_end) if data.cause else None,
        kept={name: histories.endings[name].text.to_pandas().astype(str) for name in kept},
    )
    if not histories.is_split:
        return replace(histories, customers=customers)
    customers, is_left = merged(customers)
    counts = None if histories.counts is None else histories.counts[is_left]
    return replace(histories, customers=customers, places=histories.places[is_left], counts=counts)


def _undated(
    source: Source,
    positions: Mapping[str, int],
    config: Config,
    names: list[str],
    endings: list[str],
    problems: Problems,
) -> tuple[Histories, Variables]:
    columns, places, ignored = _whole_columns(source, positions, config)
    unreadable = Problems()
    with unreadable.collected():
        histories = read_undated(source, columns, places, ignored, config.data, endings)
    problems += unreadable
    columns = {name: columns[name] for name in names}
    variables = read_variables(columns, config, source.notation, problems)
    unreadable.refuse()
    return histories, variables


def _whole_columns(
    source: Source, positions: Mapping[str, int], config: Config
) -> tuple[dict[str, Column], Ints, Bools]:
    """The columns, where in the source their rows are, and which of those are ignored and therefore blank."""
    numeric = {positions[name] for name in number_columns(config) if name in positions}
    read, places = read_filled(source, list(positions.values()), numeric)
    cells = dict(zip(positions, read, strict=True))
    ignored, missing = is_ignored(cells, config.data), tuple(config.data.missing)
    return {name: Column(name, without(cells[name], ignored), missing) for name in cells}, places, ignored


def _dated(
    source: Source,
    positions: Mapping[str, int],
    config: Config,
    names: list[str],
    endings: list[str],
    problems: Problems,
) -> tuple[Histories, Variables]:
    """Covariates are parsed only in the rows that are in force at some time."""
    from survpipe.ingest.histories.changes import carried
    from survpipe.ingest.histories.dated import read_dated
    from survpipe.ingest.histories.spool import Spool

    data = config.data
    keys = [data.id, *[data.subscription, data.date, data.event, data.currency_column] * (data.rows == "changes")]
    whole = list(dict.fromkeys([*filter(None, keys), *names, *endings]))
    with tempfile.TemporaryDirectory(prefix="survpipe-") as folder:
        spool = Spool(source, positions, whole, data, Path(folder))
        histories = read_dated(source, spool, data, names, endings)
        places, sequence = np.unique(histories.places), histories.sequence
        columns = carried(spool, places, names, sequence) if sequence else spool.columns(places, names)
    return histories, read_variables(columns, config, source.notation, problems)

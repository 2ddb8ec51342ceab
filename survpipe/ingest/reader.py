"""From a config to the validated customer table."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Ints
from survpipe.base.errors import Refusal
from survpipe.config.rules import mentions
from survpipe.config.schema import Config
from survpipe.config.source import Data
from survpipe.data.customers import METHOD, Customers, Facts
from survpipe.ingest.checks.leaks import find_leaks
from survpipe.ingest.checks.settings import check_model_size, unmet_settings
from survpipe.ingest.formats.header import locate
from survpipe.ingest.formats.source import Source, open_source, read_filled
from survpipe.ingest.histories.identity import Identity, find_duplicates, kind_of_repeats, read_ids, row_numbers
from survpipe.ingest.histories.outcome import Outcome, check_usable, read_outcome
from survpipe.ingest.histories.times import default_horizons
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.parsing.labels import without_unused
from survpipe.ingest.problems import Problems, about
from survpipe.ingest.summary import summary_tables
from survpipe.ingest.variables import Variables, number_columns, read_variables


@dataclass(frozen=True)
class Reading:
    customers: Customers
    excluded: pd.DataFrame  # row, id, reason
    tables: dict[str, pd.DataFrame]  # aggregates, by name
    description: str  # how the file was understood


@dataclass(frozen=True)
class Rows:
    """Every row's identity and outcome, and which rows the analysis can use."""

    identity: Identity
    outcome: Outcome
    reason: Ints  # see `Outcome.first_exclusion`
    duplicate: Bools

    @property
    def usable(self) -> Bools:
        return (self.reason < 0) & ~self.duplicate

    def excluded(self) -> pd.DataFrame:
        rows = np.flatnonzero((self.reason >= 0) & ~self.duplicate)
        reasons = pd.Index([exclusion.reason for exclusion in self.outcome.exclusions])
        return pd.DataFrame({"row": rows + 1, "id": self.identity.id.array[rows], "reason": reasons[self.reason[rows]]})


def read(config: Config, source: Path | None) -> Reading:
    data = config.data
    with _file_of(data, source) as path, about("data.sql" if data.sql else data.path or "data.simulate"):
        return read_source(config, open_source(path, data, {name for _, name in mentions(config)}))


@contextmanager
def _file_of(data: Data, given: Path | None) -> Iterator[Path]:
    """Outside a workflow, a query or a simulation has no file yet."""
    if path := given or data.path:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "source.parquet")
        if data.sql:
            from survpipe.ingest.formats.sql import snapshot_query

            snapshot_query(data.sql, path)
        elif data.simulate:
            from survpipe.ingest.simulation import simulate

            simulate(**data.simulate.model_dump()).customers.to_parquet(path, index=False)
        yield path


def read_source(config: Config, source: Source) -> Reading:
    problems = Problems()
    columns, places = _columns(config, source, problems)
    rows = None
    if all(name in columns for key, name in mentions(config) if key.startswith("data.") and key != "data.revenue"):
        with problems.collected():
            rows = _read_rows(columns, config.data, source, places)
    variables = read_variables(columns, config, source.notation, problems)
    if rows is not None:
        with problems.collected():
            check_usable(rows.outcome, rows.reason, ~rows.duplicate, config.data)
    if rows is None or not rows.usable.any():
        problems.refuse()
    assert rows is not None
    customers = _assemble(rows, variables, config)
    problems += unmet_settings(customers, config)
    model = config.model
    leaks = {}
    if model:
        with problems.collected():
            check_model_size(customers, model)
            leaks = find_leaks(customers, model.covariates, config.seed)
    problems += (
        f"covariate '{name}' already contains the outcome: it {evidence}. Remove it from model.covariates or, if "
        "its values were known before the outcome, list it under model.trusted."
        for name, evidence in leaks.items()
        if model and name not in model.trusted
    )
    problems.refuse()
    excluded, duplicates = rows.excluded(), int(rows.duplicate.sum())
    tables = summary_tables(
        customers, config, excluded=excluded, duplicates=duplicates, read_as=rows.outcome.read_as, leaks=leaks
    )
    return Reading(customers, excluded, tables, source.description)


def _columns(config: Config, source: Source, problems: Problems) -> tuple[dict[str, Column], Ints]:
    positions = locate(source.names, mentions(config), problems)
    if not positions:
        problems.refuse()
    numeric = {positions[name] for name in number_columns(config) if name in positions}
    with problems.collected():
        cells, places = read_filled(source, list(positions.values()), numeric)
        missing = tuple(config.data.missing)
        return {name: Column(name, column, missing) for name, column in zip(positions, cells, strict=True)}, places
    raise Refusal(*problems)


def _read_rows(columns: dict[str, Column], data: Data, source: Source, places: Ints) -> Rows:
    problems = Problems()
    with problems.collected():
        identity = read_ids(columns[data.id]) if data.id else row_numbers(len(places))
    with problems.collected():
        outcome = read_outcome(columns, data, source.notation)
    problems.refuse()
    duplicate = find_duplicates(
        identity.customer, outcome, lambda rows: source.read(range(len(source.names)), rows=places[rows])
    )
    return Rows(identity, outcome, outcome.first_exclusion(), duplicate)


def _assemble(rows: Rows, variables: Variables, config: Config) -> Customers:
    """The usable rows. `variables` is trimmed in place, a column at a time."""
    data, model, outcome, usable = config.data, config.model, rows.outcome, rows.usable
    keep: Bools | slice = slice(None) if usable.all() else usable
    numbers, labels = variables.numbers, variables.labels
    for name in numbers:
        numbers[name] = numbers[name][keep]
    for name in labels:
        labels[name] = without_unused(labels[name][keep])
    ids = rows.identity.id[keep].reset_index(drop=True)
    customer = rows.identity.customer[keep]
    customer = (np.cumsum(np.bincount(customer) > 0) - 1)[customer]
    if model and model.cluster and model.cluster == data.id:
        labels[model.cluster] = pd.Categorical(ids)
    duration = outcome.duration[keep]
    entry, revenue, start_date = (
        None if values is None else values[keep] for values in (outcome.entry, variables.revenue, outcome.start_date)
    )
    customers = Customers(
        facts=Facts([], [], 0, repeats=kind_of_repeats(customer, entry if data.entry else None, duration)),
        id=ids,
        row=np.flatnonzero(usable) + 1,
        customer=customer,
        duration=duration,
        event=outcome.event[keep],
        entry=entry,
        revenue=revenue,
        start_date=start_date,
        numbers=numbers,
        labels=labels,
    )
    return replace(customers, facts=_facts(customers, config))


def _facts(customers: Customers, config: Config) -> Facts:
    data, covariates = config.data, config.model.covariates if config.model else []
    horizons = config.horizons or default_horizons(customers.duration[customers.is_latest()], data.time_unit)
    return Facts(
        groups=[name for name in covariates if name not in customers.numbers]
        if config.groups is None
        else config.groups,
        horizons=horizons,
        forecast_horizon=config.forecast.horizon or horizons[0],
        repeats=customers.facts.repeats,
        has_ids=data.id is not None,
        as_of=str(data.as_of) if data.as_of else None,
        time_unit=data.time_unit,
        method=METHOD,
    )

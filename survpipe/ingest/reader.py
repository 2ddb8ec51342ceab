"""From a config to the validated customer table."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from survpipe.base.errors import Refusal
from survpipe.base.names import folded
from survpipe.config.rules import mentions, trusted_columns
from survpipe.config.schema import Config
from survpipe.config.source import Data
from survpipe.data.customers import METHOD, Customers, Facts
from survpipe.ingest import limits
from survpipe.ingest.checks.giveaways import confirmed_table, find_doubts, unconfirmed
from survpipe.ingest.checks.leaks import find_leaks, find_marks_of_staying
from survpipe.ingest.checks.leaks_of_leaks import find_bands
from survpipe.ingest.checks.privacy import exposing_columns
from survpipe.ingest.checks.settings import check_model_size, unmet_settings
from survpipe.ingest.formats.date_parts import parts_of
from survpipe.ingest.formats.header import locate
from survpipe.ingest.formats.source import Source, open_source
from survpipe.ingest.histories.assembly import read_histories
from survpipe.ingest.histories.reshaping import repeated
from survpipe.ingest.histories.result import Histories
from survpipe.ingest.histories.times import default_ahead, default_horizons
from survpipe.ingest.histories.window import followed_for
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.problems import Problems, about
from survpipe.ingest.summary import summary_tables, tables_by_month

_ABOUT_ENDS = ("event", "gone_by", "cause", "notice_date", "cancel_at_period_end", "period_end")


@dataclass(frozen=True)
class Reading:
    customers: Customers
    excluded: pd.DataFrame  # row, id, reason, and with `segments` segment
    tables: dict[str, pd.DataFrame]  # aggregates, by name
    description: str  # how the file was understood


def read(config: Config, source: Path | None, active_only: bool = False) -> Reading:
    data = config.data
    with _file_of(data, source) as path, about("data.sql" if data.sql else data.path or "data.simulate"):
        opened = open_source(path, data, {name for _, name in mentions(config)})
        if active_only:
            return _read_active(config, opened)
        reading = read_source(config, opened)
        return replace(reading, tables=reading.tables | tables_by_month(reading.customers, config))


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
    """Without the tables by month, which `init` does not need of the many configs that it tries."""
    problems, data = Problems(), config.data
    histories = _histories(config, source, problems)
    doubts = find_doubts(source, histories, data)
    problems += unconfirmed(doubts, data)
    customers = _finished(histories, config)
    if not customers.event.any():
        problems.append(_nobody_churned(data))
    problems += unmet_settings(customers, config)
    shown = {name for key, name in mentions(config) if key not in ("model.cluster", "data.id", "forecast.keep")}
    problems += exposing_columns(customers, set(customers.labels) - shown, data.cause)
    leaks = _leaks(customers, config, problems)
    problems.refuse()
    used = {folded(part) for _, name in mentions(config) for part in (name, *parts_of(name))}
    unread = [name for name in source.names if folded(name) not in used and not name.startswith("__index_level_")]
    tables = summary_tables(customers, config, histories.tally, read_as=histories.read_as, leaks=leaks, unread=unread)
    if data.confirmed:
        tables["confirmed_checks"] = confirmed_table(doubts, data)
    return Reading(customers, _excluded(source, histories, config.segments), tables, source.description)


def _read_active(config: Config, source: Source) -> Reading:
    """Such a file need not have the columns that tell of churn, and its outcomes are not checked."""
    problems, data, present = Problems(), config.data, set(map(folded, source.names))
    optional = (*_ABOUT_ENDS, "end_date") if data.rows == "subscriptions" else _ABOUT_ENDS
    absent = [key for key in optional if folded(getattr(data, key) or "") not in present]
    config = config.with_data(**dict.fromkeys(absent))
    histories = _histories(config, source, problems)
    doubts = find_doubts(source, histories, config.data)
    problems += unconfirmed({name: doubts[name] for name in doubts if name.startswith(("mixed", "totals"))}, data)
    problems.refuse()
    return Reading(_finished(histories, config), _excluded(source, histories, None), {}, source.description)


def _histories(config: Config, source: Source, problems: Problems) -> Histories:
    """Refuses only if the rows cannot be read at all, so that one run reports every problem."""
    if positions := locate(source.names, mentions(config), problems):
        with problems.collected():
            histories = read_histories(source, positions, config, problems)
            with problems.collected():
                histories.tally.check(config.data)
            return histories
    raise Refusal(*dict.fromkeys(problems))


def _excluded(source: Source, histories: Histories, segments: str | None) -> pd.DataFrame:
    excluded = histories.tally.excluded.drop(columns="place")
    if not segments:
        return excluded
    position = locate(source.names, [("segments", segments)], Problems())[segments]
    (cells,) = source.read([position], rows=histories.tally.excluded["place"].to_numpy())
    levels = {folded(level): level for level in histories.customers.labels[segments].categories}
    texts = (text or "" for text in Column(segments, cells).text.to_pylist())
    return excluded.assign(segment=pd.array([levels.get(folded(text), text) for text in texts], dtype=str))


def _nobody_churned(data: Data) -> str:
    if data.is_log:
        return (
            f"nobody churned according to column '{data.date}' up to data.as_of, so there is nothing to estimate. "
            "Check data.grace_days. If former customers keep getting rows, name their status in data.event, or list "
            "the value that marks them, such as a revenue of 0, in data.ignore."
        )
    key = "gone_by" if data.gone_by else "event"
    where = f"'{getattr(data, key)}' (data.{key})" if data.duration else f"'{data.end_date}' up to data.as_of"
    return (
        f"nobody churned according to column {where}, so there is nothing to estimate. "
        "Check its coding (data.churned, data.active), and that the export includes former customers."
    )


def _leaks(customers: Customers, config: Config, problems: Problems) -> dict[str, str]:
    model, leaks = config.model, {}
    keys = dict.fromkeys(config.forecast.covariates, "forecast.covariates")
    keys |= dict.fromkeys(model.covariates if model else [], "model.covariates")
    with problems.collected():
        if model:
            check_model_size(customers, model)
        leaks = find_leaks(customers, list(keys), config.seed) if keys else {}
        refused = [name for name in leaks if name not in trusted_columns(config)]
        leaks |= find_bands(customers, [name for name in keys if name not in leaks], refused)
        if not model and config.forecast.method == "auto" and customers.gone_by is None:
            # The groups are then the forecast's covariates.
            leaks |= find_marks_of_staying(
                customers, [name for name in customers.facts.groups if name not in keys], config.seed
            )
    problems += (
        f"{'covariate' if name in keys else 'group'} '{name}' already contains the outcome: it {evidence}. Remove it "
        f"from {keys.get(name, 'groups')} or, if its values were known before the outcome, list it under model.trusted."
        for name, evidence in leaks.items()
        if name not in trusted_columns(config)
    )
    return leaks


def _finished(histories: Histories, config: Config) -> Customers:
    customers = histories.customers if histories.counts is None else repeated(histories.customers, histories.counts)
    limits.check_shape(rows=len(customers))
    if config.data.window and config.data.event:  # in a file to score that lacks the flag, the tenure is today's
        customers = followed_for(config.data.window, customers)
    if config.model and config.data.id and config.model.cluster == config.data.id:
        customers.labels[config.data.id] = pd.Categorical(customers.id)
    return replace(customers, facts=_facts(customers, config))


def _facts(customers: Customers, config: Config) -> Facts:
    data, covariates = config.data, config.model.covariates if config.model else []
    seen = customers.duration if customers.gone_by is None else np.fmax(customers.duration, customers.gone_by)
    horizons = config.horizons or default_horizons(seen[customers.is_latest()], data.time_unit)
    return replace(
        customers.facts,
        groups=[name for name in covariates if name not in customers.numbers]
        if config.groups is None
        else config.groups,
        horizons=horizons,
        forecast_horizon=config.forecast.horizon
        or (horizons[0] if config.horizons else default_ahead(horizons, data.time_unit)),
        has_ids=data.id is not None,
        as_of=str(data.as_of) if data.as_of else None,
        time_unit=data.time_unit,
        method=METHOD,
    )

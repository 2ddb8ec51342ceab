"""The action list of another file, by a finished run's forecaster. Nothing is fitted."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from survpipe.base.errors import Refusal
from survpipe.config.model import Logrank
from survpipe.config.rules import mentions
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.data.side_tables import SideTable
from survpipe.data.tables import read_csv, write_csv
from survpipe.forecast.advice.actions import action_list
from survpipe.forecast.flexible.side_features import Feature, rows_of
from survpipe.forecast.forecast import Forecast
from survpipe.forecast.interface import Forecaster
from survpipe.forecast.published import stored_forecaster
from survpipe.forecast.renewals import INTERVAL
from survpipe.ingest import read_customers
from survpipe.ingest.formats.header import locate
from survpipe.ingest.formats.source import Source, open_source
from survpipe.ingest.histories.records import starts_later
from survpipe.ingest.parsing.cells import is_blank
from survpipe.ingest.problems import Problems, about
from survpipe.ingest.side_tables import read_side_table
from survpipe.stats.core.threads import one_blas_thread

_MOST_FRESH_DAYS = 7


def score_to(target: Path | None, run: Path, file: Path, side_files: Sequence[Path], as_of: date | None) -> str:
    """Writes the list to a new file or to standard output, and returns text that says what was scored."""
    if target and target.exists():
        raise Refusal(f"{target}: exists already. Name a new file.")
    table, notes = score(run, file, side_files, as_of)
    with TemporaryDirectory() as folder:
        write_csv(path := target or Path(folder, "list.csv"), table)
        if not target:
            sys.stdout.write(path.read_bytes().decode())
    day = f" as of {table['as_of'].iloc[0]}" if len(table) and table["as_of"].iloc[0] else ""
    return f"Active customers scored{day}: {len(table):,}. {notes}"


@one_blas_thread()
def score(
    run: Path, file: Path, side_files: Sequence[Path] = (), as_of: date | None = None
) -> tuple[pd.DataFrame, str]:
    """The list, and a note of what was unusable or stale. By default the day and the side tables are the run's."""
    try:
        config = Config.model_validate(json.loads((run / "manifest.json").read_bytes())["config"])
        forecaster, summary = stored_forecaster(run, config), read_csv(run / "tables/forecast_summary.csv").iloc[0]
    except (OSError, ValueError, LookupError):
        raise Refusal(
            f"{run}: holds no forecast that can be read. Name a finished run, such as results/latest."
        ) from None
    if side_files and len(side_files) != len(config.events):
        raise Refusal(
            f"the run has {len(config.events)} side tables in `events`. Name them all, in that order, or none."
        )
    config = config.with_data(path=file, sql=None, simulate=None, as_of=as_of or config.data.as_of)
    settings = {"horizon": float(summary["horizon"]), "value_horizon": summary.get("value_horizon")}
    config = config.model_copy(update={"forecast": config.forecast.model_copy(update=settings)})
    customers, excluded = _read(file, config, forecaster.reads)
    tables = _side_tables(forecaster, config, side_files)
    customers = forecaster.prepared(customers, tables)
    notes = "\n".join([f"Unusable rows: {excluded:,}.", *_stale(customers, tables)])
    return action_list(Forecast(customers, config, forecaster)), notes


def _stale(customers: Customers, tables: Sequence[SideTable]) -> Iterator[str]:
    for table in tables:
        lags = customers.numbers[Feature(rows_of(table.name), "lag", "").name][customers.is_active()]
        if (lag := int(lags.max(initial=0))) > _MOST_FRESH_DAYS:
            last = np.datetime64(str(customers.facts.as_of)) - lag
            yield (
                f"The side table '{table.name}' ends on {last}, {lag:,} days earlier, so the list knows nothing of "
                "it since. Name a fresh one after the file."
            )


def _read(file: Path, config: Config, reads: dict[str, bool]) -> tuple[Customers, int]:
    """Each column as the run read it, whatever this file's cells look like. In a short file, one may be all blank."""
    with about(file):
        source = open_source(file, config.data, [*reads, *(name for _, name in mentions(Config(data=config.data)))])
        places = locate(source.names, (("", name) for name in reads), Problems())
        blank = _blank_columns(source, places)
    numbers, labels = ([name for name in reads if reads[name] == kind and name not in blank] for kind in (True, False))
    forecast, logrank = config.forecast.model_copy(update={"covariates": numbers}), Logrank(strata=labels)
    horizons = config.horizons or [forecast.horizon or 1.0]
    narrowed = Config(data=config.data, forecast=forecast, logrank=logrank, horizons=horizons)
    try:
        reading = read_customers(narrowed, file, active_only=True)
    except Refusal as refusal:
        raise Refusal(*(_for_score(problem, file, config) for problem in refusal.problems)) from None
    customers = reading.customers
    if texts := [name for name in numbers if name not in customers.numbers]:
        raise Refusal(*(f"{file}: column '{name}' holds text, but the run read it as numbers." for name in texts))
    no_number, no_label = np.full(len(customers), np.nan), pd.Categorical.from_codes(np.full(len(customers), -1), [""])
    all_numbers = {**customers.numbers, **{name: no_number for name in blank if reads[name]}}
    all_labels = customers.labels | {name: no_label for name in blank if not reads[name]}
    return replace(customers, numbers=all_numbers, labels=all_labels), len(reading.excluded)


def _blank_columns(source: Source, places: dict[str, int]) -> set[str]:
    """In batches, since a log may be larger than memory."""
    blank = set(places)
    for batch in source.batches(list(places.values())) if places else ():
        blank -= {name for name, cells in zip(places, batch, strict=True) if not is_blank(cells).all()}
        if not blank:
            break
    return blank


def _for_score(problem: str, file: Path, config: Config) -> str:
    """The run's config is fixed, so a problem must not send its reader there."""
    if config.data.is_dated and starts_later(config.data).remedy in problem:
        return f"{file}: has rows that start after {config.data.as_of}. Give the day of this export with --as-of."
    problem = re.sub(r"(logrank\.strata|forecast\.covariates) names", "the forecast needs", problem)
    return problem.replace("data.as_of", "--as-of")


def _side_tables(forecaster: Forecaster, config: Config, files: Sequence[Path]) -> list[SideTable]:
    if set(forecaster.columns) <= {*forecaster.reads, INTERVAL}:
        return []
    fresh = [
        own.model_copy(update={"name": own.title, "path": file})
        for own, file in zip(config.events, files, strict=False)
    ]
    return [read_side_table(events, config.data) for events in fresh or config.events]

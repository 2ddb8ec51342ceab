"""Runs the SQL that turns records into periods, spells and their pieces."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from survpipe.config.source import Data
from survpipe.data.customers import NAMELESS
from survpipe.ingest.database import Database, database, run_sql, set_variables
from survpipe.ingest.formats.source import Source
from survpipe.ingest.histories.exclusions import IGNORED, Exclusion, Tally
from survpipe.ingest.histories.identity import copies_among
from survpipe.ingest.histories.log import Log
from survpipe.ingest.histories.records import NEVER, REPORTED_LATER, left_before, starts_later

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Joined:
    """Rows are given by their places in the source."""

    spells: Arrays  # starts, ends, last_row, periods; in the order of the rows that open them
    pieces: Arrays  # spell (a place in `spells`), day, row, revenue; in order
    days: np.ndarray  # the distinct days on which rows start, up to `as_of`
    tally: Tally


def join(source: Source, log: Log, covariates: list[str]) -> Joined:
    data = log.data
    with database() as db:
        reasons = log.load(db, covariates)
        place = {exclusion.reason: place for place, exclusion in enumerate(reasons)}
        silence = data.grace if data.rows == "activity" else 0
        set_variables(
            db,
            as_of=data.as_of,
            never=NEVER,
            backdated=data.backdated,
            bridge=data.grace - (data.rows == "activity"),  # a visit's period ends the day after it
            silence=silence,
            reported_later=place[REPORTED_LATER],
        )
        _find_superseded(db, source, data)
        db.execute("CREATE VIEW counted AS FROM records ANTI JOIN superseded USING (row)")
        db.execute("CREATE VIEW usable AS FROM counted WHERE reason IS NULL")
        run_sql(db, "invoices" if data.rows == "payments" and data.end_date else data.rows, "runs", "spells")
        set_variables(db, opening=data.observed_from, first_reason=len(reasons))
        run_sql(db, "outside", "pieces")
        reasons += [starts_later(data), left_before(data)]
        return Joined(
            _arrays(db, "SELECT starts, ends, last_row, periods FROM spells ORDER BY spell"),
            _arrays(
                db,
                "SELECT dense_rank() OVER (ORDER BY spell) - 1 AS spell, day, row, revenue::DOUBLE AS revenue "
                "FROM pieces ORDER BY 1, 2",
            ),
            _arrays(db, "SELECT DISTINCT starts FROM records WHERE starts <= getvariable('as_of') ORDER BY 1")[
                "starts"
            ],
            _tally(db, log, reasons),
        )


def _find_superseded(db: Database, source: Source, data: Data) -> None:
    """A payment or a snapshot is a duplicate only if it equals another in every column, read or not."""
    if data.rows == "subscriptions":
        run_sql(db, "versions")
        return
    rows = np.zeros(0, dtype=np.int64)
    if data.rows != "activity" or data.revenue:
        run_sql(db, "twins")
        twins = _arrays(db, "SELECT row, twin FROM twins ORDER BY row")
        rows = twins["row"][copies_among(source, twins["row"], twins["twin"])]
    db.register("superseded", pa.table({"row": rows}))


def _tally(db: Database, log: Log, reasons: list[Exclusion]) -> Tally:
    names = pd.Index([exclusion.reason for exclusion in reasons])
    left_out = _arrays(
        db,
        f"SELECT row, reason FROM counted WHERE reason <> {names.tolist().index(IGNORED)} "
        "UNION ALL SELECT row, reason FROM outside ORDER BY row",
    )
    rows = log.spool.data_rows(left_out["row"])
    ids = pd.Series(rows).astype(str)
    if name := log.data.id:
        ids = log.spool.columns(left_out["row"], [name])[name].text.to_pandas().astype(str).fillna(NAMELESS + ids + ")")
    excluded = pd.DataFrame({"row": rows, "id": ids, "reason": names[left_out["reason"]], "place": left_out["row"]})
    (duplicates, used), *_ = db.execute(
        "SELECT (SELECT count(*) FROM superseded), (SELECT coalesce(sum(periods), 0) FROM spells)"
    ).fetchall()
    read = log.spool.rows
    return Tally(read, read - duplicates - used - len(excluded), duplicates, excluded, reasons)


def _arrays(db: Database, query: str) -> Arrays:
    table = db.sql(query).to_arrow_table()
    return {name: table[name].to_numpy() for name in table.column_names}

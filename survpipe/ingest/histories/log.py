"""A spooled source whose cells have been parsed, and its way into the database."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pandas.util import hash_array

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.config.source import Data
from survpipe.ingest.database import Database
from survpipe.ingest.histories import money
from survpipe.ingest.histories.changes import clock_of
from survpipe.ingest.histories.exclusions import Exclusion, first_reason
from survpipe.ingest.histories.money import Values
from survpipe.ingest.histories.records import Records
from survpipe.ingest.histories.roles import is_among, named
from survpipe.ingest.histories.spool import CELL, CODE, IS_IGNORED, Spool, encoded
from survpipe.ingest.parsing.cells import Column

_RECORDS = """
CREATE TABLE records (
    row INTEGER, customer VARCHAR, signed DATE, starts DATE, ends DATE, reported DATE,
    told BOOLEAN, revenue DECIMAL(18, 6), profile UBIGINT, reason TINYINT{}
)
"""
_OF_CHANGES = """,
    subscription UBIGINT, kind UBIGINT, clock DOUBLE, opens BOOLEAN, is_new BOOLEAN,
    amount DOUBLE, quantity DOUBLE, rate DOUBLE, months DOUBLE"""


@dataclass(frozen=True)
class Log:
    """A spooled source, and what its distinct cells mean."""

    spool: Spool
    meanings: Values
    data: Data
    four_weekly: bool = False  # most invoices cover 28 days, which are then no month

    @classmethod
    def of(cls, spool: Spool, meanings: Values, data: Data) -> Self:
        if not (data.rows == "payments" and data.end_date):
            return cls(spool, meanings, data)
        first = cls(spool, meanings, data)._records(next(spool.batches())[1])
        days = first.days("end_date") - first.signed
        return cls(spool, meanings, data, np.mean(days == np.timedelta64(28, "D")) > 0.5)

    def at(self, places: Ints) -> Records:
        """The records at these places, in any order."""
        distinct, inverse = np.unique(places, return_inverse=True)
        codes = self.spool.at(distinct, [CODE + name for name in dict.fromkeys(named(self.data).values())])
        return self._records(pa.table(codes).take(inverse))

    def load(self, db: Database, covariates: list[str]) -> list[Exclusion]:
        """Fills the table `records`, whose `reason` is a place in the list that is returned."""
        data = self.data
        db.execute(_RECORDS.format(_OF_CHANGES * (data.rows == "changes")))
        for places, table in self.spool.batches():
            customer, nameless = self._ids(places, table)
            records = self._records(table, nameless=nameless)
            tests, term = records.tests(table[IS_IGNORED].to_numpy()), records.term
            reason, revenue = first_reason(tests), money.revenue_per("month", records.values, term, data)
            if data.entry:  # such rows are intervals already, so only copies may come together
                customer = _spaced(customer, records.signed, records.values["entry"], records.ends, revenue)
            columns = {
                "row": places,
                "customer": customer,
                "signed": records.signed,
                "starts": records.starts,
                "ends": records.ends,
                "reported": records.days("date")
                if data.rows == "subscriptions"
                else pa.nulls(len(places), pa.date32()),
                "told": records.told,
                "revenue": _nullable(revenue, len(places)),
                "reason": pa.array(reason, mask=reason < 0),
                "profile": _fingerprints([_nullable(term, len(places)), *(table[CELL + name] for name in covariates)]),
            }
            if data.rows == "changes":
                columns |= self._of_changes(table, records)
            db.register("batch", pa.table(columns))
            db.execute("INSERT INTO records BY NAME FROM batch")
        db.unregister("batch")
        return [exclusion for exclusion, _ in tests]

    def _of_changes(self, table: pa.Table, records: Records) -> dict[str, object]:
        """Revenue comes in its factors, since a blank one keeps its value."""
        data, values = self.data, records.values
        factors = {"amount": values.get("revenue"), "quantity": values.get("quantity"), "months": records.term}
        if name := data.currency_column:
            currency = Column(name, table[CELL + name], tuple(data.missing))
            is_filled = currency.spread(~currency.is_null_word(currency.distinct), False)
            factors["rate"] = np.where(is_filled, values["currency_column"], np.nan)
        kinds = Column("kind", table[CELL + str(data.event or data.id)])
        opens = is_among(kinds, data.started or data.active) | (not data.event)
        return {
            "subscription": _fingerprints([table[CELL + str(data.subscription or data.id)]]),
            "kind": _fingerprints([kinds.cells]),
            "clock": clock_of(Column("date", table[CELL + str(data.date)])),
            "opens": opens,
            "is_new": opens & ~is_among(kinds, data.active if data.started else []),
            **{key: _nullable(factor, len(table)) for key, factor in factors.items()},
        }

    def _records(self, table: pa.Table, **more: np.ndarray) -> Records:
        values = {key: self.meanings[key][table[CODE + name].to_numpy()] for key, name in named(self.data).items()}
        return Records(values | more, self.data, self.four_weekly)

    def _ids(self, places: Ints, table: pa.Table) -> tuple[pa.ChunkedArray, Bools]:
        """The key by which rows join, and which rows have no id. Those stand alone, as does a row with a count."""
        data = self.data
        if not data.id or data.count:
            return pa.array(places).cast(pa.string()), np.ones(len(places), dtype=bool)
        column = Column(data.id, table[CELL + data.id], tuple(data.missing))
        ids = column.cells if pa.types.is_string(column.cells.type) else column.text
        nameless = column.is_null_word(ids) | ids.is_null().to_numpy()
        if nameless.any():
            ids = pc.if_else(nameless, _spaced("", places), ids)  # no id starts with a space
        return ids, nameless


def _fingerprints(columns: list[pa.ChunkedArray]) -> np.ndarray:
    """Equal for rows whose cells are equal. The database needs no more than that to see where something changes."""
    prints = np.zeros(len(columns[0]), dtype=np.uint64)
    for cells in (cells for cells in columns if cells.null_count < len(cells)):
        if pa.types.is_floating(cells.type):
            own = hash_array(cells.to_numpy())
        else:
            distinct, codes = encoded(cells)
            own = hash_array(distinct.to_numpy(), categorize=False)[codes]
        prints = hash_array(prints) ^ own
    return prints


def _spaced(*parts: object) -> pa.ChunkedArray:
    texts = (
        pa.array(part).cast(pa.string()) if isinstance(part, np.ndarray) else part for part in parts if part is not None
    )
    return pc.binary_join_element_wise(*texts, " ", null_handling="skip")


def _nullable(values: Floats | None, size: int) -> pa.ChunkedArray:
    return pa.chunked_array([pa.nulls(size, pa.float64()) if values is None else pa.array(values, from_pandas=True)])

"""Who each row is: ids, duplicates, and what the other repeats of an id mean."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.base.errors import Refusal
from survpipe.data.customers import NAMELESS, Repeats
from survpipe.ingest.formats.source import Source
from survpipe.ingest.parsing.cells import Column, as_text, flags


@dataclass(frozen=True)
class Identity:
    id: pd.Series
    customer: Ints


def row_numbers(rows: Ints) -> Identity:
    """Without ids, each data row is a customer, named by its number."""
    return Identity(_series(pa.array(rows).cast(pa.string())), np.arange(len(rows)))


def read_ids(column: Column) -> Identity:
    """Ids match exactly, since some systems tell them apart by letter case. A row without one stands alone."""
    nameless = column.spread(column.is_null_word(column.distinct), True)
    if nameless.all():
        raise Refusal(f"column '{column.name}' (data.id) has no values. Name another column, or remove the key.")
    repeated = column.counts > 1
    rounded = repeated.copy()
    rounded[repeated] = flags(pc.match_substring_regex(column.distinct.filter(repeated), r"^\d[.,]\d+[eE]\+\d+$"))
    if rounded.any():
        raise Refusal(
            f"column '{column.name}' (data.id) has ids that a spreadsheet rounded, so different customers look the "
            f"same: {column.examples(rounded)}. Use the original export, or remove data.id."
        )
    ids, customer = _series(column.text), column.codes.astype(np.int64)
    if nameless.any():
        rows = np.arange(1, len(ids) + 1) if column.rows is None else column.rows
        ids[nameless] = NAMELESS + row_numbers(rows).id[nameless] + ")"
        customer[nameless] = len(column.distinct) + np.arange(nameless.sum())
    return Identity(ids, customer)


def _series(text: pa.Array | pa.ChunkedArray) -> pd.Series:
    return text.to_pandas().rename("id")


def copies_among(source: Source, places: Ints, customer: ArrayLike) -> Bools:
    """Marks each of these rows that equals an earlier one of them in every column, read or not."""
    if not len(places):
        return np.zeros(0, dtype=bool)
    cells = source.read(range(len(source.names)), rows=places)
    return pd.DataFrame(dict(enumerate([customer, *map(_comparable, cells)]))).duplicated().to_numpy()


def _comparable(cells: pa.ChunkedArray) -> Ints:
    with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return pd.factorize(pc.utf8_lower(as_text(cells)).to_pandas())[0]
    return pd.factorize(pd.Series(cells.to_pylist()).map(repr))[0]


def kind_of_intervals(customer: Ints, entry: Floats | None, duration: Floats) -> Repeats:
    """What the repeats of an id mean where rows are not joined."""
    if np.bincount(customer).max() == 1:
        return "none"
    if entry is None:
        return "subscriptions"
    order = np.lexsort((entry, customer))
    overlaps = (np.diff(customer[order]) == 0) & (entry[order][1:] < duration[order][:-1])
    return "subscriptions" if overlaps.any() else "history"


def numbered(codes: Ints) -> Ints:
    """In the same order, from 0 and without gaps."""
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]

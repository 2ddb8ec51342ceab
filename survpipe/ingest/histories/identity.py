"""Who each row is: ids, duplicates, and what the other repeats of an id mean."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.base.errors import Refusal
from survpipe.data.customers import NAMELESS
from survpipe.ingest.histories.outcome import Outcome
from survpipe.ingest.parsing.cells import Column, as_text, flags


@dataclass(frozen=True)
class Identity:
    id: pd.Series
    customer: Ints


def row_numbers(rows: int) -> Identity:
    return Identity(_series(pa.array(np.arange(1, rows + 1)).cast(pa.string())), np.arange(rows))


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
        ids[nameless] = NAMELESS + row_numbers(len(ids)).id[nameless] + ")"
        customer[nameless] = len(column.distinct) + np.arange(nameless.sum())
    return Identity(ids, customer)


def _series(text: pa.Array | pa.ChunkedArray) -> pd.Series:
    return text.to_pandas().rename("id")


def find_duplicates(customer: Ints, outcome: Outcome, whole_rows: Callable[[Ints], list[pa.ChunkedArray]]) -> Bools:
    """Marks each row that equals an earlier one in every column, read or not. Only suspects are read in full."""
    duplicate = np.zeros(len(customer), dtype=bool)
    repeats = np.flatnonzero(np.bincount(customer)[customer] > 1)
    times = (values[repeats] for values in (customer, outcome.duration, outcome.start_date) if values is not None)
    suspects = repeats[pd.DataFrame(dict(enumerate(times))).duplicated(keep=False).to_numpy()]
    if len(suspects):
        cells = pd.DataFrame(dict(enumerate([customer[suspects], *map(_comparable, whole_rows(suspects))])))
        duplicate[suspects] = cells.duplicated().to_numpy()
    return duplicate


def _comparable(cells: pa.ChunkedArray) -> Ints:
    with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return pd.factorize(pc.utf8_lower(as_text(cells)).to_pandas())[0]
    return pd.factorize(pd.Series(cells.to_pylist()).map(repr))[0]


def kind_of_repeats(
    customer: Ints, entry: Floats | None, duration: Floats
) -> Literal["none", "history", "subscriptions"]:
    if np.bincount(customer).max() == 1:
        return "none"
    if entry is None:
        return "subscriptions"
    order = np.lexsort((entry, customer))
    overlaps = (np.diff(customer[order]) == 0) & (entry[order][1:] < duration[order][:-1])
    return "subscriptions" if overlaps.any() else "history"

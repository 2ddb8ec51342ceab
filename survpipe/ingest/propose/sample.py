"""Part of a log that is too long to hold in memory: all the rows of some customers."""

import math

import numpy as np
import pandas as pd

from survpipe.base.arrays import Ints
from survpipe.ingest.formats.held import HeldColumns
from survpipe.ingest.formats.source import Source
from survpipe.ingest.parsing.cells import as_text
from survpipe.ingest.propose.customers import find_id
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.profile import profile_columns

MOST_ROWS = 3_000_000


class Sample(HeldColumns):
    def __init__(self, source: Source, rows: Ints, one_in: int = 1) -> None:
        self.names, self.description, self.notation = source.names, source.description, source.notation
        self.one_in = one_in
        self._columns = source.read(range(len(source.names)), rows=rows)


def sampled(source: Source) -> Source:
    """The source itself, unless it is too long."""
    rows = sum(len(cells) for (cells,) in source.batches([0]))
    if rows <= MOST_ROWS:
        return source
    one_in = math.ceil(3 * rows / MOST_ROWS)
    head = profile_columns(Sample(source, np.arange(MOST_ROWS // 10)))
    ids = find_id(Draft(), [it.in_order("ymd") if it.kind == "date" else it for it in head])
    if ids is None:
        return Sample(source, np.arange(0, rows, one_in), one_in)
    position = [name.strip() for name in source.names].index(ids.name)
    hashes = (pd.util.hash_pandas_object(as_text(cells).to_pandas(), False) for (cells,) in source.batches([position]))
    return Sample(source, np.flatnonzero(np.concatenate([it % one_in == 0 for it in hashes])), one_in)

"""A table with a column for each month, read as snapshots: a row for each cell with an amount above 0."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from survpipe.base.arrays import Bools, Floats
from survpipe.base.errors import Refusal
from survpipe.ingest.formats.held import HeldColumns
from survpipe.ingest.formats.month_names import FEWEST_MONTHS, months_among
from survpipe.ingest.parsing.cells import Column, as_text, flags, is_number_type
from survpipe.ingest.parsing.numbers import Notation, read_numbers
from survpipe.ingest.problems import counted

if TYPE_CHECKING:
    from survpipe.ingest.formats.source import Source

MONTH, AMOUNT = "(month)", "(amount)"

_DASH = r"^[^\d\pL]*$"  # an accountant's 0
_TOTAL = r"(?i)^(?:(?:grand |sub-?)?totals?(?: [am]rr| revenue)?|sum|summe|gesamt|.* (?:sub)?total):?$"
_LONGEST_FOOTER = 15


class MonthColumns(HeldColumns):
    def __init__(self, source: "Source") -> None:
        if not (months := months_among(source.names)):
            raise Refusal(
                f"the config names '{MONTH}', but the header has no {FEWEST_MONTHS} or more months in a row, such as "
                "2024-01 or Jan-24. Keep one column for each month, and leave no month out."
            )
        cells = source.read(range(len(source.names)))
        others = [at for at in range(len(cells)) if at not in months]
        amounts = np.column_stack([_amounts(source.names[at], cells[at], source.notation) for at in months])
        totals = _totals(amounts, [cells[at] for at in others])
        row, column = np.nonzero((amounts > 0) & ~totals[:, None])
        last_days = (np.array(list(months.values()), "datetime64[M]") + 1).astype("datetime64[D]") - 1
        made = [pa.chunked_array([it]) for it in (last_days.astype(str)[column], amounts[row, column])]
        self._columns = [*(cells[at].take(row) for at in others), *made]
        self.names, self.notation = [*(source.names[at] for at in others), MONTH, AMOUNT], source.notation
        without = f", without {counted(totals.sum(), 'row')} of totals" * bool(totals.any())
        self.description = f"{source.description}, with a column for each of {len(months)} months{without}"


def _amounts(name: str, cells: pa.ChunkedArray, notation: Notation) -> Floats:
    if not is_number_type(cells.type):
        cells = pc.if_else(pc.match_substring_regex(text := as_text(cells), _DASH), None, text)
    return np.nan_to_num(read_numbers(Column(name, cells), notation))


def _totals(amounts: Floats, labels: list[pa.ChunkedArray]) -> Bools:
    """Rows that say so, or that add up all those above or below. A few rows under the last are its footer."""
    found = np.zeros(len(amounts), bool)
    for cells in (it for it in labels if not is_number_type(it.type)):
        found |= flags(pc.match_substring_regex(as_text(cells), _TOTAL))
    own = np.where(found[:, None], 0, amounts)
    above, place = own.cumsum(axis=0) - own, np.cumsum(own.any(axis=1))
    below = own.sum(axis=0) - above - own
    closes = np.isclose(amounts, above, rtol=1e-3).all(axis=1) & (place > 3)
    found |= closes | (np.isclose(amounts, below, rtol=1e-3).all(axis=1) & (place <= 1) & (place[-1:] > 3))
    if closes.any() and place[-1] - place[last := np.flatnonzero(closes)[-1]] <= _LONGEST_FOOTER:
        # Under a subtotal, a larger total would follow.
        found[last:] |= not (found[last + 1 :] & (amounts[last + 1 :].sum(axis=1) > amounts[last].sum())).any()
    return found & amounts.any(axis=1)

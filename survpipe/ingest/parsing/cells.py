"""A column's cells, whatever the source. Most work is done once for each distinct text, not for each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from survpipe.base.arrays import Bools, Ints
from survpipe.base.errors import Refusal
from survpipe.base.names import NULL_WORDS
from survpipe.ingest.problems import quoted

_PADDING = " \t\r\n\0\xa0\u200b\u2009\u202f\u3000\ufeff"


@dataclass(frozen=True)
class Column:
    name: str
    cells: pa.ChunkedArray
    missing: tuple[str, ...] = ()  # `data.missing`
    rows: Ints | None = None  # each cell's 1-based data row, where the cells are not the whole column
    weights: Ints | None = None  # how many rows each cell stands for

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def text(self) -> pa.ChunkedArray:
        """Trimmed text, null where the cell is blank."""
        try:
            return as_text(self.cells)
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            raise Refusal(f"column '{self.name}' holds {self.cells.type}, not text, numbers or dates.") from None

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return self.text.cast(pa.large_string()).combine_chunks().dictionary_encode()

    @property
    def distinct(self) -> pa.Array:
        return self._encoded.dictionary

    @cached_property
    def codes(self) -> Ints:
        """Each row's place in `distinct`, or -1."""
        return self._encoded.indices.fill_null(-1).to_numpy()

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, self.weights, len(self.distinct) + 1)[1:].astype(np.int64)

    def spread(self, by_distinct: np.ndarray, blank: object) -> np.ndarray:
        """One value for each row, from one for each distinct text."""
        return np.append(by_distinct, np.array([blank], dtype=by_distinct.dtype))[self.codes]

    def is_null_word(self, text: pa.Array) -> Bools:
        words = pa.array([*NULL_WORDS, *(word.strip().lower() for word in self.missing)], text.type)
        return flags(pc.is_in(pc.utf8_lower(text), words))

    def examples(self, among_distinct: Bools, most: int = 3) -> str:
        """The first few of the marked texts, each with the first row that holds it."""
        codes = np.flatnonzero(among_distinct)
        rows = np.arange(1, len(self) + 1) if self.rows is None else self.rows
        first = np.full(len(self.distinct) + 1, np.iinfo(np.int64).max)
        np.minimum.at(first, self.codes, rows)
        earliest = codes[np.argsort(first[codes])[:most]]
        shown = [f"{quoted(self.distinct[code].as_py())} (data row {first[code]})" for code in earliest]
        return ", ".join(shown) + " and others" * (len(codes) > most > 1)


def flags(mask: pa.Array | pa.ChunkedArray) -> Bools:
    return mask.fill_null(False).to_numpy(zero_copy_only=False)


def is_number_type(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(cells.type):
        # A long id that was stored as a float must not come out in exponent form.
        whole = pc.and_(pc.equal(cells, pc.floor(cells)), pc.less(pc.abs(cells), 2.0**63))
        digits = cells.cast(pa.int64(), safe=False).cast(pa.string())
        return pc.if_else(pc.is_nan(cells), None, pc.if_else(whole, digits, cells.cast(pa.string())))
    if pa.types.is_decimal(cells.type):
        return pc.replace_substring_regex(cells.cast(pa.string()), r"^(0)E-\d+$|\.0+$|(\.\d*[1-9])0+$", r"\1\2")
    if pa.types.is_duration(cells.type):
        raise pa.ArrowNotImplementedError("its count of seconds would pass for a tenure")
    text = pc.utf8_trim(cells.cast(pa.string()), _PADDING)
    blank = pc.equal(pc.binary_length(text), 0)
    return pc.if_else(blank, None, text) if pc.any(blank).as_py() else text


def joined(parts: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """One column from its parts: as text, if they differ in type."""
    if len({part.type for part in parts}) != 1:
        return pa.chunked_array([chunk for part in parts for chunk in as_text(part).chunks], pa.string())
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)


def is_blank(cells: pa.ChunkedArray) -> Bools:
    is_text = pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
    return flags((as_text(cells) if is_text else cells).is_null(nan_is_null=True))

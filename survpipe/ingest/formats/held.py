"""A source that is made from another, and holds its columns in memory."""

from collections.abc import Collection, Iterator, Sequence

import pyarrow as pa

from survpipe.base.arrays import Ints


class HeldColumns:
    _columns: list[pa.ChunkedArray]

    def read(
        self, positions: Sequence[int], numeric: Collection[int] = (), rows: Ints | None = None
    ) -> list[pa.ChunkedArray]:
        return [self._columns[at] if rows is None else self._columns[at].take(rows) for at in positions]

    def batches(self, positions: Sequence[int]) -> Iterator[list[pa.ChunkedArray]]:
        yield self.read(positions)

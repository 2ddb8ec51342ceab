"""Products with the covariate matrix, block by block and without a copy of it.

`@` keeps Python's global lock when its result is small, which would leave all cores but one idle; `dot` and `einsum`
release it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from survpipe.base.arrays import Floats
from survpipe.stats.core.inputs import as_matrix
from survpipe.stats.core.threads import in_parallel, over_blocks, slices

_SAMPLE_ROWS = 1001
# An offset of this many spreads costs the information matrix two of its digits.
_HARMLESS_OFFSET = 10
# NumPy's buffer length: it multiplies shorter columns through a copy.
_CACHED_ROWS = 8192
_MOST_CELLS = 1_000_000
_MOST_FILLED = 0.05  # the share of cells other than zero up to which sparse products are quicker

WIDE = 100
"""Above this many columns, work that grows with their square or cube outweighs all else."""


def linear_predictor(X: Any, coef: ArrayLike, origin: ArrayLike | None = None) -> Floats:
    """(X - origin) @ coef, with a NaN coefficient (an aliased column) counting as 0.

    Identical rows get identical scores, which concordance relies on and a BLAS product does not guarantee.
    """
    matrix, _ = as_matrix(X)
    return scores(matrix, per_column("coef", coef, matrix), per_column("origin", origin, matrix))


def per_column(name: str, values: ArrayLike | None, matrix: Floats) -> Floats:
    """One number for each column of the matrix; zeros if none are given."""
    numbers = np.zeros(matrix.shape[1]) if values is None else np.array(values, dtype=float, ndmin=1)
    if numbers.shape != matrix.shape[1:]:
        raise ValueError(f"{name} has {numbers.size} values, but X has {matrix.shape[1]} columns.")
    if np.isinf(numbers).any():
        raise ValueError(f"{name} holds an infinite value.")
    return numbers


def scores(matrix: Floats, coef: Floats, origin: Floats) -> Floats:
    """`linear_predictor` for checked arrays."""
    total = np.zeros(len(matrix))

    def add_columns(block: slice) -> None:
        term = np.empty(block.stop - block.start)
        for j in np.flatnonzero(np.nan_to_num(coef)):
            column = np.subtract(matrix[block, j], origin[j], out=term) if origin[j] else matrix[block, j]
            total[block] += np.multiply(column, coef[j], out=term)

    over_blocks(add_columns, len(matrix))
    return total


class Covariates:
    """The columns of `matrix` less `centre`, which is 0 except where an offset would cost precision.

    Centre and `spread` are medians, since one outlier would drag a mean far from every other row.
    """

    def __init__(self, matrix: Floats) -> None:
        self.matrix = matrix
        self.rows, self.columns = matrix.shape
        sample = np.sort(matrix[:: max(1, self.rows // _SAMPLE_ROWS) | 1], axis=0)
        median = sample[len(sample) // 2]
        distance = np.sort(np.abs(sample - median), axis=0)
        at_median = (distance == 0).sum(axis=0)
        spread = distance[np.minimum((at_median + len(sample)) // 2, len(sample) - 1), np.arange(self.columns)]
        # A column that mostly rests at its median varies far less than its spread suggests.
        offset_matters = (np.abs(median) > _HARMLESS_OFFSET * spread) | (at_median > 0.9 * len(sample))
        self.centre = np.where(offset_matters, median, 0.0)
        for j in np.flatnonzero(spread == 0):
            spread[j] = np.abs(matrix[:, j] - median[j]).max()
        self.spread = spread
        self._is_shifted = bool(self.centre.any())
        self._cached_rows = max(256, min(_CACHED_ROWS, _MOST_CELLS // max(self.columns, 1)))
        is_sparse = self.columns > WIDE and (sample != self.centre).mean() < _MOST_FILLED
        self._sparse = self._compressed() if is_sparse else None

    def column(self, j: int) -> Floats:
        return self.matrix[:, j] - self.centre[j] if self.centre[j] else self.matrix[:, j]

    def standard_deviation(self) -> Floats:
        """Each column's, as a population's; exactly 0 for a constant."""
        return np.array(in_parallel(lambda j: self.column(j).std(), range(self.columns), rows=self.rows))

    def times(self, coef: Floats, block: slice) -> Floats:
        """X @ coef for a block of rows."""
        if not coef.any():
            return np.zeros(block.stop - block.start)
        if self._sparse is not None:
            return self._sparse[block] @ coef
        products = [self._rows(part) @ coef for part in self._parts(block)]
        return products[0] if len(products) == 1 else np.concatenate(products)

    def weighted_sum(self, weights_of: Callable[[slice], Floats]) -> Floats:
        """X' w, where `weights_of` gives w for a block of rows."""

        if self._sparse is not None:
            return np.concatenate(over_blocks(weights_of, self.rows)) @ self._sparse

        def multiply(part: slice) -> Floats:
            weights, rows = weights_of(part), self._rows(part)
            if len(rows) > 4 * _CACHED_ROWS:  # long enough to repay a BLAS call for each column
                return np.array([np.dot(column, weights) for column in rows.T])
            return np.einsum("i,ij->j", weights, rows)

        return np.sum(over_blocks(lambda block: np.sum([*map(multiply, self._parts(block))], 0), self.rows), 0)

    def weighted_squares(self, weights: Sequence[Floats]) -> Floats:
        """X' diag(w) X for each w, in one pass over X. No weight may be negative, beyond rounding."""

        if (rows := self._sparse) is not None:
            return np.array([(rows.T @ (rows * np.maximum(weight, 0)[:, None])).toarray() for weight in weights])

        def multiply(block: slice) -> Floats:
            squares = np.zeros((len(weights), self.columns, self.columns))
            for part in slices(block, self._cached_rows):
                rows = self._rows(part)
                for square, weight in zip(squares, weights, strict=True):
                    scaled = rows.T * np.sqrt(np.maximum(weight[part], 0))
                    square += np.dot(scaled, scaled.T)
            return squares

        return np.sum(over_blocks(multiply, self.rows), axis=0)

    def _compressed(self) -> Any:
        """The indicators of many levels are nearly all zeros."""
        from scipy import sparse

        column, row = np.divmod(np.flatnonzero(self.centre[:, None] != self.matrix.T), self.rows)
        cells = self.matrix[row, column] - self.centre[column]
        return sparse.csr_array((cells, (row, column)), shape=self.matrix.shape)

    def _parts(self, block: slice) -> list[slice]:
        return slices(block, self._cached_rows) if self._is_shifted else [block]

    def _rows(self, part: slice) -> Floats:
        return self.matrix[part] - self.centre if self._is_shifted else self.matrix[part]

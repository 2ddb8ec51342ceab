"""Products with the covariate matrix, block by block and without a copy of it.

`@` keeps Python's global lock when its result is small, which would leave all cores but one idle; `dot` and `einsum`
release it.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from survpipe.base.arrays import Bools, Floats, Ints, Matrix
from survpipe.stats.core.inputs import as_matrix, dense, is_sparse
from survpipe.stats.core.threads import in_parallel, one_blas_thread, over_blocks, slices

_SAMPLE_ROWS = 1001
# An offset of this many spreads costs the information matrix two of its digits.
_HARMLESS_OFFSET = 10
# NumPy's buffer length: it multiplies shorter columns through a copy.
_CACHED_ROWS = 8192
_MOST_CELLS = 1_000_000

WIDE = 100
"""Above this many columns, work that grows with their square or cube outweighs all else."""
MOST_FILLED = 0.05
"""The share of cells other than zero up to which a wide matrix is quicker sparse."""

Result = TypeVar("Result")


def linear_predictor(X: Any, coef: ArrayLike, origin: ArrayLike | None = None) -> Floats:
    """(X - origin) @ coef, with a NaN coefficient (an aliased column) counting as 0.

    Identical rows get identical scores, which concordance relies on and a BLAS product does not guarantee.
    """
    matrix, _ = as_matrix(X)
    return scores(matrix, per_column("coef", coef, matrix), per_column("origin", origin, matrix))


def per_column(name: str, values: ArrayLike | None, matrix: Matrix) -> Floats:
    """One number for each column of the matrix; zeros if none are given."""
    numbers = np.zeros(matrix.shape[1]) if values is None else np.array(values, dtype=float, ndmin=1)
    if numbers.shape != matrix.shape[1:]:
        raise ValueError(f"{name} has {numbers.size} values, but X has {matrix.shape[1]} columns.")
    if np.isinf(numbers).any():
        raise ValueError(f"{name} holds an infinite value.")
    return numbers


def scores(matrix: Matrix, coef: Floats, origin: Floats) -> Floats:
    """`linear_predictor` for checked arrays."""
    if is_sparse(matrix):
        return matrix @ np.nan_to_num(coef) - np.nansum(origin * coef)
    total = np.zeros(len(matrix))

    def add_columns(block: slice) -> None:
        term = np.empty(block.stop - block.start)
        for j in np.flatnonzero(np.nan_to_num(coef)):
            column = np.subtract(matrix[block, j], origin[j], out=term) if origin[j] else matrix[block, j]
            total[block] += np.multiply(column, coef[j], out=term)

    over_blocks(add_columns, len(matrix))
    return total


def covariates_of(matrix: Matrix) -> "Covariates":
    """Sparse if the matrix is, or if it is wide and nearly all zeros, as the indicators of many levels are."""
    if is_sparse(matrix) or (matrix.shape[1] > WIDE and (_sample(matrix) != 0).mean() < MOST_FILLED):
        return SparseCovariates(matrix)
    return Covariates(matrix)


def _sample(matrix: Matrix) -> Floats:
    return dense(matrix[:: max(1, matrix.shape[0] // _SAMPLE_ROWS) | 1])


class Covariates:
    """The columns of `matrix` less `centre`, which is 0 except where an offset would cost precision.

    Centre and `spread` are medians, since one outlier would drag a mean far from every other row.
    """

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        self.rows, self.columns = matrix.shape
        sample = np.sort(_sample(matrix), axis=0)
        median = sample[len(sample) // 2]
        distance = np.sort(np.abs(sample - median), axis=0)
        at_median = (distance == 0).sum(axis=0)
        spread = distance[np.minimum((at_median + len(sample)) // 2, len(sample) - 1), np.arange(self.columns)]
        # A column that mostly rests at its median varies far less than its spread suggests.
        offset_matters = (np.abs(median) > _HARMLESS_OFFSET * spread) | (at_median > 0.9 * len(sample))
        self.centre = np.where(offset_matters, median, 0.0)
        for j in np.flatnonzero(spread == 0).tolist():  # these are centred
            spread[j] = np.abs(self.filled(j)[0]).max(initial=0)
        self.spread = spread
        self._is_shifted = bool(self.centre.any())
        self._cached_rows = max(256, min(_CACHED_ROWS, _MOST_CELLS // max(self.columns, 1)))

    def column(self, j: int) -> Floats:
        return self.matrix[:, j] - self.centre[j] if self.centre[j] else self.matrix[:, j]

    def filled(self, j: int) -> tuple[Floats, Ints | None]:
        """A column's cells, and their rows if zeros are left out."""
        return self.column(j), None

    def take(self, rows: Ints | None = None, columns: Bools | None = None) -> "Covariates":
        matrix = self.matrix if rows is None else self.matrix.T[:, rows].T
        return covariates_of(as_matrix(matrix if columns is None else matrix[:, columns])[0])

    def joined(self, added: Floats) -> Matrix:
        """The matrix with more columns."""
        if not is_sparse(self.matrix):
            return np.concatenate([self.matrix.T, added.T]).T
        from scipy import sparse

        return sparse.hstack([self.matrix, added], format="csc")

    def standard_deviation(self) -> Floats:
        """Each column's, as a population's; exactly 0 for a constant."""
        return np.array(in_parallel(lambda j: self.column(j).std(), range(self.columns), rows=self.rows))

    def times(self, coef: Floats, block: slice) -> Floats:
        """X @ coef for a block of rows."""
        if not coef.any():
            return np.zeros(block.stop - block.start)
        products = [self._rows(part) @ coef for part in self._parts(block)]
        return products[0] if len(products) == 1 else np.concatenate(products)

    def map_products(self, work: Callable[[Floats], Result], factors: Floats) -> Iterator[Result]:
        """`work` for each column of X @ factors. Only a few of them are in memory at a time."""
        products = np.empty((max(4, self.columns // 8), self.rows))

        def multiply(chosen: Floats, block: slice) -> None:
            for part in self._parts(block):
                np.matmul(chosen.T, self._rows(part).T, out=products[: chosen.shape[1], part])

        for batch in slices(slice(0, factors.shape[1]), len(products)):
            with one_blas_thread():
                over_blocks(partial(multiply, factors[:, batch]), self.rows)
            yield from in_parallel(work, list(products[: batch.stop - batch.start]), rows=self.rows)

    def weighted_sum(self, weights_of: Callable[[slice], Floats]) -> Floats:
        """X' w, where `weights_of` gives w for a block of rows."""

        def multiply(part: slice) -> Floats:
            weights, rows = weights_of(part), self._rows(part)
            if len(rows) > 4 * _CACHED_ROWS:  # long enough to repay a BLAS call for each column
                return np.array([np.dot(column, weights) for column in rows.T])
            return np.einsum("i,ij->j", weights, rows)

        return np.sum(over_blocks(lambda block: np.sum([*map(multiply, self._parts(block))], 0), self.rows), 0)

    def weighted_squares(self, weights: Sequence[Floats]) -> Floats:
        """X' diag(w) X for each w, in one pass over X. No weight may be negative, beyond rounding."""

        def multiply(block: slice) -> Floats:
            squares = np.zeros((len(weights), self.columns, self.columns))
            for part in slices(block, self._cached_rows):
                rows = self._rows(part)
                for square, weight in zip(squares, weights, strict=True):
                    scaled = rows.T * np.sqrt(np.maximum(weight[part], 0))
                    square += np.dot(scaled, scaled.T)
            return squares

        return np.sum(over_blocks(multiply, self.rows), axis=0)

    def _parts(self, block: slice) -> list[slice]:
        return slices(block, self._cached_rows) if self._is_shifted else [block]

    def _rows(self, part: slice) -> Floats:
        return self.matrix[part] - self.centre if self._is_shifted else self.matrix[part]


class SparseCovariates(Covariates):
    """The same products, from the cells other than zero."""

    def column(self, j: int) -> Floats:
        column, (cells, rows) = np.zeros(self.rows), self.filled(j)
        column[rows] = cells
        return column

    def filled(self, j: int) -> tuple[Floats, Ints | None]:
        own = slice(*self._by_column.indptr[j : j + 2])
        return self._by_column.data[own], self._by_column.indices[own]

    def times(self, coef: Floats, block: slice) -> Floats:
        is_whole = block.stop - block.start == self.rows
        return (self._by_row if is_whole else self._by_row[block]) @ coef

    def map_products(self, work: Callable[[Floats], Result], factors: Floats) -> Iterator[Result]:
        for batch in np.array_split(factors.T, self.columns // 16 + 1):
            yield from in_parallel(lambda factor: work(self._by_column @ factor), list(batch), rows=self.rows)

    def weighted_sum(self, weights_of: Callable[[slice], Floats]) -> Floats:
        return np.concatenate(over_blocks(weights_of, self.rows)) @ self._by_column

    def weighted_squares(self, weights: Sequence[Floats]) -> Floats:
        weighted = (self._by_row.multiply(np.maximum(weight, 0)[:, None]) for weight in weights)
        return np.array([(self._by_column.T @ rows).toarray() for rows in weighted])

    @cached_property
    def _by_column(self) -> Matrix:
        from scipy import sparse

        # Only a column that is mostly filled has a centre, so this adds few cells.
        centres = sparse.csc_array(np.ones((self.rows, 1))) @ sparse.csc_array(self.centre[None])
        return sparse.csc_array(self.matrix) - centres

    @cached_property
    def _by_row(self) -> Matrix:
        return self._by_column.tocsr()

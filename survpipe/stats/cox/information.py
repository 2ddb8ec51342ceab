"""Solving with an information matrix that may be singular, whatever the units of its columns."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.stats.cox.covariates import WIDE

# A column is redundant if the earlier ones leave it less than this share of its gross information.
_REDUNDANT = 1e-11
# Less than this share is rounding noise.
_NOISE = 1e-14
# If every column keeps this share, none is near either limit.
_AMPLE = 1e-6


@dataclass(frozen=True, eq=False)
class Information:
    """`matrix` is a difference of sums of squares. `gross`, its diagonal before subtracting, sets its rounding."""

    matrix: Floats
    gross: Floats

    def of(self, columns: Bools | Ints) -> "Information":
        if columns.dtype == bool and columns.all():
            return self  # which may know its inverse already
        return Information(self.matrix[np.ix_(columns, columns)], self.gross[columns])

    @cached_property
    def inverse(self) -> Floats:
        """The inverse. A direction without information gets a huge variance, never an infinite or a negative one."""
        return self._inverse_root @ self._inverse_root.T

    def whiten(self, columns: Floats) -> Floats:
        """W such that W' W = columns' inverse columns. Going through `inverse` would lose digits to huge variances."""
        return self._inverse_root.T @ columns

    def independent(self) -> Bools:
        """Which columns add something to those before them: Cholesky's method, skipping vanishing pivots."""
        scaled = self._scaled
        if self._cholesky is not None:
            return np.ones(len(scaled), dtype=bool)
        factor, kept = np.zeros_like(scaled), np.zeros(len(scaled), dtype=bool)
        for j in range(len(scaled)):
            rest = scaled[j:, j] - factor[j:, :j] @ factor[j, :j]
            if rest[0] > _REDUNDANT:
                factor[j:, j], kept[j] = rest / np.sqrt(rest[0]), True
        return kept

    def quadratic_form(self, vector: Floats) -> tuple[float, int]:
        """vector' inverse vector over the independent columns, and their number."""
        kept = self.independent()
        return float((self.of(kept).whiten(vector[kept]) ** 2).sum()), int(kept.sum())

    @cached_property
    def _inverse_root(self) -> Floats:
        if self._cholesky is not None:
            from scipy.linalg.lapack import dtrtri

            return dtrtri(self._cholesky.T)[0] / self._scale[:, None]
        values, vectors = np.linalg.eigh(self._scaled)
        return vectors / np.sqrt(np.maximum(values, _NOISE)) / self._scale[:, None]

    @cached_property
    def _cholesky(self) -> Floats | None:
        """For a wide matrix that is far from singular, which spares it the eigenvalues."""
        if len(self.matrix) > WIDE:
            with suppress(np.linalg.LinAlgError):
                if np.diag(factor := np.linalg.cholesky(self._scaled)).min() ** 2 > _AMPLE:
                    return factor
        return None

    @cached_property
    def _scale(self) -> Floats:
        return np.sqrt(np.maximum(self.gross, 1e-250))

    @cached_property
    def _scaled(self) -> Floats:
        return self.matrix / self._scale / self._scale[:, None]

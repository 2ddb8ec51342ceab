"""Arrays, lists and pandas objects -> checked NumPy arrays. Rows are matched by position."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from survpipe.base.arrays import Bools, Floats, Ints, Matrix
from survpipe.stats.core.risk_set import RiskSet, distinct
from survpipe.stats.core.threads import over_blocks, slices

# Sums of squares of larger values could overflow.
_LARGEST_COVARIATE = 1e100


@dataclass(frozen=True, eq=False)
class Outcome:
    """Who was observed when, and who had the event. `strata` indexes the sorted `stratum_labels`."""

    duration: Floats
    event: Bools
    entry: Floats | None
    strata: Ints | None
    stratum_labels: np.ndarray

    def __len__(self) -> int:
        return len(self.duration)

    @cached_property
    def risk_set(self) -> RiskSet:
        return RiskSet.build(self.duration, self.event, self.entry, self.strata)

    def take(self, rows: Ints | Bools) -> "Outcome":
        entry = None if self.entry is None else self.entry[rows]
        strata = None if self.strata is None else self.strata[rows]
        return Outcome(self.duration[rows], self.event[rows], entry, strata, self.stratum_labels)


def as_outcome(
    duration: ArrayLike,
    event: ArrayLike,
    entry: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    *,
    beside: Sequence[Any] = (),
) -> Outcome:
    """Check the arguments that all estimators share, and that those `beside` them have their rows in the same order.

    An entry of -inf means at risk from time 0 inclusive.
    """
    _refuse_reordered([duration, event, entry, strata, *beside])
    times = as_numbers("duration", duration)
    _refuse("duration", "is negative", times < 0)
    entries = None
    if entry is not None:
        entries = _as_floats("entry", entry, len(times))
        _refuse("entry", "is missing", np.isnan(entries), "Use -inf for a row that was observed from the start.")
        _refuse("entry", "is not before duration", entries >= times)
    labels, codes = (np.zeros(1, dtype=np.intp), None) if strata is None else as_labels("strata", strata, len(times))
    return Outcome(times, _as_event(event, len(times)), entries, codes, labels)


def as_numbers(name: str, values: ArrayLike, rows: int | None = None) -> Floats:
    """One finite number for each row."""
    numbers = _as_floats(name, values, rows)
    _refuse(name, "is missing or infinite", ~np.isfinite(numbers))
    return numbers


def as_intervals(duration: ArrayLike, gone_by: ArrayLike) -> tuple[Floats, Floats]:
    """When each row was last seen, and when it was first seen to be gone: infinity if never."""
    _refuse_reordered([duration, gone_by])
    last_seen = as_numbers("duration", duration)
    _refuse("duration", "is negative", last_seen < 0)
    gone = _as_floats("gone_by", gone_by, len(last_seen))
    _refuse("gone_by", "is before duration", gone < last_seen)
    return last_seen, np.where(np.isnan(gone), np.inf, gone)


def as_labels(name: str, values: ArrayLike, rows: int, where: Bools | None = None) -> tuple[np.ndarray, Ints]:
    """The sorted distinct labels, which may be numbers or text, and each row's place among them.

    Rows outside `where` need no label, and get the place -1.
    """
    # NumPy would turn the NaN in a list of text into the label "nan".
    has_text = isinstance(values, list | tuple) and any(isinstance(value, str) for value in values)
    labels = _one_per_row(name, np.asarray(values, dtype=object if has_text else None), rows)
    if where is not None:
        found, codes = as_labels(name, np.where(where, labels, labels[where.argmax()]), rows)
        return found, np.where(where, codes, -1)
    if labels.dtype.kind != "O":
        _refuse(name, "is missing", labels != labels)
        return distinct(labels)
    import pandas as pd  # hashing text is far quicker than sorting it

    codes, found = pd.factorize(labels, sort=True)
    _refuse(name, "is missing", codes < 0)
    return found, codes


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsc")


def dense(matrix: Matrix) -> Floats:
    return matrix.toarray(order="F") if is_sparse(matrix) else matrix


def as_matrix(X: Any, rows: int | None = None) -> tuple[Matrix, tuple[str, ...]]:
    """The covariates as float64 with contiguous columns, and their names. Such an array is used without a copy."""
    if hasattr(X, "to_frame"):
        X = X.to_frame("x0" if X.name is None else X.name)
    names = tuple(str(name) for name in getattr(X, "columns", ()))
    if names and hasattr(X, "dtypes"):
        if others := [name for name, dtype in zip(names, X.dtypes, strict=True) if dtype.kind not in "biuf"]:
            raise ValueError(
                f"X must hold numbers, but these columns do not: {', '.join(others)}. "
                "Code categories with pandas.get_dummies(X, drop_first=True)."
            )
        X = X.to_numpy(dtype=float, na_value=np.nan)
    matrix: Matrix = X if is_sparse(X) else _numeric("X", X)
    matrix = matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix
    if matrix.ndim != 2:
        raise ValueError(f"X must be a table of rows and columns, but its shape is {matrix.shape}.")
    if rows is not None and matrix.shape[0] != rows:
        raise ValueError(f"X has {matrix.shape[0]:,} rows, but duration has {rows:,}.")
    names = names or tuple(f"x{column}" for column in range(matrix.shape[1]))
    return (_checked_cells if is_sparse(matrix) else _checked_columns)(matrix, names), names


def _checked_cells(matrix: Matrix, names: tuple[str, ...]) -> Matrix:
    if not (matrix := matrix.tocsc()).has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()  # in their own type, where True and True make True
    _numeric("X", matrix.data)
    matrix = matrix.astype(float, copy=False)
    if not (np.abs(matrix.data) <= _LARGEST_COVARIATE).all():
        _checked_columns(dense(matrix), names)  # which says where
    return matrix


def _checked_columns(matrix: np.ndarray, names: tuple[str, ...]) -> Floats:
    ready = matrix.dtype == np.float64 and matrix.flags.f_contiguous
    columns = matrix if ready else np.empty(matrix.shape, order="F")

    def copy_and_check(block: slice) -> bool:
        if not ready:
            for part in slices(block, 4096):  # small enough to transpose in the cache
                columns[part] = matrix[part]
        with np.errstate(over="ignore", invalid="ignore"):
            return bool(np.einsum("ij,ij->", columns[block], columns[block]) < _LARGEST_COVARIATE**2)

    if not all(over_blocks(copy_and_check, len(matrix))):
        for name, column in zip(names, columns.T, strict=True):
            _refuse(f"X column '{name}'", "is missing or infinite", ~np.isfinite(column))
            _refuse(f"X column '{name}'", "is too large", np.abs(column) > _LARGEST_COVARIATE, "Rescale it.")
    return columns


def _refuse_reordered(arguments: Sequence[Any]) -> None:
    """pandas users expect rows to be matched by label, so the same labels in another order would mislead them."""
    indexes = [values.index for values in arguments if hasattr(values, "iloc")]
    for index in indexes[1:]:
        if len(index) == len(indexes[0]) and not index.equals(indexes[0]) and index.isin(indexes[0]).all():
            raise ValueError(
                "The pandas arguments hold the same rows in a different order, and rows are matched by position. "
                "Take them all from one table, or align them with .loc."
            )


def _as_event(event: ArrayLike, rows: int) -> Bools:
    flags = _one_per_row("event", _numeric("event", event), rows)
    if flags.dtype.kind == "b":
        return flags
    happened = flags == 1
    _refuse("event", "is neither 0 nor 1", ~happened & (flags != 0), "Use 1 or True for churn, 0 or False otherwise.")
    return happened


def _as_floats(name: str, values: ArrayLike, rows: int | None) -> Floats:
    return _one_per_row(name, _numeric(name, values), rows).astype(float, copy=False)


def _numeric(name: str, values: Any) -> np.ndarray:
    if hasattr(values, "filled"):  # a masked array
        values = values.astype(float).filled(np.nan)
    array = np.asarray(values)
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind != "O":
        raise ValueError(f"{name} must hold numbers, not values of type {array.dtype}.")
    try:
        return values.to_numpy(dtype=float, na_value=np.nan) if hasattr(values, "isna") else array.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from None


def _one_per_row(name: str, array: np.ndarray, rows: int | None) -> np.ndarray:
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must have one value for each row, but its shape is {array.shape}.")
    if rows is not None and len(array) != rows:
        raise ValueError(f"{name} has {len(array):,} rows, but duration has {rows:,}.")
    return array


def _refuse(name: str, fault: str, faulty: Bools, remedy: str = "") -> None:
    if faulty.any():
        positions = np.flatnonzero(faulty)
        shown = ", ".join(map(str, positions[:5])) + (f" and {len(positions) - 5:,} more" if len(positions) > 5 else "")
        raise ValueError(f"{name} {fault} at position{'s' if len(positions) > 1 else ''} {shown}. {remedy}".strip())

"""The same model fitted by statsmodels' PHReg, which shares no code with our estimator."""

import warnings
from dataclasses import dataclass

import numpy as np
from statsmodels.duration.hazard_regression import PHReg

from survpipe.base.arrays import Bools, Floats
from survpipe.base.errors import NotEstimable
from survpipe.model.covariates import Categorical
from survpipe.model.rows import ModelRows
from survpipe.stats.core.inputs import dense
from survpipe.stats.cox.fit import CoxModel

MOST_COLUMNS = 300
MOST_COLUMNS_IF_SHORT = 1000  # with no more rows than this, PHReg's Hessian costs no more
_SETTLED = 1e-7  # the largest Newton step, on the standardised scale, at which PHReg has converged


@dataclass(frozen=True, eq=False)
class Reference:
    """PHReg's results on the original scale, NaN for columns that it was not given, and each column's scale."""

    coef: Floats
    std_error: Floats
    scale: Floats
    looseness: float  # the largest standard error on the standardised scale, or what stands for it under a penalty


def require_room(rows: int, columns: int) -> None:
    most = MOST_COLUMNS_IF_SHORT if rows <= MOST_COLUMNS_IF_SHORT else MOST_COLUMNS
    if not 0 < columns <= most:
        raise NotEstimable(f"With this many rows, PHReg is given only models with 1 to {most:,} columns that vary.")


def fit_phreg(rows: ModelRows, ours: CoxModel) -> Reference:
    """Raises NotEstimable if PHReg cannot express the model or does not converge."""
    kept_rows, columns = _finite_part(rows, ours.status)
    model, scale = _phreg(rows, kept_rows, columns)
    # PHReg never halves a step, so from zero it can overshoot. Wherever it starts, it stops at its own maximum.
    for start in (np.zeros(len(scale)), 0.9 * ours.coef[columns] * scale):
        if found := _converged(model, start):
            coef, errors, scales = (_padded(values, columns) for values in (found[0] / scale, found[1] / scale, scale))
            return Reference(coef, errors, scales, float(found[1].max()))
    raise NotEstimable("PHReg did not converge.")


def _converged(model: PHReg, start: Floats) -> tuple[Floats, Floats] | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            result = model.fit(start_params=start, maxiter=25)
            step, errors = result.cov_params() @ model.score(result.params), result.bse
        except (np.linalg.LinAlgError, ValueError):
            return None
    return (result.params, errors) if np.abs(step).max() < _SETTLED and np.isfinite(errors).all() else None


def check_penalised(rows: ModelRows, fit: CoxModel, strength: float, l1_ratio: float) -> Reference:
    """Where a penalised Newton step on PHReg's likelihood leads from our solution: nowhere, if it is right.

    PHReg's own penalised search stops too early to compare with.
    """
    columns = dense(rows.X).std(axis=0) > 0
    model, scale = _phreg(rows, np.ones(len(rows.event), dtype=bool), columns)
    coef, n = fit.coef[columns] * scale, len(rows.event)
    lasso, ridge, active = strength * l1_ratio, strength * (1 - l1_ratio), coef != 0
    with np.errstate(all="ignore"):
        slope = model.score(coef) / n - ridge * coef
        curvature = -model.hessian(coef) / n + ridge * np.eye(len(coef))
    if not (np.isfinite(slope).all() and np.isfinite(curvature).all()):
        raise NotEstimable("PHReg's likelihood overflowed.")
    step = np.sign(slope) * np.maximum(np.abs(slope) - lasso, 0) / np.maximum(np.diag(curvature), 1e-12)
    inverse = np.linalg.pinv(curvature[np.ix_(active, active)], rtol=1e-9, hermitian=True)
    step[active] = inverse @ (slope - lasso * np.sign(coef))[active]
    moved, looseness = _padded((coef + step) / scale, columns), float(np.sqrt(np.diag(inverse).max(initial=0) / n))
    return Reference(moved, np.full(len(columns), np.nan), _padded(scale, columns), looseness)


def _finite_part(rows: ModelRows, status: np.ndarray) -> tuple[Bools, Bools]:
    """A level without churn has the coefficient minus infinity, which is the same as leaving its rows out."""
    kept, explained = np.ones(len(rows.event), dtype=bool), status != "infinite"
    for term, span in rows.design.spans():
        is_level = all(isinstance(covariate, Categorical) for covariate in term.covariates)
        for column in span.start + np.flatnonzero(status[span] == "infinite"):
            members = dense(rows.X[:, [column]])[:, 0] != 0
            if is_level and not rows.event[members].any():
                kept &= ~members
                explained[column] = True
    if not explained.all():
        raise NotEstimable("PHReg cannot express an infinite coefficient other than that of a level without churn.")
    return kept, status == "ok"


def _phreg(rows: ModelRows, kept: Bools, columns: Bools) -> tuple[PHReg, Floats]:
    X = dense(rows.X)[np.ix_(kept, columns)]
    scale = X.std(axis=0)
    require_room(len(X), len(scale) if scale.all() else 0)
    # PHReg counts a row as at risk at its entry time, so entries go half a rank later.
    times = np.unique(rows.duration)
    entry = None if rows.entry is None else np.searchsorted(times, rows.entry[kept], side="right") + 0.5
    rank = np.searchsorted(times, rows.duration[kept]) + 1.0
    strata = None if rows.strata is None else rows.strata[kept]
    event = rows.event[kept].astype(int)
    standardised = (X - X.mean(axis=0)) / scale
    return PHReg(rank, standardised, event, entry=entry, strata=strata, ties=rows.settings.ties), scale


def _padded(values: Floats, columns: Bools) -> Floats:
    padded = np.full(len(columns), np.nan)
    padded[columns] = values
    return padded

"""The k-group log-rank test (Mantel, 1966; Peto and Peto, 1972), with the hypergeometric variance."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.base.errors import NotEstimable
from survpipe.stats.core.distributions import chi_square_tail
from survpipe.stats.core.inputs import as_labels, as_outcome
from survpipe.stats.core.risk_set import RiskSet

MOST_LEVELS = 3000
"""The variance has a cell for each pair of levels, so above this there are counts but no test."""

_BLOCK_CELLS = 2**21


@dataclass(frozen=True, eq=False)
class Logrank:
    """`chi_square` and `p_value` are NaN when no two levels were ever at risk together at a churn."""

    levels: np.ndarray
    n: Ints
    observed: Ints
    expected: Floats
    chi_square: float
    df: int
    p_value: float


def logrank_test(
    duration: ArrayLike,
    event: ArrayLike,
    group: ArrayLike,
    *,
    entry: ArrayLike | None = None,
    strata: ArrayLike | None = None,
) -> Logrank:
    """Tests whether the levels of `group` share one survival curve; within each stratum, if there are strata."""
    outcome = as_outcome(duration, event, entry, strata, beside=[group])
    if not len(outcome):
        raise NotEstimable("There are no rows.")
    levels, codes = as_labels("group", group, len(outcome))
    return compare_groups(outcome.risk_set, codes, levels)


def compare_groups(risk: RiskSet, group: Ints, levels: np.ndarray) -> Logrank:
    """`group` holds each row's place in `levels`."""
    observed = np.bincount(group[risk.event], minlength=len(levels))
    hazard = risk.spans.per_row(risk.n_event / risk.n_risk)
    expected = np.bincount(group, hazard, len(levels)).astype(float)
    chi_square, df = np.nan, 0
    if len(levels) <= MOST_LEVELS:
        chi_square, df = _quadratic_form(observed - expected, _covariance(risk, group, len(levels)))
    n = np.bincount(group, minlength=len(levels))
    return Logrank(levels, n, observed, expected, chi_square, df, chi_square_tail(chi_square, df))


def pairwise_chi_squares(risk: RiskSet, group: Ints, chosen: Ints) -> Floats:
    """The two-group statistic for each of `combinations(chosen, 2)`, from the rows of those two groups alone."""
    slots = np.flatnonzero(risk.n_event)
    at_risk, events = [], []
    for level in chosen:
        rows = np.flatnonzero(group == level)
        at_risk.append(risk.spans.take(rows).per_slot()[slots].astype(float))
        events.append(np.bincount(risk.slot[rows], risk.event[rows], len(risk.time))[slots])
    statistics = []
    for one, other in combinations(range(len(chosen)), 2):
        total, churned = at_risk[one] + at_risk[other], events[one] + events[other]
        excess = np.sum(events[one] - churned * at_risk[one] / np.maximum(total, 1))
        variance = np.sum(at_risk[one] * at_risk[other] * _pair_weight(churned, total))
        statistics.append(excess**2 / variance if variance > 0 else np.nan)
    return np.array(statistics)


def holm(p_values: Floats) -> Floats:
    """Holm's (1979) adjustment over the p-values that are not NaN."""
    order = np.argsort(p_values, kind="stable")[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def _pair_weight(events: Floats | Ints, at_risk: Floats | Ints) -> Floats:
    """What each pair of rows from two groups adds to the variance at one time."""
    size = np.maximum(at_risk, 2.0)
    return events * (at_risk - events) / (size * size * (size - 1))


def _covariance(risk: RiskSet, group: Ints, levels: int) -> Floats:
    """Off the diagonal, minus the sum over times of weight x at risk in g x at risk in h.

    Summing by parts needs only the sparse changes in g and a running sum for h, so the table of levels by times is
    never whole in memory, and the cost is linear in the number of levels.
    """
    weight = _pair_weight(risk.n_event, risk.n_risk)
    changes = _changes_at_risk(risk, weight > 0, group, levels)
    weight = weight[weight > 0]
    shared, totals = np.empty((levels, levels)), np.empty(levels)
    width = max(1, _BLOCK_CELLS // (len(weight) + 1))
    for block in (slice(start, start + width) for start in range(0, levels, width)):
        at_risk = changes[block].T.toarray(order="C").cumsum(axis=0)[:-1]
        running = np.zeros((len(weight) + 1, at_risk.shape[1]))
        np.cumsum(at_risk * weight[:, None], axis=0, out=running[1:])
        shared[:, block], totals[block] = -(changes @ running), running[-1]
    # Levels that were never at risk together must share exactly nothing, or rounding would pass for information.
    is_real = shared > 1e-13 * np.outer(np.bincount(group, minlength=levels), totals)
    shared = np.where(is_real & is_real.T, shared, 0.0)
    np.fill_diagonal(shared, 0)
    return np.diag(shared.sum(axis=1)) - shared


def _changes_at_risk(risk: RiskSet, kept: Bools, group: Ints, levels: int) -> sparse.csr_array:
    """By level and kept slot: rows that join the risk set there, less those that left it since the slot before."""
    before = np.concatenate([[0], np.cumsum(kept)])
    first = risk.strata.starts[risk.strata.index[risk.slot]] if risk.spans.first is None else risk.spans.first
    cells = (np.tile(group, 2), np.concatenate([before[first], before[risk.slot + 1]]))
    return sparse.csr_array((np.repeat([1.0, -1.0], len(group)), cells), shape=(levels, before[-1] + 1))


def _quadratic_form(excess: Floats, covariance: Floats) -> tuple[float, int]:
    """The statistic through a generalised inverse, and the rank as its degrees of freedom."""
    informative = np.flatnonzero(np.diag(covariance) > 0)
    if not len(informative):
        return np.nan, 0
    scale = np.sqrt(np.diag(covariance)[informative])
    values, vectors = np.linalg.eigh(covariance[np.ix_(informative, informative)] / np.outer(scale, scale))
    kept = values > 1e-11
    return float(np.sum(((excess[informative] / scale) @ vectors[:, kept]) ** 2 / values[kept])), int(kept.sum())

"""Percentile bootstrap limits for one Kaplan-Meier curve and its median (Efron, 1981), resampling customers."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.stats.core.risk_set import RiskSet, distinct
from survpipe.stats.core.stretches import Stretches
from survpipe.stats.curves.product_limit import Curves, half_life

_BATCH_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class BootstrapLimits:
    """95% limits at each time, NaN outside the curve's follow-up; and for the median, NaN when not reached."""

    lower: Floats
    upper: Floats
    median_lower: float
    median_upper: float


def bootstrap_limits(
    duration: Floats, event: Bools, entry: Floats | None, customer: Ints, times: Floats, *, replicates: int, seed: int
) -> BootstrapLimits:
    risk = RiskSet.build(duration, event, entry)
    curve, slots = Curves.of(risk, entry), len(risk.time)
    changes, events, sizes = _units(risk, customer)
    items, rng = curve.items_at(times)[0], np.random.default_rng(seed)
    at_times, medians = np.empty((replicates, len(times))), np.empty(replicates)
    batch = max(1, _BATCH_CELLS // max(slots, len(sizes)))
    for start in range(0, replicates, batch):
        drawn = rng.multinomial(sizes.sum(), sizes / sizes.sum(), size=min(batch, replicates - start))
        at_risk = (drawn @ changes).cumsum(axis=1)[:, :-1]
        survival = np.cumprod(1 - (drawn @ events) / np.maximum(at_risk, 1), axis=1)
        at_times[start : start + batch] = np.where(items < 0, 1.0, survival[:, items])
        each = Stretches(np.arange(len(drawn)) * slots, survival.size)
        medians[start : start + batch] = half_life(np.tile(risk.time, len(drawn)), survival.ravel(), each)
    lower, upper = np.where(curve.is_known(times)[0], np.quantile(at_times, [0.025, 0.975], axis=0), np.nan)
    # A median that is not reached ranks above all others, so these quantiles must not interpolate.
    limits = np.quantile(np.where(np.isnan(medians), np.inf, medians), [0.025, 0.975], method="inverted_cdf")
    return BootstrapLimits(lower, upper, *np.where(np.isinf(limits), np.nan, limits))


def _units(risk: RiskSet, customer: Ints) -> tuple[sparse.csr_array, sparse.csr_array, Ints]:
    """What is drawn: by unit and slot, the change in the risk set and the churns; and each unit's customers.

    Customers with one row each are pooled when those rows are alike, so that a resample seldom costs O(n).
    """
    slots, last, event = len(risk.time), risk.slot, risk.event
    first = np.zeros_like(last) if risk.spans.first is None else risk.spans.first
    owners, unit = distinct(customer)
    sizes = np.ones(len(owners), dtype=np.intp)
    if len(owners) == len(customer):
        _, rows, sizes = np.unique((first * slots + last) * 2 + event, return_index=True, return_counts=True)
        first, last, event, unit = first[rows], last[rows], event[rows], np.arange(len(rows))
    cells = (np.tile(unit, 2), np.concatenate([first, last + 1]))
    changes = sparse.csr_array((np.repeat([1, -1], len(unit)), cells), shape=(len(sizes), slots + 1))
    return changes, sparse.csr_array((event.astype(int), (unit, last)), shape=(len(sizes), slots)), sizes

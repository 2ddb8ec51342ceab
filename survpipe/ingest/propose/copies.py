"""Columns that say again what others say. In one model, none of them would show its effect."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools
from survpipe.data.customers import Customers
from survpipe.ingest.propose.profile import Profile

_FIXED_BY_PLAN = 0.9  # of an amount's variance, or of its rows
_ENOUGH_ROWS = 5000


def prices_of_plans(candidates: Sequence[Profile], customers: Customers) -> dict[str, str]:
    """Beside a plan or a set of services, an amount that they all but fix would leave none a clear effect."""
    plans = [it.name for it in candidates if it.name in customers.labels and 20 * it.distinct <= len(customers)]
    found = {}
    for name in (it.name for it in candidates if it.name in customers.numbers):
        values = pd.Series(customers.numbers[name])
        for plan in (it for it in plans if filled_in(customers, it).mean() > 0.95):
            usual = values.groupby(customers.labels[plan].codes).transform("median")
            is_listed = (values == usual).mean() > _FIXED_BY_PLAN and (values == values.median()).mean() < 0.8
            if is_listed or (values - usual).var() < (1 - _FIXED_BY_PLAN) * values.var():
                found[name] = f"says the same as {plan}"
        if name not in found and _is_a_sum(customers, name, plans):
            found[name] = "the levels of the other columns add up to it"
    return found


def _is_a_sum(customers: Customers, name: str, plans: Sequence[str]) -> bool:
    rows = np.flatnonzero(filled_in(customers, name))
    rows = rows[:: len(rows) // _ENOUGH_ROWS + 1]
    if len(plans) < 2 or 10 * sum(len(customers.labels[it].categories) for it in plans) > len(rows):
        return False
    design = pd.get_dummies(pd.DataFrame({it: customers.labels[it][rows] for it in plans})).to_numpy(float)
    values = customers.numbers[name][rows]
    rest = values - design @ np.linalg.lstsq(design, values)[0]
    return bool(rest.var() < (1 - _FIXED_BY_PLAN) * values.var())


def filled_in(customers: Customers, name: str) -> Bools:
    return customers.labels[name].codes >= 0 if name in customers.labels else ~np.isnan(customers.numbers[name])


def twin_of(customers: Customers, name: str, kept: list[str]) -> str | None:
    """An earlier column of which this one is a near copy, on any scale, a renaming, or a finer or coarser division."""
    rows = slice(None, None, max(1, len(customers) // 20_000))
    for other in kept:
        if name in customers.numbers and other in customers.numbers:
            pair = pd.DataFrame({"a": customers.numbers[name][rows], "b": customers.numbers[other][rows]})
            if max(abs(pair.corr(method).iloc[0, 1]) for method in ("pearson", "spearman")) > 0.98:
                return other
        else:
            columns = {**customers.numbers, **customers.labels}
            own, others = (pd.factorize(columns[key][rows])[0] + 1 for key in (name, other))
            sizes, pairs = (
                (len(np.unique(it)) for it in (own, others)),
                len(np.unique(own * (others.max() + 1) + others)),
            )
            # Cities lie within their regions, so a model cannot tell the effects of both.
            if pairs == (max if {name, other} <= set(customers.labels) else min)(sizes):
                return other
    return None

"""A bill for part of a period is no contract. Often only leavers have one, so its length gives the outcome away."""

from dataclasses import replace

import numpy as np
import pandas as pd

from survpipe.data.customers import Customers
from survpipe.data.units import days_in

_RENEWED = 1.8  # terms that a row lasts
_COMMON = 0.05  # of the active customers


def without_part_periods(customers: Customers) -> Customers:
    """Such a row takes the billing interval of the spell's row before it, or after it, or else the commonest."""
    if customers.term_months is None or customers.start_date is None:
        return customers
    entry = 0 if customers.entry is None else np.maximum(customers.entry, 0)
    months = (customers.duration - entry) * days_in(customers.facts.time_unit) / days_in("month")
    term, active = pd.Series(customers.term_months), customers.is_active()
    signs = pd.DataFrame({"renewed": months >= _RENEWED * term, "held": active}).groupby(term.round(2)).sum()
    is_whole = (signs.index % 1 == 0) & (signs["held"] > 0)
    regular = signs.index[(signs["renewed"] > 0) | is_whole | (signs["held"] > _COMMON * active.sum())]
    if len(regular) in (0, len(signs)):
        return customers
    kept = term.where(term.round(2).isin(regular)).iloc[np.argsort(customers.duration, kind="stable")]
    by_spell = kept.groupby(customers.spells()[kept.index])
    filled = by_spell.ffill().fillna(by_spell.bfill()).fillna(kept.mode()[0]).sort_index()
    return replace(customers, term_months=filled.where(term.notna()).to_numpy())

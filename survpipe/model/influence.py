"""How far single customers move each coefficient (dfbeta)."""

from itertools import compress

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats, Ints
from survpipe.model.coefficients import column_table
from survpipe.model.rows import ModelRows
from survpipe.stats.core.risk_set import distinct
from survpipe.stats.core.spans import totals_by
from survpipe.stats.cox.fit import CoxModel
from survpipe.stats.cox.residuals import map_dfbeta

_LISTED = 20


def influence_tables(rows: ModelRows, fit: CoxModel, std_error: Floats) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The spread of the shifts in standard errors, and the most influential customers, for each coefficient."""
    present, customer = distinct(rows.customer)
    any_row = np.empty(len(present), dtype=np.intp)
    any_row[customer] = rows.source
    tail, listed = len(present) // 100, min(_LISTED, len(present))
    is_one_each = np.array_equal(customer, np.arange(len(customer)))

    def summed_up(shifts: Floats) -> tuple[Floats, Ints, Floats]:
        shift = shifts if is_one_each else totals_by(customer, shifts, len(present))
        ascending = np.sort(shift)
        least = np.sort(np.abs(np.r_[ascending[:listed], ascending[listed:][-listed:]]))[-listed]
        candidates = np.flatnonzero(np.abs(shift) >= least)
        top = candidates[np.argsort(-np.abs(shift[candidates]), kind="stable")[:listed]]
        return ascending[[0, tail, -1 - tail, -1]], any_row[top], shift[top]

    estimated = np.flatnonzero(std_error > 0)
    spreads, sources, largest = zip(*compress(map_dfbeta(fit, summed_up), std_error > 0), strict=True)
    names = column_table(rows.design).drop(columns="period_end")
    summary = names.iloc[estimated].reset_index(drop=True)
    summary[["lowest", "low", "high", "highest"]] = np.array(spreads) / std_error[estimated, None]
    summary["largest"] = np.maximum(-summary["lowest"], summary["highest"])
    customers = names.iloc[estimated.repeat(listed)].reset_index(drop=True)
    customers.insert(0, "id", rows.customers.id.iloc[np.concatenate(sources)].reset_index(drop=True))
    customers["dfbeta"] = np.concatenate(largest)
    customers["std_errors"] = customers["dfbeta"] / std_error[estimated].repeat(listed)
    return summary, customers

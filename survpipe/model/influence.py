"""How far single customers move each coefficient (dfbeta)."""

import numpy as np
import pandas as pd

from survpipe.model.coefficients import column_table
from survpipe.model.rows import ModelRows
from survpipe.stats.cox.fit import CoxFit
from survpipe.stats.cox.residuals import dfbeta

_LISTED = 20


def influence_tables(rows: ModelRows, fit: CoxFit) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The spread of the shifts in standard errors, and the most influential customers, for each coefficient."""
    shifts, customer, estimated = dfbeta(fit), rows.customer, np.flatnonzero(fit.std_error > 0)
    any_row = np.full(customer.max() + 1, -1)
    any_row[customer] = rows.source
    present = np.flatnonzero(any_row >= 0)
    tail, listed = len(present) // 100, min(_LISTED, len(present))
    spreads, sources, largest = [], [], []
    for column in estimated:
        shift = np.bincount(customer, shifts[:, column])[present]
        ascending = np.sort(shift)
        spreads.append(ascending[[0, tail, -1 - tail, -1]] / fit.std_error[column])
        least = np.sort(np.abs(np.r_[ascending[:listed], ascending[listed:][-listed:]]))[-listed]
        candidates = np.flatnonzero(np.abs(shift) >= least)
        top = candidates[np.argsort(-np.abs(shift[candidates]), kind="stable")[:listed]]
        sources.append(any_row[present[top]])
        largest.append(shift[top])

    names = column_table(rows.design).drop(columns="period_end")
    summary = names.iloc[estimated].reset_index(drop=True)
    summary[["lowest", "low", "high", "highest"]] = np.array(spreads)
    summary["largest"] = np.maximum(-summary["lowest"], summary["highest"])
    customers = names.iloc[estimated.repeat(listed)].reset_index(drop=True)
    customers.insert(0, "id", rows.customers.id.iloc[np.concatenate(sources)].reset_index(drop=True))
    customers["dfbeta"] = np.concatenate(largest)
    customers["std_errors"] = customers["dfbeta"] / fit.std_error[estimated].repeat(listed)
    return summary, customers

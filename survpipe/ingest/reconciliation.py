"""From the source's rows to the active customers and their revenue, in steps that add up."""

import numpy as np
import pandas as pd

from survpipe.config.source import Data
from survpipe.data.customers import Customers
from survpipe.ingest.checks.privacy import are_few
from survpipe.ingest.histories.exclusions import Tally
from survpipe.ingest.histories.money import months_of


def reconciliation(customers: Customers, tally: Tally, data: Data) -> pd.DataFrame:
    """Items that cannot apply to this config are left out."""
    active, spells = customers.is_active(), int(customers.is_latest().sum())
    people = np.count_nonzero(np.bincount(customers.customer))
    scheduled = customers.scheduled_end
    items = {
        "rows_read": tally.read,
        "rows_ignored": tally.ignored if tally.ignored or data.ignore or data.paid_from else None,
        "rows_duplicate": tally.duplicates,
        "rows_excluded": len(tally.excluded),
        "rows_used": tally.used,
        "rows_joined": None if data.count else tally.used - spells,
        "rows_repeated": spells - tally.used if data.count else None,
        "spells": spells,
        "returns": spells - people,
        "customers": people,
        "churned": customers.event.sum(),
        "censored": None if customers.censored is None else customers.censored.sum(),
        "active": active.sum(),
        "lapsing": None if customers.lapsing is None else customers.lapsing.sum(),
        "scheduled": None if scheduled is None else np.count_nonzero(~np.isnat(scheduled)) or None,
        "older_than_log": tally.older_than_log or None,
        "older_left_out": None if customers.older_than_log is None else tally.older_than_log,
    }
    if customers.revenue is not None:
        payers = customers.customer[active & (np.abs(customers.revenue) > 0)]
        monthly = round(np.nansum(customers.revenue[active]) / months_of(data.time_unit), 6)
        items["monthly_revenue"] = np.nan if len(payers) and are_few(payers) else monthly
    if not tally.is_of_source:
        items = {item: items[item] for item in items if item == "rows_excluded" or not item.startswith("rows_")}
    known = {item: value for item, value in items.items() if value is not None}
    return pd.DataFrame({"item": list(known), "value": np.array(list(known.values()), dtype=float)})

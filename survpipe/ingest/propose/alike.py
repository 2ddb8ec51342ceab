"""Whether the answers to a question give about the same report."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.export import Export
from survpipe.ingest.reader import Reading

_TOLERANCE = 0.05


def are_alike(export: Export, drafts: Iterable[Draft]) -> bool:
    """Customer by customer, since a status that is read the wrong way round may leave every total as it is."""
    tables = []
    for draft in drafts:
        if not draft.is_readable or "date_format" in (it.key for it in draft.questions):
            return False
        tables.append(_by_customer(export.trial(draft.keys)))
        if not _agree(tables[0], tables[-1]):
            return False
    return len(tables) > 1


def _by_customer(reading: object) -> pd.DataFrame:
    assert isinstance(reading, Reading)
    customers = reading.customers
    active = customers.is_active()
    revenue = 0 if customers.revenue is None else np.nan_to_num(customers.revenue) * active
    table = pd.DataFrame({"churned": customers.event, "active": active})
    seen = customers.duration - (0 if customers.entry is None else np.maximum(customers.entry, 0))
    return table.assign(revenue=revenue, time=seen).astype(float).groupby(customers.id.to_numpy()).sum()


def _agree(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    return bool((one.sub(other, fill_value=0).abs().sum() <= _TOLERANCE * one.abs().sum()).all())

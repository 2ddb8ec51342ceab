"""The last changes to the customer table's rows: fewer where nothing changes, more where a row has a count."""

from dataclasses import replace

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Ints
from survpipe.data.customers import Customers
from survpipe.data.rewind import kind_of_repeats
from survpipe.ingest import limits

_MOMENT = 1e-6  # of the tenure: far below a day, and far above the tolerance for ties


def merged(customers: Customers) -> tuple[Customers, Bools]:
    """A spell's rows, which are in order, become one where nothing changes. The marks say which rows are left."""
    if customers.entry is None:
        return customers, np.ones(len(customers), dtype=bool)
    same = np.diff(customers.spells()) == 0
    codes = (labels.codes for labels in customers.labels.values())
    for values in (*customers.numbers.values(), *codes, customers.revenue, customers.term_months):
        if values is not None:
            same &= (values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))
    is_left = ~np.r_[same, False]
    entry, customers = customers.entry[~np.r_[False, same]], customers.take(is_left)
    facts, duration = customers.facts, customers.duration
    # A change on the export's own day has no follow-up yet. It gets a moment, which `rewind.observed` cuts off again.
    if (is_new := entry == duration).any() and facts.as_of:
        duration = np.where(is_new, duration + _MOMENT * max(1.0, duration.max()), duration)
        facts = replace(facts, observed_until=facts.observed_until or facts.as_of)
    facts = replace(facts, repeats=kind_of_repeats(customers.customer, customers.spells()))
    return replace(customers, facts=facts, duration=duration, entry=None if np.isinf(entry).all() else entry), is_left


def repeated(customers: Customers, counts: Ints) -> Customers:
    """Each row as so many separate customers. Their ids end in #1, #2 and so on."""
    limits.check_shape(rows=int(counts.sum(dtype=float)))
    rows = np.repeat(np.arange(len(customers)), counts)
    copies, everyone = customers.take(rows), np.arange(len(rows))
    number = pd.Series(everyone - np.repeat(np.cumsum(counts) - counts, counts) + 1).astype(str)
    return replace(
        copies,
        facts=replace(copies.facts, repeats="none"),
        id=copies.id.where(counts[rows] == 1, copies.id + "#" + number),
        customer=everyone,
        spell=None if copies.spell is None else everyone,
    )

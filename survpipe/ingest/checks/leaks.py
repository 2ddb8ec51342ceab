"""The leak check: finds covariates that already contain the outcome, from their values alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from survpipe.base.arrays import Ints
from survpipe.data.customers import Customers
from survpipe.data.rewind import observed
from survpipe.ingest.checks.leaks_of_churn import gives_churn_away
from survpipe.ingest.checks.leaks_of_staying import Staying
from survpipe.ingest.checks.leaks_of_tenure import Tenure
from survpipe.model.covariates import values_of

SAMPLE_SIZE = 20_000
_STAYING_ROWS = 100_000
_MAX_RATES = 50


def find_leaks(customers: Customers, names: Sequence[str], seed: int) -> dict[str, str]:
    """The evidence against each leaking column, as words that follow "it"."""
    first, last = ends_of_spells(customers, seed)
    opening, closing = customers.take(first), customers.take(last)
    # In a history, a later row may rightly sum up the rows before it. The first row may know nothing of what follows.
    views = [opening]
    if customers.has_histories():
        views = [replace(opening, duration=closing.duration, event=closing.event), opening]
    rates = dict(list(opening.numbers.items())[:_MAX_RATES])
    if opening.revenue is not None:
        rates["the revenue"] = opening.revenue
    tenures = [Tenure(view.duration, view.event, view.entry, rates) for view in views]
    leaks = {}
    for name in names:
        if name in customers.numbers:
            evidence = gives_churn_away(closing.numbers[name], closing.duration, closing.event)
            found = [evidence, *(tenure.leak_in_numbers(opening.numbers[name]) for tenure in tenures)]
        elif name in customers.labels:
            evidence = gives_churn_away(closing.labels[name], closing.duration, closing.event)
            found = [evidence, tenures[0].leak_in_levels(opening.labels[name].codes)]
        else:
            continue
        if evidence := next(filter(None, found), None):
            leaks[name] = evidence
    return leaks | find_marks_of_staying(customers, [name for name in names if name not in leaks], seed, by_tenure=True)


def find_marks_of_staying(
    customers: Customers, names: Sequence[str], seed: int, by_tenure: bool = False
) -> dict[str, str]:
    """The one kind of leak that a mere group is refused for. Without `by_tenure`, bands of tenure pass."""
    spell = customers.spells()
    if len(customers) > _STAYING_ROWS:
        luck = np.random.default_rng([seed, 1]).random(spell.max() + 1)
        customers = customers.take(luck[spell] < _STAYING_ROWS / len(customers))
    customers = observed(customers)
    staying, columns = Staying(customers), values_of(customers)
    found = {name: staying.leak_in(columns[name], by_tenure) for name in names if name in columns}
    return {name: evidence for name, evidence in found.items() if evidence}


def ends_of_spells(customers: Customers, seed: int) -> tuple[Ints, Ints]:
    """The first and the last row of up to `SAMPLE_SIZE` subscriptions."""
    first = last = np.arange(len(customers))
    if customers.has_histories():
        order = np.lexsort((customers.duration, customers.spells()))
        starts = np.r_[True, np.diff(customers.spells()[order]) > 0]
        first, last = order[starts], order[np.roll(starts, -1)]
    if len(first) <= SAMPLE_SIZE:
        return first, last
    chosen = np.sort(np.random.default_rng(seed).choice(len(first), SAMPLE_SIZE, replace=False))
    return first[chosen], last[chosen]

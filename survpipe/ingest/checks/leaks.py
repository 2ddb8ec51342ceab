"""The leak check: finds covariates that already contain the outcome, from their values alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from survpipe.base.arrays import Ints
from survpipe.data.customers import Customers
from survpipe.ingest.checks.leaks_of_churn import gives_churn_away
from survpipe.ingest.checks.leaks_of_tenure import Tenure

SAMPLE_SIZE = 20_000
_MAX_RATES = 50


def find_leaks(customers: Customers, names: Sequence[str], seed: int) -> dict[str, str]:
    """The evidence against each leaking column, as words that follow "it"."""
    first, last = _sample(customers, seed)
    opening, closing = customers.take(first), customers.take(last)
    # In a history, a later row may rightly sum up the rows before it. The first row may know nothing of what follows.
    views = [opening]
    if customers.facts.repeats == "history":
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
    return leaks


def _sample(customers: Customers, seed: int) -> tuple[Ints, Ints]:
    """The first and the last row of up to `SAMPLE_SIZE` subscriptions."""
    first = last = np.arange(len(customers))
    if customers.facts.repeats == "history":
        order = np.lexsort((customers.duration, customers.customer))
        starts = np.r_[True, np.diff(customers.customer[order]) > 0]
        first, last = order[starts], order[np.roll(starts, -1)]
    if len(first) <= SAMPLE_SIZE:
        return first, last
    chosen = np.sort(np.random.default_rng(seed).choice(len(first), SAMPLE_SIZE, replace=False))
    return first[chosen], last[chosen]

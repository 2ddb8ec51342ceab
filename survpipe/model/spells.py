"""How start-stop rows follow one another within a spell."""

from dataclasses import replace
from itertools import chain

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.customers import Customers
from survpipe.data.rewind import kind_of_repeats


def is_first(customers: Customers) -> Bools:
    """Marks the first row of each spell."""
    if not customers.has_histories():
        return np.ones(len(customers), dtype=bool)
    spell = customers.spells()
    first_exit = np.full(spell.max(initial=0) + 1, np.inf)
    np.minimum.at(first_exit, spell, customers.duration)
    return customers.duration == first_exit[spell]


def is_sign_up(customers: Customers) -> Bools:
    """Marks the first row of each spell that was observed from tenure 0."""
    return is_first(customers) if customers.entry is None else is_first(customers) & (customers.entry <= 0)


def is_continued(owner: Ints, duration: Floats, event: Bools, entry: Floats) -> Bools:
    """Marks the rows that the same owner's next row takes up at once."""
    order = np.lexsort((duration, owner))
    this, following = order[:-1], order[1:]
    continued = np.zeros(len(order), dtype=bool)
    continued[this] = (owner[this] == owner[following]) & (duration[this] == entry[following])
    return continued & ~event


def outcome_ahead(customers: Customers) -> tuple[Floats, Bools]:
    """By row, when and how the unbroken run of rows that it begins comes to an end: at a churn, a gap or last sight."""
    duration, event, entry = customers.duration, customers.event, customers.entry
    if entry is None or not customers.has_histories():
        return duration, event
    order = np.lexsort((duration, customers.spells()))
    ends = np.flatnonzero(~is_continued(customers.spells(), duration, event, entry)[order])
    last = np.empty_like(order)
    last[order] = order[ends[np.searchsorted(ends, np.arange(len(order)))]]
    return duration[last], event[last]


def without_price_changes(customers: Customers) -> Customers:
    """Joins the rows of a spell that differ only in revenue, as every invoice does with billing by usage."""
    if customers.spell is None or customers.entry is None:
        return customers
    order = np.lexsort((customers.duration, customers.spell))
    this, following = order[:-1], order[1:]
    goes_on = (customers.spell[this] == customers.spell[following]) & (
        customers.duration[this] == customers.entry[following]
    )
    if not goes_on.any():
        return customers
    terms = [] if customers.term_months is None else [customers.term_months]
    for values in chain(terms, customers.numbers.values(), (labels.codes for labels in customers.labels.values())):
        goes_on &= (values[this] == values[following]) | (np.isnan(values[this]) & np.isnan(values[following]))
    first, last = order[np.r_[True, ~goes_on]], order[np.r_[~goes_on, True]]
    entry = customers.entry.copy()
    entry[last] = entry[first]
    joined = replace(customers, entry=entry).take(np.sort(last))
    return replace(joined, facts=replace(joined.facts, repeats=kind_of_repeats(joined.customer, joined.spells())))

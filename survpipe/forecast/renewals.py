"""When each customer's contract next ends."""

from dataclasses import replace

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.data.customers import Customers
from survpipe.data.units import TIME_TOLERANCE, days_in

INTERVAL = "billing interval"
TERM_START = "tenure when the contract began"


def with_term_starts(customers: Customers, terms: Floats) -> Customers:
    """One who moves to a contract of another length renews on the anniversaries of that move."""
    if customers.entry is None or not customers.has_histories():
        return customers
    spell = customers.spells()
    order = np.lexsort((customers.duration, spell))
    opens = np.diff(spell[order], prepend=-1) != 0
    moved = ~opens & (np.diff(np.nan_to_num(terms[order]), prepend=0) != 0)
    if not moved.any():
        return customers
    since, start = np.maximum.accumulate(np.where(opens | moved, np.arange(len(order)), 0)), np.empty(len(order))
    start[order] = np.where(moved, customers.entry[order], 0)[since]
    return replace(customers, numbers={**customers.numbers, TERM_START: start})


def term_starts(customers: Customers) -> Floats:
    return customers.numbers.get(TERM_START, np.zeros(len(customers)))


def next_renewal(customers: Customers, terms: Floats) -> Floats:
    """As a tenure. NaN without a term."""
    if customers.start_date is None:
        return _next_multiple(customers, terms)
    return customers.tenure_on(next_renewal_date(customers, terms))


def _next_multiple(customers: Customers, terms: Floats) -> Floats:
    start = term_starts(customers)
    return start + (np.floor((customers.duration - start) / terms + TIME_TOLERANCE) + 1) * terms


def next_renewal_date(customers: Customers, terms: Floats) -> np.ndarray:
    """A term of whole months follows the calendar, whatever the time unit. NaT without a term."""
    months = np.round(terms * days_in(customers.facts.time_unit) / days_in("month"), 6)
    in_months = replace(customers.facts, time_unit="months")
    began = replace(customers, start_date=customers.date_at(term_starts(customers)), facts=in_months)
    anniversary = began.date_at((began.tenure_on(str(customers.facts.as_of)) // months + 1) * months)
    return np.where(months % 1 == 0, anniversary, customers.date_at(_next_multiple(customers, terms)))

"""The customer table as it was known on an earlier day."""

from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.customers import Customers, Repeats


def rewound(customers: Customers, earlier: date | np.datetime64 | str) -> Customers:
    """What an export of that day would have given. `row`, `customer`, `spell` and the levels keep their numbers.

    Later ends are unknown unless notice had been given, and a lapse within the grace is undecided again.
    """
    day = np.datetime64(str(earlier), "D")
    facts = customers.facts
    decided = day - facts.grace_days
    if facts.observed_until:
        decided = min(decided, np.datetime64(facts.observed_until))
    end = customers.date_at(customers.duration)
    ended = customers.is_latest() & ~customers.is_active()
    lapsing = customers.event & (end > decided) & (end <= day)
    if customers.notice_date is not None:
        lapsing &= ~(customers.notice_date <= day)
    changes: dict[str, Any] = {"lapsing": None if customers.lapsing is None else lapsing}
    if customers.overdue_since is not None:
        changes["overdue_since"] = np.where(lapsing, end, np.datetime64("NaT"))
    if customers.notice_date is not None:
        told = customers.notice_date <= day
        planned = np.datetime64("NaT") if customers.scheduled_end is None else customers.scheduled_end
        coming = np.where(ended & customers.event, end, planned)
        changes["scheduled_end"] = _of_spell(customers, np.where(told & (coming > day), coming, np.datetime64("NaT")))
        changes["notice_date"] = _of_spell(customers, np.where(told, customers.notice_date, np.datetime64("NaT")))
    else:
        changes["scheduled_end"] = None
    if customers.visits is not None:
        changes["visits"] = customers.visits.until(day)
    then = _cut(replace(customers, **changes), day, ended & (end <= day) & ~lapsing)
    # Spells hide their bridged gaps, so no late payer is lapsing here, and the log's delays would not describe them.
    return replace(then, facts=replace(then.facts, as_of=str(day), observed_until=str(decided), delays=[]))


def observed(customers: Customers) -> Customers:
    """The table for estimates.

    It stops where churn can no longer be seen, lest the last weeks look free of it, and leaves out unknown tenures.
    """
    if customers.older_than_log is not None:
        customers = replace(customers.take(~customers.older_than_log), older_than_log=None)
    if (until := customers.facts.observed_until) is None:
        return customers
    day = np.datetime64(until)
    ended = customers.is_latest() & ~customers.is_active() & (customers.date_at(customers.duration) <= day)
    then = _cut(customers, day, ended)
    return replace(then, facts=replace(then.facts, as_of=until, observed_until=None))


def kind_of_repeats(customer: Ints, spell: Ints) -> Repeats:
    customers, spells = (np.count_nonzero(np.bincount(numbers)) for numbers in (customer, spell))
    return "subscriptions" if spells > customers else "history" if len(spell) > spells else "none"


def _cut(customers: Customers, day: np.datetime64, has_ended: Bools) -> Customers:
    """Follow-up up to `day`, where only the marked rows keep their outcome."""
    age = customers.tenure_on(day)
    goes_on = customers.is_latest() & ~has_ended
    duration: Floats = np.where(goes_on, age, np.minimum(customers.duration, age))
    event = customers.event & has_ended
    cause = customers.cause
    if cause is not None:
        cause = type(cause).from_codes(np.where(event, cause.codes, -1), dtype=cause.dtype)
    censored = None if customers.censored is None else customers.censored & has_ended
    existed = age >= 0 if customers.entry is None else (age >= 0) & (customers.entry < duration)
    then = replace(customers, duration=duration, event=event, cause=cause, censored=censored).take(existed)
    return replace(then, facts=replace(then.facts, repeats=kind_of_repeats(then.customer, then.spells())))


def _of_spell(customers: Customers, days: np.ndarray) -> np.ndarray:
    """The last row's day for all rows of its spell, since any of them may become the last."""
    spell, latest = customers.spells(), customers.is_latest()
    by_spell = np.full(spell.max(initial=0) + 1, np.datetime64("NaT", "D"))
    by_spell[spell[latest]] = days[latest]
    return by_spell[spell]

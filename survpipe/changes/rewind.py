"""The customer table as an export of an earlier day would have given it."""

from dataclasses import replace
from datetime import date

import numpy as np

from survpipe.base.errors import NotEstimable
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.data.units import days_in, tolerance_at
from survpipe.ingest.histories.identity import kind_of_repeats
from survpipe.ingest.parsing.labels import without_unused


def rewound(customers: Customers, config: Config, day: date) -> Customers:
    """Outcomes after `day` are forgotten. `row` and `customer` keep their numbers, and covariates their values."""
    assert customers.start_date is not None
    age = (np.datetime64(day) - customers.start_date) / np.timedelta64(1, "D") / days_in(config.data.time_unit)
    had_ended = customers.duration <= age + tolerance_at(age)
    duration = np.where(had_ended, customers.duration, age)
    existed = age >= 0
    if customers.entry is not None:
        existed &= customers.entry < duration - tolerance_at(duration)
    then = replace(customers, duration=duration, event=customers.event & had_ended).take(existed)
    if not then.event.any():
        raise NotEstimable(f"Nobody had churned by {day}, so no forecast could have been made. Choose a later day.")
    repeats = kind_of_repeats(then.customer, then.entry if config.data.entry else None, then.duration)
    labels = {name: without_unused(values) for name, values in then.labels.items()}
    return replace(then, labels=labels, facts=replace(then.facts, repeats=repeats, as_of=str(day)))

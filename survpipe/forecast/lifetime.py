"""What a customer who signs up today should be worth, overall and by group."""

from dataclasses import replace

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.customers import Customers
from survpipe.data.visits import Visits
from survpipe.forecast.forecast import Forecast
from survpipe.forecast.sample import Sample
from survpipe.forecast.totals import hidden_if_few
from survpipe.model.lasting import is_lasting
from survpipe.stats.core.distributions import Z_95

_RECENT_DAYS = 365
_FEWEST_RECENT = 200
_FEWEST_IN_A_LEVEL = 30


def lifetime_table(forecast: Forecast, customers: Customers) -> pd.DataFrame:
    """Averaged over customers as they were at sign-up. `customers` have none of the columns that tell of their past."""
    recent, horizon = _recent_sign_ups(customers), forecast.value_horizon
    forecaster = forecast.forecaster.unwarned()  # the notices on file say nothing of someone who has yet to join
    sample = Sample.of(recent, np.ones(len(recent), dtype=bool), forecast.config.seed)
    drawn = recent.take(sample.rows)
    new = replace(drawn, duration=np.zeros(len(drawn)), scheduled_end=None, lapsing=None)
    if new.visits is not None and new.start_date is not None:
        first_visits = Visits(np.ones(len(new), dtype=np.int64), new.start_date, new.visits.grace)
        new = replace(new, spell=np.arange(len(new)), visits=first_visits)
    time, discounted, _ = forecaster.remaining(new, horizon, forecast.discount)
    retained = 1 - forecaster.chances(new, horizon).probability
    error = None if forecast.revenue is None else forecaster.time_error(new, horizon, forecast.discount)
    # Forecasts start after time 0, so those who leave at once are counted from the data.
    stays = ~(drawn.event & (drawn.duration == 0))
    revenue, is_priced = _revenue(drawn)

    def of_levels(name: str, levels: list[str], everyones: Ints, group: Ints) -> pd.DataFrame:
        def total(values: Floats | Bools) -> Floats:
            return np.bincount(group + 1, sample.weight * values, len(levels) + 1)[1:].astype(float)

        size, count = total(np.ones(len(new))), np.bincount(everyones + 1, minlength=len(levels) + 1)[1:]
        size, priced = (np.where(each > 0, each, np.nan) for each in (size, total(is_priced)))
        table = pd.DataFrame({"variable": name, "level": levels, "customers": count, "horizon": horizon})
        table["expected_lifetime"], table["retained"] = total(stays * time) / size, total(stays * retained) / size
        if error:
            value = total(stays * revenue * discounted) / priced
            of_churn = error(sample.weight * stays * revenue, group, len(levels)) / priced
            # The next sign-ups will not pay just what these did.
            spread = np.maximum(total((stays * revenue * discounted) ** 2) / priced - value**2, 0)
            seen = np.bincount(group[is_priced] + 1, minlength=len(levels) + 1)[1:]
            margin = Z_95 * np.sqrt(of_churn**2 + spread / np.maximum(seen - 1, 1))
            table["mean_revenue"], table["lifetime_value"] = total(revenue) / priced, value
            table["value_lower"], table["value_upper"] = np.maximum(value - margin, 0), value + margin
        payers = np.bincount(group[revenue > 0] + 1, minlength=len(levels) + 1)[1:]
        return hidden_if_few(table, payers, int(np.count_nonzero(revenue)))[
            count >= (_FEWEST_IN_A_LEVEL if name else 1)
        ]

    tables = [of_levels("", [""], np.zeros(len(recent), dtype=np.intp), np.zeros(len(new), dtype=np.intp))]
    for name in (name for name in customers.facts.groups if name in forecaster.columns and is_lasting(customers, name)):
        codes = recent.labels[name].codes.astype(np.intp)
        tables.append(of_levels(name, list(recent.labels[name].categories), codes, codes[sample.rows]))
    return pd.concat(tables)


def _recent_sign_ups(customers: Customers) -> Customers:
    """Each spell's first row. With dates, those of the last year, or of the latest few hundred if that is more."""
    first = np.arange(len(customers))
    if customers.has_histories():
        order = np.argsort(customers.duration, kind="stable")
        first = np.sort(order[np.unique(customers.spells()[order], return_index=True)[1]])
    if customers.start_date is not None:
        starts = customers.start_date[first]
        since = min(np.datetime64(str(customers.facts.as_of)) - _RECENT_DAYS, np.sort(starts)[-_FEWEST_RECENT:][0])
        first = first[starts >= since]
    return customers if len(first) == len(customers) else customers.take(first)


def _revenue(customers: Customers) -> tuple[Floats, Bools]:
    """With 0 where it is unknown, and which are known. Exports often zero the revenue of those who have left."""
    if customers.revenue is None:
        return np.zeros(len(customers)), np.zeros(len(customers), dtype=bool)
    is_known = ~np.isnan(customers.revenue) & ~(customers.event & (customers.revenue <= 0))
    return np.where(is_known, np.maximum(customers.revenue, 0), 0), is_known

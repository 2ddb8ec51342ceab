"""When people leave: by tenure and, with dates, by sign-up cohort and by calendar month."""

import numpy as np
import pandas as pd

from survpipe.data.customers import Customers
from survpipe.stats.curves.cohorts import calendar_churn, cohort_retention
from survpipe.stats.curves.hazard import Bins, find_spikes, poisson_rates, pool_thin_tail
from survpipe.workflow.job import Job


def run(job: Job) -> None:
    customers, data = job.customers, job.config.data
    job.write_table("hazard_by_tenure", _hazard_by_tenure(customers, data.time_unit))
    if customers.start_date is None:
        return
    start, as_of = customers.start_date.astype("datetime64[D]"), np.datetime64(str(data.as_of), "D")
    months = _calendar_churn(customers, start, as_of, data.time_unit)
    opens = np.datetime64(data.observed_from or start.min().astype("datetime64[M]"), "D")
    month = months["month_text"].to_numpy().astype("datetime64[M]")
    job.write_table("calendar_churn", months.assign(partial=(month < opens) | (month + 1 > as_of + 1)))
    if (cohorts := _cohort_retention(customers, start, as_of, data.time_unit)) is not None:
        job.write_table("cohort_retention", cohorts)


def _hazard_by_tenure(customers: Customers, unit: str) -> pd.DataFrame:
    bins = Bins.choose(customers.duration, customers.event, unit, from_dates=customers.start_date is not None)
    edges, events, exposure = pool_thin_tail(
        bins.edges, *bins.count(customers.duration, customers.event, customers.entry)
    )
    table = pd.DataFrame({"start": edges[:-1], "end": edges[1:], "events": events, "exposure": exposure})
    table["hazard"], table["lower"], table["upper"] = poisson_rates(events, exposure)
    table["spike"], table["neighbour_hazard"] = find_spikes(events, exposure)
    return table


def _calendar_churn(customers: Customers, start: np.ndarray, as_of: np.datetime64, unit: str) -> pd.DataFrame:
    counts = dict(vars(calendar_churn(start, customers.duration, customers.event, customers.entry, as_of, unit)))
    table = pd.DataFrame({"month_text": counts.pop("months").astype(str), **counts})
    table["rate"], table["lower"], table["upper"] = poisson_rates(counts["churned"], counts["exposure"])
    return table


def _cohort_retention(customers: Customers, start: np.ndarray, as_of: np.datetime64, unit: str) -> pd.DataFrame | None:
    # Nobody knows how many of a late entrant's cohort had left by then, so no later share of it is known either.
    is_first = np.ones(len(customers), dtype=bool) if customers.entry is None else customers.entry <= 0
    is_history = customers.facts.repeats == "history"
    rows = np.isin(customers.customer, customers.customer[is_first]) if is_history else is_first
    if not rows.any():
        return None
    entry = None if customers.entry is None else customers.entry[rows]
    cohorts = cohort_retention(start[rows], customers.duration[rows], customers.event[rows], entry, as_of, unit)
    sizes = np.bincount(cohorts.cohort[is_first[rows]], minlength=len(cohorts.names))
    cohort, time = np.nonzero(~np.isnan(cohorts.survival))
    names = np.array(cohorts.names)[cohort]
    cells = {"time": cohorts.times[time], "survival": cohorts.survival[cohort, time]}
    return pd.DataFrame({"cohort_text": names, "customers": sizes[cohort], **cells})

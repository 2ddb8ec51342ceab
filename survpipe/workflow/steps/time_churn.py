"""When people leave: by tenure and, with dates, by sign-up cohort and by calendar month."""

import numpy as np
import pandas as pd

from survpipe.data.customers import Customers
from survpipe.data.rewind import observed
from survpipe.data.units import days_in
from survpipe.model.spells import is_sign_up
from survpipe.stats.curves.cohorts import calendar_churn, cohort_retention
from survpipe.stats.curves.hazard import Bins, find_heaps, find_spikes, peaks_at_start, poisson_rates, pool_thin_tail
from survpipe.workflow.job import Job


def run(job: Job) -> None:
    customers, data = observed(job.customers), job.config.data
    if customers.gone_by is not None:
        return
    silence = (data.grace + 1) / days_in(data.time_unit) if data.rows == "activity" else 0.0
    job.write_table("hazard_by_tenure", _hazard_by_tenure(customers, data.time_unit, silence))
    if customers.start_date is None:
        return
    start, as_of = customers.start_date.astype("datetime64[D]"), np.datetime64(str(customers.facts.as_of), "D")
    job.write_table("calendar_churn", _calendar_churn(customers, as_of))
    if (cohorts := _cohort_retention(customers, start, as_of, data.time_unit)) is not None:
        job.write_table("cohort_retention", cohorts)


def _hazard_by_tenure(customers: Customers, unit: str, silence: float) -> pd.DataFrame:
    bins = Bins.choose(customers.duration, customers.event, unit, from_dates=customers.start_date is not None)
    if not silence:
        bins = bins.with_opening(customers.duration, customers.event, customers.entry, unit)
    edges, events, exposure = pool_thin_tail(
        bins.edges, *bins.count(customers.duration, customers.event, customers.entry)
    )
    table = pd.DataFrame({"start": edges[:-1], "end": edges[1:], "events": events, "exposure": exposure})
    table["hazard"], table["lower"], table["upper"] = poisson_rates(events, exposure)
    # Nobody can fall silent sooner than the silence takes, and all who came once leave just then.
    is_open = edges[:-1] >= silence
    stands_out, neighbour_hazard = find_spikes(events * is_open, exposure * is_open)
    heap, stayers = np.zeros(len(table), dtype=bool), None
    if customers.start_date is None:  # with dates, a pile of stayers is a large cohort
        stayers = bins.tally(customers.duration, customers.is_latest() & ~customers.event)
        stayers = np.add.reduceat(stayers, np.arange(len(events)))
        heap = stands_out & find_heaps(events, stayers, exposure)
    table["spike"], table["neighbour_hazard"] = stands_out & ~heap, neighbour_hazard
    table["early_peak"] = (table.index == 0) & peaks_at_start(events, exposure, stayers)
    return table.assign(heap=heap, stayers=np.nan if stayers is None else stayers)


def _calendar_churn(customers: Customers, as_of: np.datetime64) -> pd.DataFrame:
    entry = np.full(len(customers), -np.inf) if customers.entry is None else customers.entry
    entered, left = customers.date_at(np.maximum(entry, 0)), customers.date_at(customers.duration)
    counts = dict(vars(calendar_churn(entry, entered, left, customers.event, is_sign_up(customers), as_of)))
    month = counts.pop("months")
    table = pd.DataFrame({"month_text": month.astype(str), **counts})
    table["rate"], table["lower"], table["upper"] = poisson_rates(counts["churned"], counts["exposure"])
    # Where the first month opens with customers, the records began on the day that they entered.
    opens = entered.min() if counts["active_at_start"][0] else month[0]
    if customers.visits is not None:  # no silence can be over before a whole one fits into the log
        opens = max(opens, entered.min() + customers.visits.grace + 1)
    return table.assign(partial=(month < opens) | (month + 1 > as_of + 1))


def _cohort_retention(customers: Customers, start: np.ndarray, as_of: np.datetime64, unit: str) -> pd.DataFrame | None:
    # Nobody knows how many of a late entrant's cohort had left by then, so no later share of it is known either.
    signs_up, spell = is_sign_up(customers), customers.spells()
    rows = np.isin(spell, spell[signs_up])
    if not rows.any():
        return None
    entry = None if customers.entry is None else customers.entry[rows]
    age = customers.tenure_on(as_of)[rows]
    cohorts = cohort_retention(start[rows], customers.duration[rows], customers.event[rows], entry, age, unit)
    sizes = np.bincount(cohorts.cohort[signs_up[rows]], minlength=len(cohorts.names))
    cohort, time = np.nonzero(~np.isnan(cohorts.survival))
    names = np.array(cohorts.names)[cohort]
    cells = {"time": cohorts.times[time], "survival": cohorts.survival[cohort, time]}
    return pd.DataFrame({"cohort_text": names, "customers": sizes[cohort], **cells})

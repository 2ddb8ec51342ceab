"""What became of the customers who were active at an earlier time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.changes.pairing import Pairing
from survpipe.data.customers import Customers
from survpipe.data.units import tolerance_at

_TIME_DECIMALS = 6


@dataclass(frozen=True, eq=False)
class FollowUp:
    """For each earlier row: how much its tenure has grown, NaN if it is not found today, and whether it churned."""

    time: Floats
    churned: Bools

    @classmethod
    def of(cls, before: Customers, listed: Ints, after: Customers, pairing: Pairing, units: float = 1.0) -> Self:
        """`listed` are active rows of `before`, in whose time unit the result is."""
        tenure = after.duration * units
        if after.facts.repeats == "history":
            match = _ends_of_histories(before.duration[listed], pairing.previous[listed], after, tenure, pairing)
        else:
            match = _subscriptions(before, after, tenure, pairing)[listed]
        found = match >= 0
        time = np.where(found, tenure[match] - before.duration[listed], np.nan)
        return cls(np.where(np.abs(time) <= tolerance_at(tenure[match]), 0.0, time), found & after.event[match])

    @property
    def is_found(self) -> Bools:
        return ~np.isnan(self.time)

    @property
    def ran_backwards(self) -> Bools:
        """Still active, with less tenure. A churner with less had cancelled before it was on record."""
        return (self.time < 0) & ~self.churned

    def growth(self) -> float:
        """By how much the tenure of those who stayed has typically grown; if none did, of the last to leave."""
        stayed = self.time[self.is_found & ~self.churned]
        return float(np.quantile(stayed, 0.5, method="higher") if len(stayed) else np.nanmax(self.time))


def _ends_of_histories(then: Floats, owner: Ints, after: Customers, tenure: Floats, pairing: Pairing) -> Ints:
    """The first churn since the earlier tenure, even if the customer came back, or else the latest row."""
    since = np.full(pairing.size, np.inf)
    since[owner] = then - tolerance_at(then)
    churns = np.flatnonzero(after.event & (tenure >= since[pairing.current]))
    churns = churns[np.argsort(tenure[churns], kind="stable")]
    churners, first = np.unique(pairing.current[churns], return_index=True)
    latest, end = np.flatnonzero(after.is_latest()), np.full(pairing.size, -1)
    end[pairing.current[latest]] = latest
    end[churners] = churns[first]
    return end[owner]


def _subscriptions(before: Customers, after: Customers, tenure: Floats, pairing: Pairing) -> Ints:
    """Today's row for each active earlier row; -1 if there is none.

    A customer's subscriptions are told apart by their start dates. Those that had already ended are set aside, and
    any that are still alike are paired in order of tenure.
    """
    old = pd.DataFrame({"customer": pairing.previous, "tenure": before.duration.round(_TIME_DECIMALS)})
    new = pd.DataFrame({"customer": pairing.current, "tenure": tenure.round(_TIME_DECIMALS)})
    key = ["customer"]
    if before.start_date is not None and after.start_date is not None:
        old["start"], new["start"] = (each.astype(np.int64) for each in (before.start_date, after.start_date))
        key.append("start")
    if before.facts.repeats == "subscriptions":
        ended = _paired(old[before.event], new[after.event], [*key, "tenure"])
        new = new.drop(index=ended["current"])
    pairs = _paired(old[before.is_latest() & ~before.event], new, key)
    match = np.full(len(before), -1)
    match[pairs["previous"]] = pairs["current"]
    return match


def _paired(old: pd.DataFrame, new: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """The index of both tables' rows with the same key. Each row is used once, from the longest tenure down."""

    def ranked(rows: pd.DataFrame, name: str) -> pd.DataFrame:
        repeated = rows[np.bincount(rows["customer"])[rows["customer"]] > 1]
        rank = repeated.sort_values("tenure", ascending=False, kind="stable").groupby(key).cumcount()
        return rows[key].assign(rank=rank.reindex(rows.index, fill_value=0)).reset_index(names=name)

    return ranked(old, "previous").merge(ranked(new, "current"), on=[*key, "rank"])

"""What became of the customers who were active at an earlier time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.changes.pairing import Pairing
from survpipe.data.customers import Customers
from survpipe.data.units import tenure_between, tolerance_at
from survpipe.stats.curves.product_limit import Curves

_TIME_DECIMALS = 6


@dataclass(frozen=True, eq=False)
class FollowUp:
    """For each earlier row: how much its tenure has grown, NaN if it is not found today, and whether it churned."""

    time: Floats
    churned: Bools

    @classmethod
    def of(cls, before: Customers, listed: Ints, after: Customers, pairing: Pairing, units: float = 1.0) -> Self:
        """`listed` are active rows of `before`, in whose time unit the result is."""
        if before.start_date is not None and after.start_date is not None:
            day = np.datetime64(str(before.facts.as_of))
            match = _spells_begun_by(day, after, pairing)[pairing.previous[listed]]
            time = tenure_between(day, after.date_at(after.duration)[match], before.facts.time_unit)
            return cls(np.where(match >= 0, time, np.nan), (match >= 0) & after.event[match])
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

    def take(self, rows: Bools) -> Self:
        return type(self)(self.time[rows], self.churned[rows])

    def within(self, elapsed: float) -> Self:
        """Cut to the elapsed time. A cancellation that was dated back counts at its start."""
        tolerance = tolerance_at(np.array(elapsed))
        time = np.where(self.time >= elapsed - tolerance, elapsed, np.maximum(self.time, 0))
        return type(self)(time, self.churned & (self.time <= elapsed + tolerance))

    def share_churned(self, elapsed: float) -> tuple[float, float]:
        """By Kaplan-Meier, with the sample size at which a plain share would have Greenwood's variance."""
        cut = self.within(elapsed)
        curve = Curves.fit(cut.time, cut.churned).steps
        share, error = 1 - curve.survival[-1], curve.std_error[-1]
        followed = float(np.sum(cut.churned | (cut.time == elapsed)))
        return share, share * (1 - share) / error**2 if error > 0 else followed

    def growth(self) -> float:
        """By how much the tenure of those who stayed has typically grown; if none did, of the last to leave."""
        stayed = self.time[self.is_found & ~self.churned]
        return float(np.quantile(stayed, 0.5, method="higher") if len(stayed) else np.nanmax(self.time))


def _spells_begun_by(day: np.datetime64, after: Customers, pairing: Pairing) -> Ints:
    """For each customer, today's last row of the latest spell that had begun by then; -1 if there is none."""
    assert after.start_date is not None
    begun = np.flatnonzero(after.is_latest() & (after.start_date <= day))
    spells = pd.Series(after.start_date[begun], index=begun).groupby(pairing.current[begun]).idxmax()
    return spells.reindex(range(pairing.size), fill_value=-1).to_numpy()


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

    Subscriptions that had already ended are set aside, and a customer's others are paired in order of tenure.
    """
    old = pd.DataFrame({"customer": pairing.previous, "tenure": before.duration.round(_TIME_DECIMALS)})
    new = pd.DataFrame({"customer": pairing.current, "tenure": tenure.round(_TIME_DECIMALS)})
    key = ["customer"]
    if before.facts.repeats == "subscriptions":
        ended = _paired(old[before.event], new[after.event], [*key, "tenure"])
        new = new.drop(index=ended["current"])
    pairs = _paired(old[before.is_active()], new, key)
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

"""Whether an export follows on from the last one. One that is stale, older or rewritten reads as good news."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survpipe.changes.due import Days, count_due, count_within
from survpipe.changes.pairing import Pairing
from survpipe.data import wording
from survpipe.data.customers import NAMELESS, Customers
from survpipe.data.units import tenure_between

_SHORTEST_WINDOW = np.timedelta64(7, "D")  # a long weekend is no evidence
_DUE_IN_THE_SAME_FILE, _DUE_OF_BOTH, _DUE_OF_ONE = 3, 6, 15
_NEXT_TO_NONE = 0.1  # of those that were due
_REDATED = np.timedelta64(31, "D")  # a cancellation that moves by less has only been corrected


@dataclass(frozen=True)
class Finding:
    finding: str
    message_text: str


@dataclass(frozen=True)
class Export:
    customers: Customers
    sha256: str
    is_one_period: bool = False  # it need not hold those who left before

    @property
    def day(self) -> np.datetime64:
        """NaT if the config has no `as_of`."""
        return np.datetime64(self.customers.facts.as_of or "NaT", "D")


def discontinuities(before: Export, now: Export, pairing: Pairing, most_lost: float, grace: int) -> list[Finding]:
    """`grace` is the longest gap, in days, that is no churn."""
    if now.day < before.day:
        return [
            Finding(
                "older",
                f"This export is as of {wording.day(now.day)}, and the last was as of {wording.day(before.day)}.",
            )
        ]
    is_dated = before.customers.start_date is not None and now.customers.start_date is not None
    stale = next(_absences(before, now), None) if is_dated else _standstill(before, now, pairing)
    # One file cannot have lost its own customers: only the way of reading it has changed.
    rewritten = None if before.sha256 == now.sha256 else _rewriting(before.customers, now, pairing, most_lost, grace)
    return [finding for finding in (stale, rewritten) if finding]


def _absences(before: Export, now: Export) -> Iterator[Finding]:
    """What was due is judged from the last export, so that a habit of recording cancellations late is allowed for."""
    (joined, left), (joins, leaves) = _changes_of(before.customers), _changes_of(now.customers)
    if not now.day - before.day >= np.timedelta64(1, "D"):
        return
    since = wording.day(before.day)
    if before.sha256 == now.sha256 and (due := _due(np.r_[joined, left], before.day, now.day)) >= _DUE_IN_THE_SAME_FILE:
        yield Finding(
            "stale",
            f"This is the same file as on {since}. About {due:,} sign-ups and cancellations were due since.",
        )
    last, decided = np.r_[joins, leaves].max(), now.day - now.customers.facts.grace_days
    due = (
        _due(joined, last, now.day) + _due(left, last, decided)
        if decided < now.day
        else _due(np.r_[joined, left], last, now.day)
    )
    if due >= _DUE_OF_BOTH:
        yield Finding(
            "stale",
            f"Nobody has signed up or left since {wording.day(last)}, where about {due:,} were due to.",
        )
    if _are_absent(found := _count_new(joins, joined, before.day, now.day), due := _due(joined, before.day, now.day)):
        yield Finding("stale", f"Sign-ups since {since} number {found:,}, where about {due:,} were due.")
    first, last = (np.datetime64(each.customers.facts.observed_until or str(each.day), "D") for each in (before, now))
    if _are_absent(found := _count_new(leaves, left, first, last), due := _due(left, first, last)):
        yield Finding(
            "stale", f"Cancellations since {wording.day(first)} number {found:,}, where about {due:,} were due."
        )


def _due(days: Days, after: np.datetime64, until: np.datetime64) -> int:
    return count_due(days, after, until) if until - after >= _SHORTEST_WINDOW else 0


def _count_new(days: Days, known: Days, after: np.datetime64, until: np.datetime64) -> int:
    """Those that are recorded late have earlier days, though later ones than any that was known."""
    return count_within(days, min(after, known.max()) if len(known) else after, until)


def _are_absent(found: int, due: int) -> bool:
    return due >= _DUE_OF_ONE and found < due * _NEXT_TO_NONE


def _changes_of(customers: Customers) -> tuple[Days, Days]:
    """The days of the sign-ups, and of the cancellations."""
    assert customers.start_date is not None
    return customers.start_date[customers.is_latest()], customers.date_at(customers.duration)[customers.event]


def _standstill(before: Export, now: Export, pairing: Pairing) -> Finding | None:
    """Without dates, the clock is the tenure of the customers who were active and still are."""
    old, new = _spells(before.customers, pairing.previous), _spells(now.customers, pairing.current)
    old, new = (each[each["active"]].groupby("customer")["tenure"].max() for each in (old, new))
    growth = (new - old).dropna()
    is_same_unit = before.customers.facts.time_unit == now.customers.facts.time_unit
    if is_same_unit and before.sha256 != now.sha256 and (growth < 0).mean() > 0.5:
        return Finding("older", "Most active customers have less tenure than in the last export.")
    # Periods may be years, so nothing says when tenure should have grown.
    should_grow = now.customers.facts.time_unit != "periods"
    has_stood_still = before.sha256 == now.sha256 or (should_grow and (growth == 0).mean() > 0.5)
    if (
        has_stood_still
        and tenure_between(before.day, now.day + 3, now.customers.facts.time_unit) >= 1
        and now.day - before.day >= _SHORTEST_WINDOW
    ):
        return Finding("stale", f"The active customers' tenure has not grown since {wording.day(before.day)}.")
    return None


def _rewriting(before: Customers, now: Export, pairing: Pairing, most_lost: float, grace: int) -> Finding | None:
    old, new = _spells(before, pairing.previous), _spells(now.customers, pairing.current)
    if now.is_one_period:
        old = old[old["active"] | old["customer"].isin(new["customer"])]
    if "end" in old and "end" in new:
        # One who had only just left may have come back in time for it to be no churn.
        is_open = old["end"] >= np.datetime64(str(before.facts.as_of)) - grace + 1
        old = old.assign(active=old["active"] | is_open, churned=old["churned"] & ~is_open)
        # A rolling window drops those who left before it.
        opens = new.loc[~new["active"], "end"].min()
        old = old[old["active"] | ~(old["end"] < opens) | old["customer"].isin(new["customer"])]
    broken = 0
    if pairing.is_known:
        old = old[~old["nameless"]]
        vanished = old.loc[~old["customer"].isin(new["customer"]), "customer"].nunique()
        # An earlier method counted a change of plan as churn.
        is_read_alike = before.facts.method == now.customers.facts.method or "end" not in old
        undone = _undone(old, new) if is_read_alike else 0
        broken = _broken(old, new) if is_read_alike and "end" in old and "end" in new else 0
    elif "end" in old and "end" in new:
        day = np.datetime64(str(before.facts.as_of))
        known = new[new["start"] <= day]
        vanished = max(len(old) - len(known), 0)
        undone = max(int((known["active"] | (known["end"] > day)).sum() - old["active"].sum()), 0)
    else:
        vanished = max(len(old) - len(new), 0)
        undone = max(int(old["churned"].sum() - new["churned"].sum()) - vanished, 0)
    total = old["customer"].nunique()
    allowed = f"gates.max_customer_loss allows {most_lost:.1%}."
    if vanished + undone > most_lost * total:
        return Finding(
            "rewritten",
            f"Of the last export's {total:,} customers, {vanished:,} have vanished and {undone:,} have had their "
            f"churn undone. That is {(vanished + undone) / total:.1%}, and {allowed}",
        )
    if broken > most_lost * total:
        return Finding(
            "rewritten",
            f"Of the last export's {total:,} customers, {broken:,} now have a gap where it showed none, as if rows "
            f"were missing. That is {broken / total:.1%}, and {allowed}",
        )
    return None


def _broken(old: pd.DataFrame, new: pd.DataFrame) -> int:
    """How many customers now leave and come back within what was one spell. A late cancellation has no such return."""
    new = new.sort_values("start")
    gaps = new.assign(left=new["end"], back=new.groupby("customer")["start"].shift(-1))[new["churned"]]
    both = old.merge(gaps[["customer", "left", "back"]].dropna(), on="customer")
    return both.loc[(both["start"] < both["left"]) & (both["back"] < both["end"]), "customer"].nunique()


def _undone(old: pd.DataFrame, new: pd.DataFrame) -> int:
    """How many customers had left, and are now shown to have stayed. One who came back has a later start."""
    if "end" in old and "end" in new:
        both = old[old["churned"]].merge(new, on="customer", suffixes=("", "_now"))
        spans_it = (both["start_now"] < both["end"]) & (both["active_now"] | (both["end_now"] > both["end"] + _REDATED))
        return both.loc[spans_it, "customer"].nunique()
    both = old[old["churned"]].merge(
        new[~new["customer"].isin(new.loc[new["churned"], "customer"])], on="customer", suffixes=("", "_now")
    )
    return both.loc[both["tenure_now"] >= both["tenure"], "customer"].nunique()


def _spells(customers: Customers, owner: np.ndarray) -> pd.DataFrame:
    columns = {
        "customer": owner,
        "tenure": customers.duration,
        "churned": customers.event,
        "active": customers.is_active(),
    }
    columns["nameless"] = customers.id.str.startswith(NAMELESS).to_numpy(dtype=bool)
    if customers.start_date is not None:
        columns |= {"start": customers.start_date, "end": customers.date_at(customers.duration)}
    return pd.DataFrame(columns)[customers.is_latest()]

"""What each dated row covers, and why it cannot be used."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from survpipe.base.arrays import Bools, Floats
from survpipe.config.source import Data
from survpipe.ingest.histories import money
from survpipe.ingest.histories.exclusions import (
    IGNORED,
    MISSING_EVENT,
    Exclusion,
    Tests,
    first_reason,
    missing_entry,
    missing_event,
)
from survpipe.ingest.histories.intervals import months_covered, one_interval_later
from survpipe.ingest.histories.money import Values
from survpipe.ingest.histories.roles import ACTIVE, CENSORED, CHURNED

NEVER = date(9000, 1, 1)
NO_DAY = np.datetime64("NaT", "D")
END_HAS_PASSED, REPORTED_LATER = "active, but the end date has passed", "reported after as_of"
NEVER_SEEN = "end of a customer who is older than the log"

_FARTHEST_END = np.timedelta64(20 * 365, "D")  # past as_of; a later end, such as 2099-12-31, stands for none


@dataclass(frozen=True)
class Records:
    """Some rows of a dated source."""

    values: Values
    data: Data
    four_weekly: bool

    def days(self, key: str) -> np.ndarray:
        return self.values[key] if key in self.values else np.full(len(self.signed), NO_DAY)

    @property
    def as_of(self) -> np.datetime64:
        return np.datetime64(str(self.data.as_of), "D")

    @property
    def signed(self) -> np.ndarray:
        return self.values[self.data.opens_with]

    @property
    def starts(self) -> np.ndarray:
        paid_from = self.days("paid_from")
        return np.where(paid_from > self.signed, paid_from, self.signed)

    @property
    def flag(self) -> Floats:
        return self.values["event"] if "event" in self.values else np.full(len(self.signed), np.nan)

    @property
    def term(self) -> Floats | None:
        """In months: the stated interval, or else what an invoice covers."""
        term = money.term_months(self.values)
        if self.data.rows == "payments" and self.data.end_date:
            covered = months_covered(self.signed, self.days("end_date"), self.four_weekly)
            return covered if term is None else np.where(np.isnan(term), covered, term)
        return term

    @property
    def cancels(self) -> Bools:
        """The billing system will end it with the current period."""
        flagged = self.values.get("cancel_at_period_end", np.False_)
        return flagged & np.isnat(self.days("end_date")) & (self.days("period_end") >= self.as_of)

    @cached_property
    def ends(self) -> np.ndarray:
        """NaT for a subscription that has none."""
        end = self.days("end_date")
        if self.data.rows == "payments":
            usual = money.months_of(self.data.revenue_per)
            term = money.term_months(self.values)
            months = np.full(len(end), usual) if term is None else np.nan_to_num(term, nan=usual)
            return np.where(np.isnat(end), one_interval_later(self.signed, months), end)
        is_open = end > self.as_of + _FARTHEST_END
        if self.data.rows == "changes":
            return np.where(self.told & (end > self.signed) & ~is_open, end, NO_DAY)
        # A period that ends on the export's day, and has not ended yet, ends just after it.
        return np.where(
            self.cancels, np.maximum(self.days("period_end"), self.as_of + 1), np.where(is_open, NO_DAY, end)
        )

    @property
    def told(self) -> Bools:
        """The row itself says that its end is a cancellation, and said so by `as_of`."""
        if self.data.rows in ("snapshots", "changes"):
            return self.flag > ACTIVE
        noticed = self.days("notice_date") <= self.as_of
        flagged = self.values.get("cancel_at_period_end", np.False_) | (self.flag == CHURNED)
        return noticed if self.data.backdated else noticed | flagged

    def tests(self, ignored: Bools) -> Tests:
        data, as_of, start, end = self.data, self.as_of, self.signed, self.ends
        paid_from, is_subscription = self.days("paid_from"), data.rows == "subscriptions"
        unpaid = ignored | ((paid_from > start) & ((end <= paid_from) | ((paid_from > as_of) & (start <= as_of))))
        unpaid |= self.values.get("count", 1) == 0
        # A later period may be the announced next part of a spell. Whether it is shows when spells are joined.
        is_announced = (bool(data.end_date) | (self.told & (data.rows == "changes"))) & (not data.backdated)
        placeholder = (
            "If a date stands for no end, list it in data.missing; if dates are misread, set data.date_format."
        )
        tests = [
            (
                Exclusion(REPORTED_LATER, data.date, False),
                (self.days("date") > as_of) & is_subscription & data.backdated,
            ),
            (Exclusion(IGNORED, None, False), unpaid),
            (Exclusion("missing start date", getattr(data, data.opens_with)), np.isnat(start)),
            (starts_later(data), (start > as_of) & ~is_announced),
            (Exclusion("end before start", data.end_date, remedy=placeholder), end < start),
        ]
        faults = self._contradictions(end) if is_subscription and data.event else []
        if data.rows != "subscriptions" and data.id:
            faults.append((Exclusion("missing id", data.id), self.values["nameless"]))
        if data.rows == "changes":
            faults += self._faults_of_changes()
        if data.entry:
            faults.append((missing_entry(data), np.isnan(self.values["entry"])))
        if data.count:
            faults.append((Exclusion("missing count", data.count), np.isnan(self.values["count"])))
        if data.observed_from and faults:
            # No fault in a row matters once it lies outside the period on record.
            is_faulty = first_reason(faults) >= 0
            tests.append((left_before(data), is_faulty & (end <= np.datetime64(data.observed_from))))
        # Last, because statuses.sql clears the rows that the customer's other rows explain.
        return [*tests, *faults, (_end_has_passed(data), (self.flag == ACTIVE) & (end <= as_of) & is_subscription)]

    def _faults_of_changes(self) -> Tests:
        data = self.data
        remedy = "If each amount is a change of revenue, set data.revenue_is: change. List refunds in data.ignore."
        is_negative = (self.values.get("revenue", 0) < 0) & ~self.told & (data.revenue_is == "level")
        return [
            (
                Exclusion(MISSING_EVENT, data.event, remedy='If they change nothing, list "" in data.ignore.'),
                np.isnan(self.flag) & bool(data.event),
            ),
            (Exclusion("negative revenue", data.revenue, remedy=remedy), is_negative),
        ]

    def _contradictions(self, end: np.ndarray) -> Tests:
        data, flag = self.data, self.flag
        undated = "Fill in their end dates. If they are still customers, list that status under data.active."
        return [
            (missing_event(data), np.isnan(flag) & ~(self.days("end_date") > self.as_of)),
            (Exclusion("churned, but no end date", data.event, remedy=undated), (flag == CHURNED) & np.isnat(end)),
            (Exclusion("censored, but no end date", data.event, remedy=undated), (flag == CENSORED) & np.isnat(end)),
        ]


def starts_later(data: Data) -> Exclusion:
    stale = (
        f"If the export is newer than {data.as_of}, update data.as_of; if that day is meant, set data.backdated: true."
    )
    return Exclusion("start after as_of", getattr(data, data.opens_with), not data.backdated, stale)


def _end_has_passed(data: Data) -> Exclusion:
    remedy = (
        "If the status is right, and the date only a last visit or a renewal that is due, set data.confirmed: "
        "[active_past_end]. If they ended without churn, list that status under data.censored."
    )
    return Exclusion(END_HAS_PASSED, data.event, remedy=remedy, check="active_past_end")


def left_before(data: Data) -> Exclusion:
    return Exclusion("left before observed_from", data.end_date, is_fault=False)

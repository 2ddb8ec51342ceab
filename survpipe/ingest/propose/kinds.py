"""What each kind of row in a log of changes means. Its word suggests a role, and its place among the rows tests it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.ingest.problems import counted, quoted
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.profile import Profile, share
from survpipe.ingest.propose.vocabulary import known, says

OPENING, GOING_ON, ENDING = ("starts", "converts", "returns"), ("changes", "renews"), ("ends", "pauses")

_FEWEST_DUE = 5


@dataclass
class Kinds:
    column: Profile
    ids: Profile
    day: Profile
    amounts: Floats  # NaN where there is none
    subscription: Profile | None = None
    roles: dict[str, str | None] = field(init=False)

    def __post_init__(self) -> None:
        words = known("changes")["kinds"]
        roles = {it: next((role for role in words if says(it, words[role])), None) for it in self.column.levels}
        self.roles = {value: "neutral" if role == "one_off" else role for value, role in roles.items()}

    def values(self, *roles: str | None) -> list[str]:
        return [value for value, role in self.roles.items() if role in roles]

    def rows(self, *roles: str | None) -> Bools:
        none = np.zeros(len(self.day), bool)
        return np.logical_or.reduce([none, *(self.column.levels[it] for it in self.values(*roles))])

    def pairs(self, among: Bools | None = None) -> Successions:
        among = np.ones(len(self.day), bool) if among is None else among
        after = np.flatnonzero(among & ((before := self.previous(among)) >= 0))
        return Successions(before[after], after)

    @cached_property
    def series(self) -> Ints:
        """A number for each subscription."""
        codes = self.ids.column.codes.astype(np.int64)
        return codes * (len(codes) + 1) + self.subscription.column.codes if self.subscription else codes

    @cached_property
    def _order(self) -> Ints:
        """Within a day, the kinds that tend to come early come first, whatever the file's order."""
        days = pd.Series(self.day.values).groupby(self.series)
        lateness = (days.rank() - (days.transform("count") + 1) / 2).groupby(self.column.column.codes).transform("mean")
        return np.lexsort((lateness.to_numpy(), self.day.values, self.series))

    def previous(self, marked: Bools) -> Ints:
        """For each row, the latest marked one of its subscription before it, or -1."""
        return self._nearest(marked, self._order)

    def following(self, marked: Bools) -> Ints:
        return self._nearest(marked, self._order[::-1])

    def _nearest(self, marked: Bools, order: Ints) -> Ints:
        places = np.r_[-1, np.maximum.accumulate(np.where(marked[order], np.arange(len(order)), -1))[:-1]]
        nearest, is_own = np.empty_like(order), (places >= 0) & (self.series[order[places]] == self.series[order])
        nearest[order] = np.where(is_own, order[places], -1)
        return nearest

    def comes_after(self, rows: Bools, among: Bools) -> Bools:
        """Whether, of the rows `among`, the latest before each row is one of these."""
        return np.append(rows, False)[self.previous(among | rows)]

    def comes_before(self, rows: Bools, among: Bools) -> Bools:
        return np.append(rows, False)[self.following(among | rows)]

    @cached_property
    def is_first(self) -> Bools:
        return self.previous(np.ones(len(self.day), bool)) < 0

    def is_final(self, value: str) -> float:
        """The share of its rows after which the subscription does not simply go on."""
        own = self.column.levels[value]
        if self.roles[value] == "ends" and says(self.column.name, known("changes")["kind"]):
            # A log of events may hold any number of other kinds, which go on after a customer has left.
            return share(~self.comes_before(own | self.rows(*GOING_ON), self.rows(*OPENING)), own)
        # A kind that nearly always follows this one may be a return.
        follows = self.comes_after(own, ~self.rows("neutral", "trial"))
        unknown = [self.column.levels[it] for it in self.values(None) if it != value]
        going_on = np.logical_or.reduce(
            [own, self.rows(*GOING_ON), *(it for it in unknown if share(follows, it) < 0.9)]
        )
        return share(~self.comes_before(going_on, self.rows(*OPENING) | self.rows(None)), own)

    def read_places(self) -> None:
        """A kind that always comes first is a start, and a last one that takes the revenue away is an end."""
        for value, rows in self.column.levels.items():
            if self.roles[value] is None and share(self.is_first, rows) > 0.8 and share(rows, self.is_first) > 0.2:
                self.roles[value] = "starts"
        for value in self.values(None):
            if self.takes_revenue(value) and self.may_end(value):
                self.roles[value] = "ends"

    def may_end(self, value: str) -> bool:
        own = self.column.levels[value]
        if share(self.is_first, own) >= 0.5 or self.is_final(value) <= 0.95:
            return False
        return share(self.comes_before(self.rows("ends"), self.rows(*OPENING, None)), own) < 0.02

    def takes_revenue(self, value: str) -> bool:
        is_priced = share(self.amounts > 0, self.rows(*OPENING, "renews") & (self.amounts >= 0)) > 0.2
        return is_priced and share(self.amounts <= 0, self.column.levels[value]) > 0.95

    def lowers(self, value: str) -> bool:
        return self.roles[value] == "changes" and says(value, known("changes")["downward"])

    def set_aside_preludes(self, draft: Draft, is_dated: Bools) -> None:
        """A registration before the paid start, a notice before the expiry, and a pause that stops no revenue.

        A notice that names the day of the end is an end itself, unless customers go on without taking it back.
        """
        levels, decisive = self.column.levels, self.rows(*OPENING, "ends")
        for value in self.values("starts"):
            own = levels[value]
            others = (self.rows("starts", "converts") & ~own) | self.rows("trial")
            # A paid start that comes after this kind, or a trial, shows that it was none itself.
            later = [rows for rows in levels.values() if (rows & others).any() and 0.05 < rows.sum() / own.sum() < 1.5]
            is_followed = any(share(self.comes_after(own, self.rows("ends")), rows) > 0.8 for rows in later)
            has_heir = (self.rows(*OPENING[:2], *GOING_ON) & ~own).any()
            if is_followed and has_heir and not self._is_paid_start(draft, value):
                self.roles[value] = "trial"
        for value in self.values("starts"):
            # Such as a purchase, which customers make again and again.
            again = self.comes_after(self.rows(*OPENING), self.rows(*ENDING))
            if len(self.values("starts", "converts")) > 1 and share(again, levels[value]) > 0.5:
                self.roles[value] = "renews"
        for value in self.values(*ENDING):
            own = levels[value]
            is_notice = share(self.comes_before(self.rows("ends") & ~own, decisive), own) > 0.5
            if self.roles[value] == "pauses" and not self.takes_revenue(value):
                self.roles[value] = "neutral"
            elif is_notice and self.roles[value] == "ends" and not (share(is_dated, own) > 0.9 and self._holds(own)):
                self.roles[value] = "notice"
        is_inside = self.comes_after(self.rows(*OPENING), self.rows(*ENDING))
        for value in self.values(*GOING_ON, "returns"):
            # Such as a new card, or a notice that is taken back. Its 0 is no free plan.
            is_idle = self.takes_revenue(value) and share(self.amounts < 0, levels[value]) == 0
            if is_idle and not self.lowers(value) and share(is_inside, levels[value]) > 0.5:
                self.roles[value] = "neutral"

    def _holds(self, notices: Bools) -> bool:
        return share(self.comes_before(self.rows("renews"), self.rows(*OPENING, *ENDING)), notices) < 0.01

    def _excludes_ends(self, rows: Bools) -> bool:
        """Those with such a row never leave later, though several were due to. They may have left with it."""
        ends_later = self.comes_before(self.rows("ends"), self.rows(*OPENING))
        return share(ends_later, rows) < 0.02 and rows.sum() * share(ends_later, self.rows(*OPENING)) >= _FEWEST_DUE

    def _is_paid_start(self, draft: Draft, value: str) -> bool:
        """It may be one after all if it has a price, or if customers go straight from it to a cancellation."""
        own = self.column.levels[value]
        is_direct = self.comes_after(own, self.rows(*OPENING, *GOING_ON, "trial", "ends")) & ~(self.amounts == 0)
        if share(self.amounts > 0, own) < 0.5 and share(is_direct, self.rows("ends")) < 0.1:
            return False
        text = f"Do customers pay from the row with {quoted(value)} in {quoted(self.column.name)}?"
        return draft.ask("started", text, {"no, only from a later one": False, "yes": True})

    def settle(self, draft: Draft, value: str) -> None:
        """For a word that is not known. Only the meanings that its place allows are offered."""
        own, opening, ending = self.column.levels[value], self.rows(*OPENING), self.rows(*ENDING)
        is_inside = self.comes_after(opening, ending)
        nothing = "changes" if share(np.abs(self.amounts) > 0, own) > 0.5 else "neutral"
        answers = {"neither a start nor an end": nothing}
        if share(is_inside, own) < 0.1 and share(self.comes_after(ending, opening), own) > 0.9:
            returns = {"the customer came back": "returns"}
            is_shown = nothing == "changes" or share(self.comes_before(ending, opening), own) > 0.05
            answers = returns if is_shown else answers | returns
        elif share(is_inside, own) < 0.1:
            answers["the customer began to pay"] = "starts"
        elif self.may_end(value) or self._excludes_ends(own):
            answers = {"the customer left": "ends"} | answers
        text = f"What does {quoted(value)} in {quoted(self.column.name)} mean ({counted(own.sum(), 'row')})?"
        self.roles[value] = draft.ask("event", text, answers) if len(answers) > 1 else next(iter(answers.values()))

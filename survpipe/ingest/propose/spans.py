"""Which two dates are the start and the end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import NO_END, DeadEnd, Draft
from survpipe.ingest.propose.profile import Profile, best_named, share, unlike
from survpipe.ingest.propose.statuses import (
    Status,
    possible_statuses,
    shown_by,
    telling,
)
from survpipe.ingest.propose.vocabulary import is_made_of, meaning, period_in

_CHILDHOOD = 14 * 365  # days
_LONGEST_NOTICE = 370
FIRST_PERIOD = 45  # days: a month, and the attempts to collect


@dataclass(frozen=True)
class Span:
    start: Profile
    end: Profile

    @property
    def is_open(self) -> bool:
        """Whether the active customers have no end."""
        return share(~self.has_end) >= 0.01

    @property
    def has_end(self) -> Bools:
        return self.end.filled & ~self.placeholders

    @property
    def sound_start(self) -> Profile:
        """Without those after their own end, which are mistyped and must not date the export."""
        is_backward = self.has_end & (self.end.values < self.start.values)
        return replace(self.start, values=np.where(is_backward, np.nan, self.start.values))

    @property
    def last_start(self) -> float:
        return float(np.nanmax(self.sound_start.values))

    @property
    def lengths(self) -> Floats:
        """How long each row had run by the last start."""
        return np.fmin(self.end.values, self.last_start) - self.start.values

    @property
    def has_lasted(self) -> Bools:
        """Whether the row ran for longer than an unpaid one would."""
        return self.lengths > FIRST_PERIOD

    @property
    def is_of_some(self) -> bool:
        """Whether many rows have no start, and unlike the others never an end, as with users who never paid."""
        started, ends = self.start.filled, self.end.filled
        is_proven = share(ends, started) * np.count_nonzero(~started) >= 15 and share(started, ends) >= 0.99
        return bool(self.end.hint("end") and share(started) < 0.9 and is_proven and share(ends, started) < 0.95)

    @property
    def placeholders(self) -> Bools:
        return (self.end.values <= 0) & (self.end.values < np.nanmin(self.start.values))

    @property
    def ended(self) -> Bools:
        """Active customers have no end, or a later one, or the export's own day."""
        last_end = np.nanmax(self.end.values)
        if self.is_open or share(self.end.values == last_end) >= 0.1:
            return self.has_end & (self.is_open | (self.end.values < last_end))
        return self.end.values <= self.last_start


def possible_spans(profiles: Sequence[Profile], ids: Profile | None = None) -> list[Span]:
    """The start is always filled and never later. Where several pairs fit, the names and the statuses choose."""
    dates = unlike(it for it in profiles if it.kind == "date" and it.filled.any() and not it.hint("aside"))
    starts = [it for it in dates if share(it.filled) >= 0.8 and it.hint("end") <= it.hint("start")]
    spans = [
        span
        for start in starts
        for end in dates
        if end is not start
        and not _is_a_stamp(end)
        and not start.hint("last_seen")
        and _runs_forward(span := Span(start, end))
    ]
    named = (it for it in profiles if it.kind == "date" and not any(map(it.hint, ("end", "last_seen", "notice"))))
    for start in (it for it in named if it.hint("conversion") or (it.hint("start") and not it.hint("aside"))):
        spans += [
            it for end in dates if start not in starts and (it := Span(start, end)).is_of_some and _runs_forward(it)
        ]
    if ids:
        spans = [it for it in spans if not _starts_with_each_report(it, spans, Successions.of(ids, it.start.values))]
    statuses = possible_statuses(profiles)
    ranks = {span: _rank(span, statuses) for span in spans}
    return [span for span in spans if ranks[span] == max(ranks.values()) and ranks[span][0]]


def spans_in_turns(profiles: Sequence[Profile], ids: Profile) -> list[Span]:
    """Those by which a customer's rows follow one another. A tenure cannot say that one row has replaced another."""
    dates, found = [it for it in profiles if it.kind == "date" and not it.hint("aside")], []
    left = telling(possible_statuses(profiles))[0].rows("churned")
    for start, end in product(best_named(dates, "start"), best_named(dates, "end")):
        pairs = Successions.of(ids, start.values)
        follows = start.values[pairs.after] >= end.values[pairs.before]
        are_replaced = np.count_nonzero(follows & ~left[pairs.before]) >= max(20, 0.02 * len(ids))
        if are_replaced and share(follows) >= 0.9 and _runs_forward(span := Span(start, end)):
            found.append(span)
    return found


def _is_a_stamp(day: Profile) -> bool:
    """The same day in every row is the export's, whatever its name."""
    return day.distinct == 1 and share(day.filled) > 0.99


def _runs_forward(span: Span) -> bool:
    lengths = (span.end.values - span.start.values)[span.has_end & span.start.filled]
    # Under names that leave no doubt, rows that run backwards are faults to report.
    needed = 0.5 if span.start.hint("start") and span.end.hint("end") else 0.98
    is_birth = not span.start.hint("start") and share(lengths > _CHILDHOOD) > 0.95
    return share(lengths >= 0) >= needed and share(lengths > 0) > 0.2 and not is_birth


def _starts_with_each_report(span: Span, spans: Sequence[Span], pairs: Successions) -> bool:
    """A customer's rows are all open but the last, and another start is the same in each of them."""
    is_repeated = len(pairs) > 0.5 * len(span.start) and share(~span.has_end[pairs.before]) > 0.95
    others = (it.start for it in spans if it.end is span.end and it.start is not span.start)
    return is_repeated and not span.start.hint("start") and any(pairs.changes(it) < 0.05 for it in others)


def _rank(span: Span, statuses: Sequence[Status]) -> tuple[int, ...]:
    end, clear = span.end, telling(statuses)
    agrees = any(shown_by(it, span.ended) for it in clear)
    is_other = not end.hint("end") and (end.hint("start") or end.hint("activity") or end.hint("last_seen"))
    contradicted = bool(clear) and span.is_open and not agrees and not end.hint("end")
    is_possible = agrees or not (contradicted or is_other) or (bool(clear) and end.hint("last_seen") > 0)
    if clear and span.is_open and clear[0].values("active") and not is_made_of(end.name, "end", "date", "belonging"):
        # A day that the active have as often as the leavers is the end of something else.
        is_possible &= share(span.has_end, clear[0].rows("churned")) > share(span.has_end, clear[0].rows("active"))
    if clear and not (span.is_open or agrees or end.hint("last_seen")):
        # A contract's end that is no earlier for those who left does not say when they did.
        gone, there = (end.values[clear[0].rows(side) & end.filled] for side in ("churned", "active"))
        is_possible &= not len(there) or not len(gone) or bool(np.median(gone) < np.quantile(there, 0.3))
    is_cancellation = span.is_open and not is_other
    names = end.hint("end"), span.is_of_some, span.start.hint("start"), end.hint("last_seen")
    return is_possible, is_cancellation, agrees, *names


def by_dates(status: Status, span: Span) -> Status:
    """A pause or an upgrade that ends the row is an end without churn. A failure after months of service is churn."""
    levels, meanings = status.profile.levels, dict(status.meanings)
    moved = [it for it in status.values("active") if meaning(it, "paused", "changed")]
    ended = [it for it in moved if share(span.ended, levels[it]) > 0.9]
    if len(ended) < len(status.values("active")):
        meanings |= dict.fromkeys(ended, "censored")
    for value in (it for it in status.values(None) if meaning(it, "failed")):
        if share(span.has_lasted, levels[value]) > 0.5:
            meanings[value] = "churned" if share(span.ended, levels[value]) > 0.9 else "active"
        elif meaning(value, "unpaid"):
            meanings[value] = "unpaid"
    served = span.ended & span.has_lasted
    for value in (it for it in status.values("unpaid") if meaning(it, "pending")):
        if share(served, levels[value]) > 0.5 * share(served):  # one that never began would not end months later
            meanings[value] = None
    return Status(status.profile, meanings)


def is_plain(span: Span, profiles: Sequence[Profile]) -> bool:
    """Whether the dates tell who left, with nothing to contradict them."""
    clear = telling(possible_statuses(profiles))
    return any(shown_by(by_dates(it, span), span.ended) for it in clear) if clear else span.is_open


def refuse_swapped_dates(span: Span) -> None:
    """A spreadsheet that expects the other order swaps day and month wherever it can, and leaves the rest alone."""
    backward = np.count_nonzero(span.has_end & (span.end.values < span.start.values))
    if backward < 10:
        return
    start, end = _swapped(span.start), _swapped(span.end)
    # Starts on the 1st would all be swapped into January, and so come before any end.
    months = start[span.start.filled].astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12
    if share(months == 0) <= 0.5 and np.count_nonzero(span.has_end & (end < start)) <= backward / 10:
        raise DeadEnd(
            "date_format",
            f"{backward:,} rows end before they start, but hardly any would with day and month swapped wherever both "
            "are 12 or less. A spreadsheet does that on opening dates that are written in another order than it "
            "expects. Export the file again, and use it without saving it from a spreadsheet.",
        )


def _swapped(dates: Profile) -> Floats:
    days = np.nan_to_num(dates.values).astype("datetime64[D]")
    month, year = days.astype("datetime64[M]"), days.astype("datetime64[Y]")
    into_month, into_year = (days - month).astype(int), (month - year).astype(int)
    swapped = (year.astype("datetime64[M]") + into_month).astype("datetime64[D]") + into_year
    return np.where(dates.filled & (into_month < 12), swapped.astype(float), dates.values)


def refuse_half_a_span(profiles: Sequence[Profile]) -> None:
    """For a file with no tenure and no pair of dates. One date that is named as half of a pair says what is missing."""
    dates = [it for it in profiles if it.kind == "date" and not it.hint("aside")]
    times = (it for it in profiles if it.kind == "number" and period_in(it.name))
    times = (it for it in times if not (it.hint("revenue") or it.hint("not_a_time")))
    clear = telling(possible_statuses(profiles))
    if any(_may_count_from(it, best_named(dates, "start"), clear) for it in times):
        return
    for start, end in product(best_named(dates, "start"), best_named(dates, "end")):
        if share(backwards := end.values < start.values, end.filled) > 0.1:
            raise DeadEnd(
                "end_date",
                f"In {backwards.sum():,} of the {end.filled.sum():,} rows with an end, {quoted(end.name)} lies before "
                f"{quoted(start.name)}. Correct these dates in the export.",
            )
    if not best_named(dates, "start") and (ends := best_named((it for it in dates if share(it.filled) < 0.99), "end")):
        text = f"{quoted(ends[0].name)} says when customers left, but no column says when they joined. Export that too."
        raise DeadEnd("start_date", text)
    if best_named(dates, "start") and clear:
        name = quoted(clear[0].profile.name)
        for end in best_named(dates, "end"):
            text = f"{quoted(end.name)} is no earlier for those who left by {name}, so it seems to be a contract's end."
            raise DeadEnd("end_date", f"{text} {NO_END}")
        raise DeadEnd("end_date", f"{name} says who left, but no column says when. Export that day too.")
    if starts := best_named(dates, "start"):
        raise DeadEnd(
            "end_date",
            f"{quoted(starts[0].name)} says when customers joined, but no column says when any of them left. Export "
            "the former customers as well as the active ones, with the column of end dates.",
        )


def _may_count_from(time: Profile, starts: Sequence[Profile], statuses: Sequence[Status]) -> bool:
    """A tenure is longer for those who joined earlier. Where most leave soon, only the others show that."""
    times = pd.Series(time.values)[~statuses[0].rows("churned")] if statuses else pd.Series(time.values)
    return not starts or any(times.corr(pd.Series(it.values)) < -0.2 for it in starts)


def choose_span(draft: Draft, spans: Sequence[Span]) -> Span:
    """Of two ends that come together, the earlier is the notice."""
    spans = [it for it in spans if not any(is_notice(it.end, other.end) for other in spans)] or spans
    if len(spans) == 1:
        return spans[0]
    answers = {f"from {quoted(it.start.name)} to {quoted(it.end.name)}": it for it in spans[:8]}
    key = "start_date" if len({it.end for it in spans}) == 1 else "end_date"
    return draft.ask(key, "Between which dates is someone a customer?", answers)


def true_end(draft: Draft, profiles: Sequence[Profile], span: Span, ids: Profile | None) -> Span:
    """A second end may be when service stopped, after a notice or a change of plan. No row may outlive it unasked."""
    start, end = span.start, span.end
    dates = (it for it in profiles if it.kind == "date" and it not in (start, end) and not it.hint("aside"))
    for other in (Span(start, it) for it in dates if it.hint("end") and not it.hint("period_end")):
        if end.hint("notice") and is_notice(end, other.end):
            return other
        outlived = other.has_end & ~span.has_end & (other.end.values < span.last_start)
        if not span.is_open or share(outlived, ~span.has_end) <= 0.02 or not _runs_forward(other):
            continue
        holds_them = other.is_open and share(other.end.values >= end.values, span.has_end) > 0.9
        if ids and holds_them and share(_is_followed(other, ids), outlived) > 0.5:
            return other
        if any(share(it.rows("active"), outlived) > 0.9 for it in telling(possible_statuses(profiles))):
            continue
        one, another = quoted(end.name), quoted(other.end.name)
        text = f"{outlived.sum():,} rows have no {one}, but a past date in {another}. Which says when service ended?"
        if draft.ask("end_date", text, {one: False, another: True}):
            return other
    return span


def _is_followed(span: Span, ids: Profile) -> Bools:
    pairs, is_followed = Successions.of(ids, span.start.values), np.zeros(len(ids), bool)
    is_followed[pairs.before] = np.abs(span.start.values[pairs.after] - span.end.values[pairs.before]) <= FIRST_PERIOD
    return is_followed


def is_notice(notice: Profile, end: Profile, of_ends: float = 0.9) -> bool:
    """`of_ends` is the share of the ends that must have one."""
    ahead = (end.values - notice.values)[end.filled & notice.filled]
    together = share(notice.filled, end.filled) > of_ends and share(end.filled, notice.filled) > 0.7
    is_short = share(ahead >= 0) > 0.98 and share(ahead <= _LONGEST_NOTICE) > 0.9 and bool((ahead > 0).any())
    return notice is not end and together and is_short and share(end.filled) < 0.99

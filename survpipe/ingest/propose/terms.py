"""Renewable terms, such as the years of a policy, with a status that says what became of each at its end."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from survpipe.base.arrays import Bools, Floats
from survpipe.ingest.problems import counted, quoted
from survpipe.ingest.propose.as_of import settle_as_of
from survpipe.ingest.propose.billing_days import shared_period
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import DeadEnd, Draft
from survpipe.ingest.propose.money import propose_revenue
from survpipe.ingest.propose.non_paying import ignore_non_paying
from survpipe.ingest.propose.profile import Profile, best_named, share
from survpipe.ingest.propose.spans import Span
from survpipe.ingest.propose.statuses import Status, find_cause, possible_statuses, settled, telling, write_status
from survpipe.ingest.propose.vocabulary import hint, meaning

_LATE = 31  # days


@dataclass(frozen=True)
class Terms:
    span: Span
    status: Status

    @property
    def renewals(self) -> list[str]:
        """The values which say that the customer went on."""
        is_flag = self.status.profile.hint("renewed")
        return [it for it in self.status.values("active") if is_flag or hint(it, "renewed") or meaning(it, "changed")]

    @property
    def renewed(self) -> Bools:
        return Status(self.status.profile, dict.fromkeys(self.renewals, "active")).rows("active")

    @property
    def lengths(self) -> Floats:
        return self.span.end.values - self.span.start.values


def find_terms(profiles: Sequence[Profile]) -> Terms | None:
    """Where a status speaks of renewal, those who left did so at the row's end. Elsewhere that day is unknown."""
    dates = [it for it in profiles if it.kind == "date" and not it.hint("last_seen")]
    if any(it.hint("end") and 0 < share(it.filled) <= 0.98 for it in dates):
        return None  # the day of leaving has a column of its own
    full = [it for it in dates if share(it.filled) > 0.98]
    ends = best_named(full, "end") or best_named(full, "period_end")
    starts = [it for it in full if it.hint("start") and it not in ends]
    spans = [Span(start, end) for start in starts for end in ends if share(end.values >= start.values) > 0.98]
    if not spans or not (statuses := telling(possible_statuses(profiles))):
        return None
    terms = Terms(min(spans, key=lambda it: float(np.nanmedian(it.end.values - it.start.values))), statuses[0])
    is_over = terms.span.end.values < np.nanmax(terms.span.start.values)
    is_open = terms.status.rows("active") & ~terms.renewed
    # A flag may say "not renewed" of each term that still runs.
    are_decided = share(terms.status.rows("churned"), ~is_over) < 0.5
    return terms if terms.renewed.any() and share(is_over, is_open) < 0.5 and are_decided else None


def propose_renewals(draft: Draft, profiles: Sequence[Profile], terms: Terms, ids: Profile | None) -> None:
    start, end = terms.span.start, terms.span.end
    draft.set("start_date", start.name, "Each row is one term.")
    draft.set("end_date", end.name, "A customer who does not renew leaves on this day.")
    status = settled(draft, terms.status)
    # A renewal is on record once the term is over, as a lapse is.
    settle_as_of(draft, profiles, start, end, status.with_meaning(dict.fromkeys(terms.renewals, "churned")))
    if _have_rows(draft, terms, ids):
        status = status.with_meaning(dict.fromkeys(terms.renewals, "censored"))
    else:
        _ask_about_unlinked_terms(draft, terms)
        _let_renewals_run(draft, terms)
        if (ids is None or "id" in draft.keys) and (joined := _first_start(profiles, terms)):
            draft.set("start_date", joined.name, "Each row is a customer's latest term. The first began on this day.")
    write_status(draft, status, "Says what became of each term.")
    draft.leavers = status.rows("churned")
    find_cause(draft, profiles, draft.leavers)
    # The price of the next term is 0 for those who left.
    own = [it for it in profiles if it.kind != "number" or not it.hint("renewal")]
    draft.left_out |= {it.name: "about the next term" for it in profiles if it not in own}
    ignore_non_paying(draft, own, draft.leavers, terms.span.has_lasted)
    propose_revenue(draft, own, usual=shared_period(terms.lengths[terms.renewed]))


def _have_rows(draft: Draft, terms: Terms, ids: Profile | None) -> bool:
    """Whether a renewed term is followed by the customer's next. If not, their rows do not add up to a history."""
    if ids is None:
        return False
    start, end = terms.span.start.values, terms.span.end.values
    codes, order = ids.column.codes.astype(np.int64), Successions.of(ids, start)
    # One number for a customer and a day, to find the first start near each end.
    step = np.nanmax(end) - np.nanmin(start) + 4 * _LATE
    starts, ends = np.sort((codes * step + start)[order.after]), codes * step + end
    wait = np.append(starts, np.inf)[np.searchsorted(starts, np.fmax(ends - _LATE, codes * step + start + 1))] - ends
    if share(wait <= _LATE, terms.renewed) > 0.5:
        if late := int(np.count_nonzero(terms.renewed & (wait > 1) & (wait <= _LATE))):
            draft.set("grace_days", _LATE, f"The next term starts late after {counted(late, 'renewal')}.")
        return True
    if len(order):
        del draft.data["id"]
        draft.left_out[ids.name] = "an id"
        draft.notes.append(
            f"No row follows a renewed term, so the rows of one {quoted(ids.name)} cannot be joined. Each contract "
            "counts as a customer."
        )
    return False


def _ask_about_unlinked_terms(draft: Draft, terms: Terms) -> None:
    """If each term has a number of its own, a renewed contract would count twice."""
    starts, ends = Counter(terms.span.start.values), Counter(terms.span.end.values[terms.renewed])
    followed = max(sum(min(count, starts[day + wait]) for day, count in ends.items()) for wait in (0, 1))
    text = "Where a renewed term ends, another row starts. Is that the same customer's next term?"
    if followed > 0.95 * ends.total() and draft.ask("id", text, {"no, a new customer": False, "yes": True}):
        raise DeadEnd("id", "Export an id that stays the same from one term to the next.")


def _first_start(profiles: Sequence[Profile], terms: Terms) -> Profile | None:
    """A day that lies whole terms before the row's own start, or is plainly named as that of joining."""
    for day in best_named((it for it in profiles if it.kind == "date" and share(it.filled) > 0.98), "start"):
        earlier = (terms.span.start.values - day.values) / np.maximum(terms.lengths, 1)
        is_whole = share(np.abs(earlier - np.round(earlier)) < 0.1) > 0.8
        if share(earlier >= 0) > 0.98 and share(earlier > 0.9) > 0.05 and (is_whole or day.hint("start") > 2):
            return day
    return None


def _let_renewals_run(draft: Draft, terms: Terms) -> None:
    """A renewal holds for one more term. After that, only the user can know.

    Censoring them at the row's end would understate retention, since that is just when the others leave.
    """
    as_of = np.datetime64(draft.keys["as_of"]).astype(np.int64)
    unknown = terms.renewed & (terms.span.end.values + terms.lengths < as_of)
    text = (
        f"By {quoted(terms.status.profile.name)}, {unknown.sum():,} contracts were renewed over a term ago, and no row "
        "says what became of them since. Are they still running?"
    )
    answers = {"yes, or their status would have changed": True, "some may have ended": False}
    if share(unknown, terms.renewed) > 0.02 and not draft.ask("confirmed", text, answers):
        raise DeadEnd("end_date", "Export a row for every term, with the customer's id, or the day of each lapse.")
    draft.add("confirmed", ["active_past_end"], "A renewed contract goes on after the row's end.")

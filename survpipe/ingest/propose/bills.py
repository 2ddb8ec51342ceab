"""Bills and prepaid terms that look like subscriptions or visits, and may carry another account of who left."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from survpipe.base.arrays import Bools
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.billing_days import is_a_period
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import NO_END, DeadEnd, Draft
from survpipe.ingest.propose.profile import Profile, best_named, share
from survpipe.ingest.propose.spans import Span
from survpipe.ingest.propose.statuses import possible_statuses, telling, write_status

_SLACK = 31  # days
_FEW = 0.02


def are_bills(span: Span, ids: Profile) -> bool:
    """A customer's rows start one billing period apart, and no row ends where the next starts."""
    pairs = Successions.of(ids, span.start.values)
    if not span.is_open or len(pairs) < 0.5 * len(ids):
        return False
    runs_on = ~span.has_end[pairs.before] | (pairs.steps(span.end.values) == 0)
    return share(runs_on) > 0.95 and share(is_a_period(pairs.steps(span.start.values))) > 0.8


def end_of_terms(profiles: Sequence[Profile], day: Profile) -> Profile | None:
    """A date that is named like an end, and lies one billing period after each row's own."""
    full = (it for it in profiles if it.kind == "date" and share(it.filled) > 0.98 and not it.hint("aside"))
    return next((it for it in best_named(full, "end") if share(is_a_period(it.values - day.values)) > 0.9), None)


@dataclass(frozen=True)
class Standing:
    """Each customer's last row, and whether it ran out well before the log's last day or runs well beyond it."""

    is_last: Bools
    has_stopped: Bools
    is_paid_up: Bools

    @classmethod
    def of(cls, ids: Profile, day: Profile, term_end: Profile | None = None) -> Self:
        pairs = Successions.of(ids, day.values)
        is_last = ids.filled & day.filled
        is_last[pairs.before] = False
        gaps = np.full(len(ids), np.median(pairs.steps(day.values)))
        gaps[pairs.after] = pairs.steps(day.values)
        overdue = np.nanmax(day.values) - (term_end.values if term_end else day.values + gaps)
        return cls(is_last, is_last & (overdue > _SLACK), is_last & (overdue < -_SLACK))

    def are_few(self, rows: Bools) -> bool:
        return share(rows, self.is_last) <= _FEW


def heed_status(
    draft: Draft, profiles: Sequence[Profile], ids: Profile, day: Profile, term_end: Profile | None = None
) -> None:
    """A status in a log of payments must agree with them. Where it marks the last bill, it tells who will not renew."""
    free = [it for it in profiles if it.name not in draft.keys.get("ignore", {})]
    statuses = [it for it in telling(possible_statuses(free)) if it.values("active")]
    if not statuses or draft.has_asked("rows"):
        return
    status, standing = statuses[0], Standing.of(ids, day, term_end)
    left = status.rows("churned")
    marks_the_last = not status.values(None) and share(~standing.is_last, left) <= 0.05
    if marks_the_last and standing.are_few(standing.has_stopped & ~left):
        write_status(draft, status, "Marks a customer's last bill.")
    elif do_payments_decide(draft, standing, status.profile, left) is False:
        raise DeadEnd("end_date", NO_END)


def do_payments_decide(draft: Draft, standing: Standing, account: Profile, left: Bools) -> bool | None:
    """None if they agree with the `account`, which says in the rows `left` that the customer has left."""
    stopped, paid_up = standing.has_stopped & ~left, standing.is_paid_up & left
    if standing.are_few(stopped | paid_up):
        return None
    name = quoted(account.name)
    text = (
        f"Each row pays for one period. {stopped.sum():,} customers stopped paying but have not left by {name}, and "
        f"{paid_up.sum():,} have left by it but are paid up. What counts as churn?"
    )
    if by_payments := draft.ask("rows", text, {"the end of the payments": True, f"what {name} says": False}):
        draft.left_out[account.name] = "another account of the outcome"
    return by_payments

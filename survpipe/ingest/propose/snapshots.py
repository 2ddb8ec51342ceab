"""Reports of who was a customer on each of a few days."""

from collections.abc import Sequence

import numpy as np

from survpipe.base.names import NO, YES, event_key
from survpipe.ingest.propose.bills import Standing, do_payments_decide
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import NO_END, DeadEnd, Draft
from survpipe.ingest.propose.money import amounts
from survpipe.ingest.propose.profile import Profile, share
from survpipe.ingest.propose.statuses import possible_statuses, settled, telling, write_status


def are_snapshots(day: Profile, pairs: Successions) -> bool:
    days = np.unique(day.values[day.filled])
    spacing = np.diff(days)
    if len(days) < 2 or len(day) < 5 * len(days):
        return False
    steps = pairs.steps(np.searchsorted(days, day.values).astype(float))
    is_even = share(np.abs(spacing - np.median(spacing)) <= 0.15 * np.median(spacing)) > 0.7
    return is_even and share(steps == 1, steps > 0) > (0.8 if np.median(spacing) > 1 else 0.98)


def is_padded(ids: Profile, day: Profile) -> bool:
    """Whether everyone has a row on the last day. Bills would stop for those who left."""
    return len(np.unique(ids.column.codes[day.values == np.nanmax(day.values)])) > 0.99 * ids.distinct


def mark_absence(draft: Draft, profiles: Sequence[Profile], ids: Profile, day: Profile, pairs: Successions) -> None:
    """Some reports keep the rows of those who have left, with a flag or without revenue."""
    clear = telling(possible_statuses(profiles))
    standing, is_new = Standing.of(ids, day), day.values > np.nanmin(day.values)
    is_last, is_new[pairs.after] = standing.is_last, False
    for status in clear:
        gone = status.rows("churned")
        if pairs.changes(status.profile) == 0 and share(~is_last, gone) > 0.2:
            # The customer's fate, repeated in every row, is no word on that row's day.
            draft.left_out[status.profile.name] = "the outcome"
            if status.values("active") and do_payments_decide(draft, standing, status.profile, gone) is False:
                raise DeadEnd("end_date", NO_END)
        elif share(gone[pairs.after], gone[pairs.before]) > 0.5:
            draft.ignore(status.profile.name, status.values("churned"), "Rows of customers who have left.")
            return
        elif (gone & is_new).sum() >= 3 and share(is_last, gone) > 0.95:
            # Nobody is gone in their first report, so the flag marks the last in which they were still there.
            draft.left_out[status.profile.name] = "the outcome, which the next snapshot shows"
            if set(map(event_key, status.values("churned"))) <= set(YES) and set(
                map(event_key, status.values("active"))
            ) <= {*NO, ""}:
                draft.set("cancel_at_period_end", status.profile.name, "In the last snapshot, it says who is leaving.")
            return
        else:
            going_on = [it for it in status.values(None) if share(is_last, status.profile.levels[it]) < 0.5]
            status = status.with_meaning(dict.fromkeys(going_on, "active"))
            write_status(draft, settled(draft, status), "Marks a customer's last row.")
            return
    for amount in amounts(profiles)[:1]:
        zero = amount.values == 0
        if share(zero[pairs.after], zero[pairs.before]) > 0.5 or share(is_last, zero) > 0.5:
            draft.ignore(amount.name, amount.texts_at(zero), "Rows of customers who no longer pay.")

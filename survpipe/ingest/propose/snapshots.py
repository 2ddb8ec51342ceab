"""Reports of who was a customer on each of a few days."""

from collections.abc import Sequence

import numpy as np

from survpipe.base.arrays import Bools
from survpipe.base.names import NO, YES, event_key
from survpipe.ingest.propose.bills import Standing, do_payments_decide
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import NO_END, DeadEnd, Draft
from survpipe.ingest.propose.money import amounts, is_plainly_named
from survpipe.ingest.propose.profile import Profile, share
from survpipe.ingest.propose.statuses import Status, possible_statuses, settled, telling, write_status

_ABSENT = "Rows of those who were not paying customers on that day."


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
    """Some reports keep the rows of those who are not customers, with a flag or without revenue."""
    statuses = possible_statuses(profiles)
    standing, is_new = Standing.of(ids, day), day.values > np.nanmin(day.values)
    is_last, is_new[pairs.after] = standing.is_last, False
    for status in telling(statuses):
        gone = status.rows("churned")
        # Where rows begin on joining, a flag that lasts marks all the padding. Other signs would lose real customers.
        is_enough = is_new.any() and _lasts(gone, pairs)
        if pairs.changes(status.profile) == 0 and share(~is_last, gone) > 0.2:
            # The customer's fate, repeated in every row, is no word on that row's day.
            draft.left_out[status.profile.name] = "the outcome"
            if status.values("active") and do_payments_decide(draft, standing, status.profile, gone) is False:
                raise DeadEnd("end_date", NO_END)
        elif not is_enough and share(is_last, gone) < 0.5 and _ignore_padding(draft, profiles, statuses, pairs, gone):
            draft.left_out[status.profile.name] = "the outcome"
            return
        elif _lasts(gone, pairs):
            draft.ignore(status.profile.name, status.values("churned"), _ABSENT)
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
            write_status(draft, settled(draft, status), "Says on which day a customer was gone.")
            return
    for amount in amounts(profiles)[:1]:
        zero = amount.values == 0
        if _lasts(zero, pairs) or share(is_last, zero) > 0.5:
            draft.ignore(amount.name, amount.texts_at(zero), _ABSENT)
            return
    if is_padded(ids, day):
        _ignore_padding(draft, profiles, statuses, pairs)


def _ignore_padding(
    draft: Draft, profiles: Sequence[Profile], statuses: Sequence[Status], pairs: Successions, left: Bools | None = None
) -> bool:
    """By the status or amount that is off in most rows. It must switch off where the rows say `left`, if any do."""
    signs = [(it.profile, it.rows("churned")) for it in statuses if it.values("active")]
    prices = (it for it in profiles if it.kind == "number" and it.hint("revenue") and is_plainly_named(it))
    signs += [(it, (it.values == 0) | ~it.filled) for it in prices]
    is_told = np.ones(len(pairs), bool) if left is None else left[pairs.before] | left[pairs.after]
    for profile, off in sorted(signs, key=lambda it: -it[1].sum()):
        covers = left is None or share(off[pairs.after], left[pairs.before]) > 0.9
        if covers and _lasts(off, pairs) and share(is_told, off[pairs.after] & ~off[pairs.before]) > 0.9:
            blank = [] if profile.filled[off].all() else [""]
            draft.ignore(profile.name, profile.texts_at(off) + blank, _ABSENT)
            return True
    return False


def _lasts(rows: Bools, pairs: Successions) -> bool:
    """Whether a customer's next row is mostly another of these."""
    return share(rows[pairs.after], rows[pairs.before]) > 0.5

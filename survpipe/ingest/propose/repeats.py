"""What a customer's several subscriptions are: reports of one, renewals, or products side by side."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.money import amounts
from survpipe.ingest.propose.profile import Profile, share
from survpipe.ingest.propose.spans import Span

_LATE, _SHORTEST_TERM = 31, 28  # days


def relate_rows(
    draft: Draft, profiles: Sequence[Profile], span: Span, ids: Profile
) -> tuple[Profile | None, Profile | None]:
    """The customer's id, if it is that, and the date by which a row replaces earlier ones, if any does."""
    pairs = Successions.of(ids, span.start.values)
    if reported := _find_reports(draft, profiles, span, ids, pairs):
        return ids, reported
    if _are_never_closed(draft, profiles, span, ids, pairs):
        draft.set("date", span.start.name, "Each row replaces the customer's one before, which was never closed.")
        return ids, span.start
    if not _is_the_customer(draft, span, ids):
        del draft.data["id"]
        draft.left_out[ids.name] = "an id"
        return None, None
    _bridge_late_renewals(draft, span, pairs)
    _leave_out_traits_of_products(draft, profiles, span, ids, pairs)
    return ids, None


def _are_never_closed(draft: Draft, profiles: Sequence[Profile], span: Span, ids: Profile, pairs: Successions) -> bool:
    """Rows that run side by side may be products that add up, or renewals of which only the latest counts."""
    steps = pairs.steps(span.start.values)
    overlaid = ~span.has_end[pairs.before] & (steps > 0)
    customers, rows = np.unique(ids.column.codes[pairs.before[overlaid]], return_counts=True)
    if not span.is_open or len(customers) < max(10, 0.4 * ids.distinct):
        return False
    if any(_are_add_ons(it, pairs, overlaid) for it in profiles if it.kind == "text"):
        return False
    term = np.median(steps[overlaid])
    if term >= _SHORTEST_TERM and share(np.abs(steps - term) <= 4, overlaid) > 0.8:
        return True
    if np.count_nonzero(np.abs(span.start.values[pairs.after] - span.end.values[pairs.before]) <= 1) >= 20:
        return False  # the file does close a row that another replaces
    text = f"{len(customers):,} customers start a new row while an older one has no end. What does the new row do?"
    return bool(np.median(rows) < 5) and draft.ask(
        "date", text, {"it adds to the older": False, "it replaces it": True}
    )


def _are_add_ons(column: Profile, pairs: Successions, overlaid: Bools) -> bool:
    """Whether the later rows have values that no customer begins with."""
    is_first = np.ones(len(column), bool)
    is_first[pairs.after] = False
    later = [rows for rows in column.levels.values() if share(is_first, rows) < 0.1]
    return bool(later) and share(np.logical_or.reduce(later)[pairs.after], overlaid) > 0.5


def _is_the_customer(draft: Draft, span: Span, ids: Profile) -> bool:
    """An id with many rows running at once hardly ever churns, and may be only the employer or the branch."""
    running = ids.filled & ~span.ended
    starts = pd.Series(span.start.values[running]).groupby(ids.column.codes[running]).nunique()
    if not span.is_open or not starts.median() > 5:
        return True
    text = f"Each {quoted(ids.name)} has about {starts.median():.0f} rows running at once. Who is the customer?"
    return draft.ask("id", text, {f"each {quoted(ids.name)}": True, "each row": False})


def _bridge_late_renewals(draft: Draft, span: Span, pairs: Successions) -> None:
    gaps = span.start.values[pairs.after] - span.end.values[pairs.before]
    late, on_time = np.count_nonzero((gaps > 1) & (gaps <= _LATE)), np.count_nonzero(gaps <= 1)
    if late >= max(20, min(int(span.ended.sum() - on_time) / 3, 0.9 * len(pairs))) and share(gaps >= -1) > 0.9:
        draft.set("grace_days", _LATE, f"{late:,} ends are followed by a new row within a month: late renewals.")


def _leave_out_traits_of_products(
    draft: Draft, profiles: Sequence[Profile], span: Span, ids: Profile, pairs: Successions
) -> None:
    """Who holds several takes the dearest one's values, and leaves only when all end. So dear plans would seem safe."""
    together = pairs.where(~(span.end.values[pairs.before] <= span.start.values[pairs.after] + _LATE))
    if len(together) < 0.1 * ids.distinct:
        return
    dearest = amounts(profiles)[:1]
    # An add-on is cheaper than the plan that it joins, and so changes none of the customer's values.
    if dearest and share(together.steps(dearest[0].values) > 0) < 0.1:
        return
    for profile in (it for it in profiles if it.kind in ("text", "number") and together.changes(it) > 0.3):
        if profile.levels or profile in dearest:
            draft.left_out[profile.name] = "it differs between subscriptions that one customer holds at once"


def _find_reports(
    draft: Draft, profiles: Sequence[Profile], span: Span, ids: Profile, pairs: Successions
) -> Profile | None:
    """The date that tells apart the rows which repeat one subscription."""
    if draft.keys.get("date") == span.start.name:
        return span.start
    versions = pairs.where(pairs.steps(span.start.values) == 0)
    dates = (it for it in profiles if it.kind == "date" and it not in (span.start, span.end))
    full = [it for it in dates if share(it.filled) > 0.99 and not it.hint("aside")]
    if len(versions) < 0.2 * len(ids) or not (found := [it for it in full if versions.changes(it) > 0.8]):
        return None
    reported = min(found, key=lambda it: it.distinct)
    draft.set("date", reported.name, "Rows repeat a subscription on different days. The latest counts.")
    return reported

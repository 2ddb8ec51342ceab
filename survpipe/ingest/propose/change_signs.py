"""Whether a column holds the kinds of row of a log of changes, and whether such rows are what shows churn."""

from collections.abc import Sequence

import numpy as np

from survpipe.base.arrays import Bools
from survpipe.ingest.problems import counted, quoted
from survpipe.ingest.propose.as_of import latest_past
from survpipe.ingest.propose.billing_days import is_a_period
from survpipe.ingest.propose.cadence import Waits, days_named, named_interval
from survpipe.ingest.propose.change_amounts import is_named
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.kinds import ENDING, GOING_ON, OPENING, Kinds
from survpipe.ingest.propose.profile import Profile, share
from survpipe.ingest.propose.vocabulary import meaning

FEWEST_ENDS = 3
_BRIEF = 14  # days
_OVERDUE = 35  # days past a renewal


def may_hold_kinds(column: Profile, is_first_day: Bools) -> bool:
    """Whether some value is an end, or far commoner on a customer's first day. This spares other logs the rest."""
    shares = ((share(rows, is_first_day), share(rows, ~is_first_day)) for rows in column.levels.values())
    return any(first > 0.1 + 1.2 * later for first, later in shares) or _tells_ends_from_payments(column)


def _tells_ends_from_payments(column: Profile) -> bool:
    """Unlike a status, whose "cancelled" may be said of a bill or of the customer."""
    is_status = column.hint("status") or any(meaning(it, "active") for it in column.levels)
    return not is_status and any(meaning(it, "churned") for it in column.levels)


def _has_only_payments(kinds: Kinds) -> bool:
    """No kind of row marks a sign-up. One comes each billing period, so a customer's first stands for it."""
    paying = kinds.values("starts", "renews")
    if len(paying) != 1 or kinds.values("converts") or not _tells_ends_from_payments(kinds.column):
        return False
    rows = kinds.column.levels[paying[0]]
    gaps = kinds.pairs(rows).steps(kinds.day.values)
    if is_billed := is_a_period(gaps).sum() > max(0.6 * len(gaps), 0.3 * rows.sum()):
        kinds.roles[paying[0]] = "renews"
    return bool(is_billed)


def as_a_log(profiles: Sequence[Profile], kinds: Kinds) -> Kinds | None:
    """If some kind of row opens most histories, and another may end them."""
    kinds.read_places()
    opening = ("renews",) if _has_only_payments(kinds) else OPENING
    has_starts = kinds.values(*opening) or (kinds.values("trial") and kinds.values(*GOING_ON))
    if not has_starts or not (kinds.values("ends") or kinds.values(None)):
        return None
    kinds = _by_subscription(profiles, kinds)
    levels = kinds.column.levels
    # An end may come first if the customer is older than the log. A status of whole subscriptions often does.
    older = 0.7 if is_named(kinds.column, "kind") or not any(meaning(it, "active") for it in levels) else 0.2
    ends = [it for it in kinds.values("ends") if kinds.is_final(it) > 0.6 and share(kinds.is_first, levels[it]) < older]
    if not kinds.values("ends") and is_named(kinds.column, "kind"):
        ends = [it for it in kinds.values(None) if kinds.may_end(it)]
    opened = np.unique(kinds.ids.column.codes[kinds.rows(*opening, "trial")])
    is_log = sum(levels[it].sum() for it in ends) >= FEWEST_ENDS and len(opened) > 0.3 * kinds.ids.distinct
    return kinds if is_log else None


def _by_subscription(profiles: Sequence[Profile], kinds: Kinds) -> Kinds:
    """A column that divides a customer's rows into series, each of which has its own start."""
    ids, pairs, opening = kinds.ids, kinds.pairs(), kinds.rows(*OPENING, "trial")
    if not (opening & kinds.comes_after(opening, kinds.rows(*ENDING))).any():
        return kinds  # the starts and ends are the customer's, whichever subscription they name
    named = (it for it in profiles if it is not ids and it.kind != "unusable" and is_named(it, "subscription"))
    for column in sorted(named, key=lambda it: -it.distinct):
        if share(column.filled, kinds.rows(*OPENING, *ENDING)) < 0.99 or not pairs.changes(column):
            continue
        divided = Kinds(kinds.column, ids, kinds.day, kinds.amounts, column)
        own = np.isin(divided.series, divided.series[opening]) | ~np.isin(ids.column.codes, ids.column.codes[opening])
        if share(own, kinds.rows(*GOING_ON, "ends") & column.filled) > 0.95:
            divided.roles = kinds.roles
            return divided
    return kinds


def do_rows_decide(draft: Draft, profiles: Sequence[Profile], kinds: Kinds) -> bool:
    """Where regular rows stop although nothing ended them, either could be churn."""
    if not kinds.values("ends"):
        value = max(filter(kinds.may_end, kinds.values(None)), key=kinds.is_final)
        text = f"Rows with {quoted(value)} in {quoted(kinds.column.name)} come last. Did the customer leave then?"
        kinds.roles[value] = "ends"
        if not draft.ask("rows", text, {"yes": True, "no": False}):
            return False
    paying, days = kinds.rows(*OPENING, "renews"), kinds.day.values
    lengths = days - np.append(days, np.nan)[kinds.previous(kinds.rows(*OPENING))]
    if share(lengths < _BRIEF, kinds.rows("ends") & (lengths >= 0)) > 0.8:
        # As with visits that are opened and closed, or tickets.
        text = f"Most rows with {quoted(kinds.values('ends')[0])} come within days of a start. Did a customer leave?"
        return draft.ask("rows", text, {"yes": True, "no": False})
    gaps = kinds.pairs(paying).steps(days)[~kinds.rows("returns")[kinds.pairs(paying).after]]
    if len(gaps) < 0.5 * kinds.ids.distinct or not (gaps > 0).any():
        return True
    is_open = paying & (kinds.following(paying | kinds.rows(*ENDING)) < 0)
    is_open &= ~kinds.comes_after(kinds.rows(*ENDING), kinds.rows(*OPENING))
    named = named_interval(profiles, Waits.of(kinds.day, kinds.pairs(paying)))
    due = days_named(named) if named else np.quantile(gaps[gaps > 0], 0.99)
    silent = is_open & (latest_past(days) - days > due + _OVERDUE)
    # A free sign-up has nothing to renew.
    silent &= kinds.rows("renews") | (kinds.previous(paying) >= 0) | (kinds.amounts > 0)
    # A log of nothing but payments and cancellations seldom has a row for a payment that just stops.
    if silent.sum() <= (0.1 if kinds.values(*OPENING) else 0.02) * is_open.sum():
        return True
    text = (
        f"The renewals of {counted(silent.sum(), 'customer')} stop without a row such as "
        f"{quoted(kinds.values('ends')[0])} in {quoted(kinds.column.name)}. How does this log show churn?"
    )
    return draft.ask("rows", text, {"by such a row": True, "by a customer's silence": False})

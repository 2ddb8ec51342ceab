"""A log of changes: a row for each sign-up, upgrade or cancellation. There, silence means the opposite of churn."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools
from survpipe.ingest.problems import counted, quoted
from survpipe.ingest.propose.as_of import latest_past, write_as_of
from survpipe.ingest.propose.change_amounts import find_amount, is_named, propose_amount, read_ledger
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import DeadEnd, Draft
from survpipe.ingest.propose.kinds import ENDING, GOING_ON, OPENING, Kinds
from survpipe.ingest.propose.money import propose_revenue
from survpipe.ingest.propose.profile import Profile, share
from survpipe.ingest.propose.snapshots import are_snapshots
from survpipe.ingest.propose.statuses import find_cause
from survpipe.ingest.propose.vocabulary import meaning

_FEWEST_ENDS = 3
_BRIEF = 14  # days
_OVERDUE = 35  # days past a renewal


def propose_changes(draft: Draft, profiles: Sequence[Profile], ids: Profile | None) -> bool:
    """Whether the file is such a log. Beside a column of ends, only a name such as `event_type` makes it one."""
    if ids is None or ids.distinct == len(ids):
        # Most customers have one row, so their id may not look as if it grouped any.
        keys = (it for it in profiles if it.hint("key") and not it.hint("not_a_customer"))
        if not (ids := next((it for it in keys if 0.2 * len(it) < it.distinct < it.filled.sum()), None)):
            return False
    pairs = Successions.of(ids)
    dates = [it for it in profiles if it.kind == "date" and share(it.filled) > 0.9 and pairs.changes(it) > 0.3]
    if len(pairs) < _FEWEST_ENDS or not dates:
        return False
    day = max(dates, key=_like_the_day)
    if are_snapshots(day, Successions.of(ids, day.values)):
        return False
    has_ends = any(it.kind == "date" and it.hint("end") and it is not day for it in profiles)
    amount = find_amount(profiles)
    amounts = amount.values if amount else np.full(len(day), np.nan)
    columns = [it for it in profiles if it.kind == "text" and len(it.levels) > 1 and pairs.changes(it) > 0.02]
    first_day = pd.Series(day.values).groupby(ids.column.codes).transform("min").to_numpy()
    columns = [it for it in columns if _sets_apart(it, day.values == first_day)]
    for column in sorted(columns, key=lambda it: not is_named(it, "kind")):
        if (is_named(column, "event") or not has_ends) and (
            kinds := _kinds(profiles, Kinds(column, ids, day, amounts))
        ):
            if not _do_rows_decide(draft, kinds):
                return False
            _propose(draft, profiles, ids, kinds, amount)
            return True
    if has_ends or not amount or not (revenue_is := read_ledger(amount, ids, day)):
        return False
    _write_rows(draft, ids, day, "A customer counts while their revenue is above 0.")
    propose_revenue(draft, profiles, usual="month", stated={"revenue": amount})
    if "revenue" not in draft.keys:
        raise DeadEnd("revenue", f"Only {quoted(amount.name)} shows who left. {draft.data['revenue'].why}")
    draft.set("revenue_is", revenue_is, "Read like this, the revenue of many customers falls to exactly 0.")
    draft.left_out |= {it.name: "about one change" for it in profiles if it is amount or is_named(it, "before")}
    write_as_of(draft, latest_past(day.values), float(np.nanmin(day.values)), "The log's last day.")
    return True


def _like_the_day(day: Profile) -> tuple[bool, bool, bool]:
    """A cancellation counts when it takes effect, and not when it is recorded."""
    return is_named(day, "effective"), is_named(day, "kind"), not day.hint("end") and not day.hint("aside")


def _sets_apart(column: Profile, is_first_day: Bools) -> bool:
    """Whether some value is far commoner on a customer's first day than later. This spares other logs the rest."""
    shares = ((share(rows, is_first_day), share(rows, ~is_first_day)) for rows in column.levels.values())
    return any(first > 0.1 + 1.2 * later for first, later in shares)


def _write_rows(draft: Draft, ids: Profile, day: Profile, why: str) -> None:
    if draft.keys.get("id") != ids.name:
        draft.set("id", ids.name, f"The rows of each value tell one story: {ids.distinct:,} in {len(ids):,} rows.")
    draft.set("rows", "changes", why)
    draft.set("date", day.name)


def _kinds(profiles: Sequence[Profile], kinds: Kinds) -> Kinds | None:
    """If some kind of row opens most histories, and another may end them."""
    kinds.read_places()
    has_starts = kinds.values(*OPENING) or (kinds.values("trial") and kinds.values(*GOING_ON))
    if not has_starts or not (kinds.values("ends") or kinds.values(None)):
        return None
    kinds = _by_subscription(profiles, kinds)
    levels = kinds.column.levels
    # An end may come first if the customer is older than the log. A status of whole subscriptions often does.
    older = 0.7 if is_named(kinds.column, "kind") or not any(meaning(it, "active") for it in levels) else 0.2
    ends = [it for it in kinds.values("ends") if kinds.is_final(it) > 0.6 and share(kinds.is_first, levels[it]) < older]
    if not kinds.values("ends") and is_named(kinds.column, "kind"):
        ends = [it for it in kinds.values(None) if kinds.may_end(it)]
    opened = np.unique(kinds.ids.column.codes[kinds.rows(*OPENING, "trial")])
    is_log = sum(levels[it].sum() for it in ends) >= _FEWEST_ENDS and len(opened) > 0.3 * kinds.ids.distinct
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


def _do_rows_decide(draft: Draft, kinds: Kinds) -> bool:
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
    silent = is_open & (latest_past(days) - days > np.quantile(gaps[gaps > 0], 0.99) + _OVERDUE)
    # A free sign-up has nothing to renew.
    silent &= kinds.rows("renews") | (kinds.previous(paying) >= 0) | (kinds.amounts > 0)
    if silent.sum() <= 0.1 * is_open.sum():
        return True
    text = (
        f"The renewals of {counted(silent.sum(), 'customer')} stop without a row such as "
        f"{quoted(kinds.values('ends')[0])} in {quoted(kinds.column.name)}. How does this log show churn?"
    )
    return draft.ask("rows", text, {"by such a row": True, "by a customer's silence": False})


def _propose(draft: Draft, profiles: Sequence[Profile], ids: Profile, kinds: Kinds, amount: Profile | None) -> None:
    _write_rows(
        draft, ids, kinds.day, "A customer counts from a row that starts a subscription until one that ends it."
    )
    if kinds.subscription:
        draft.set("subscription", kinds.subscription.name, "Some customers have several.")
    kinds.set_aside_preludes(draft, _find_last_days(draft, profiles, kinds))
    # A return is the easiest to tell once the ends are known.
    for value in sorted(kinds.values(None), key=lambda it: -kinds.is_final(it)):
        kinds.settle(draft, value)
    _refuse_parallels(draft, kinds)
    _write_kinds(draft, kinds)
    propose_amount(draft, profiles, kinds, amount)
    free = [it for it in profiles if it is not ids and it is not kinds.column]
    _ignore_unpaid(draft, free, kinds)
    find_cause(draft, [it for it in free if not it.hint("plan")], kinds.rows("ends"))
    _leave_out(draft, free, kinds)
    days = kinds.day.values
    are_scheduled = (days[kinds.rows(*ENDING)] > np.datetime64(date.today()).astype(np.int64)).any()
    last = latest_past(days[~kinds.rows(*ENDING)] if are_scheduled else days)
    write_as_of(draft, last, float(np.nanmin(days)), "The log's last day.")


def _find_last_days(draft: Draft, profiles: Sequence[Profile], kinds: Kinds) -> Bools:
    """A cancellation may name a later day on which it takes effect. Returns the rows that name one."""
    for end in (it for it in profiles if it.kind == "date" and it is not kinds.day and not it.hint("aside")):
        is_later = share(end.values > kinds.day.values, kinds.rows("ends")) > 0.05
        if not is_later or not (end.hint("end") or is_named(end, "effective")):
            continue
        text = f"Does a customer with {quoted(kinds.values('ends')[0])} stay until the day in {quoted(end.name)}?"
        if share(end.filled, kinds.rows("starts")) < 0.05 or draft.ask("end_date", text, {"yes": True, "no": False}):
            draft.set("end_date", end.name, "The day on which a cancellation takes effect.")
            return end.filled
    return np.zeros(len(kinds.day), bool)


def _refuse_parallels(draft: Draft, kinds: Kinds) -> None:
    """Starts that pile up may be several subscriptions, and nothing would say which of them an end is about."""
    starts, decisive = kinds.rows("starts"), kinds.rows(*OPENING, *ENDING)
    before = kinds.previous(decisive)
    is_same = (before >= 0) & (kinds.column.column.codes == kinds.column.column.codes[before])
    again = starts & is_same
    twice = kinds.rows("ends") & kinds.comes_after(kinds.rows("ends"), decisive)
    if again.sum() > 0.05 * starts.sum() and twice.sum() > 0.02 * kinds.rows("ends").sum():
        text = f"{again.sum():,} times a customer starts again without having left. What does a cancellation end?"
        if draft.ask("subscription", text, {"all that the customer has": False, "one of several subscriptions": True}):
            raise DeadEnd("subscription", "No column says which subscription a row is about. Export its id too.")
    # A trial's own end may come after the paid start. The reader sees through one at the same instant.
    days, instants, opening = kinds.day.values, kinds.day.column.codes, kinds.previous(kinds.rows(*OPENING))
    twice &= is_same & (days > days[before]) & (opening >= 0) & (instants[opening] != instants[before])
    if kinds.values("trial") and twice.sum() >= max(_FEWEST_ENDS, 0.03 * kinds.rows("ends").sum()):
        text = f"{twice.sum():,} times a customer leaves again without having come back. What did the first row end?"
        if draft.ask("churned", text, {"the paid subscription": False, "only a trial": True}):
            raise DeadEnd("churned", "Export a column that marks the ends of trials, and list them in data.ignore.")


def _write_kinds(draft: Draft, kinds: Kinds) -> None:
    started, active = kinds.values(*OPENING), kinds.values(*GOING_ON)
    started += [it for it in active if not started or _brings_back(draft, kinds, it)]
    draft.set("event", kinds.column.name, "The kind of row. One that is not listed here is refused.")
    draft.set("started", started, "These begin a subscription.")
    if active:
        draft.set("active", active, "These go on with one.")
    draft.set("churned", kinds.values("ends"), "These end it.")
    if pauses := kinds.values("pauses"):
        draft.set("censored", pauses, "These stop the revenue, but are no churn.")
    if notices := kinds.values("notice"):
        draft.notes.append(f"{quoted(notices[0])} is only a notice: churn is dated by the row that follows it.")
    if neutral := kinds.values("neutral", "trial", "notice"):
        draft.ignore(kinds.column.name, neutral, "Rows that neither begin, change nor end a paid subscription.")


def _brings_back(draft: Draft, kinds: Kinds, value: str) -> bool:
    """A last invoice may follow the end. A return is followed by more."""
    own, opening, ending = kinds.column.levels[value], kinds.rows(*OPENING), kinds.rows(*ENDING)
    again = own & kinds.comes_after(ending, opening | own)
    if kinds.values("returns") or share(kinds.comes_before(own | ending, opening), again) <= 0.5:
        return False
    text = f"{again.sum():,} times {quoted(value)} follows an end. Has the customer come back?"
    return share(kinds.amounts > 0, again) > 0.9 or draft.ask("started", text, {"no": False, "yes": True})


def _ignore_unpaid(draft: Draft, profiles: Sequence[Profile], kinds: Kinds) -> None:
    """Trials and free plans that another column marks. With `revenue`, a level of 0 does the same."""
    in_force = kinds.rows(*OPENING, *GOING_ON)
    for profile in (it for it in profiles if it.kind == "text" and not is_named(it, "before")):
        for value, rows in profile.levels.items():
            is_trial = bool(meaning(value, "trying", "never_paying")) or value.lower() in ("incomplete", "sandbox")
            if not (is_trial or meaning(value, "free")) or not (rows & in_force).any():
                continue
            is_free = share(kinds.amounts == 0, rows & in_force) > 0.95
            is_state = profile.hint("plan") or profile.hint("status") or profile.hint("period") or is_free
            if (is_free and "revenue" in draft.keys) or not (is_state or value.lower() == "sandbox"):
                continue
            if _follow_payment(kinds, rows, in_force):
                draft.notes.append(f"Customers on {quoted(value)} count like any other until data.revenue is set.")
            else:
                draft.ignore(profile.name, [value], "Rows that neither begin, change nor end a paid subscription.")


def _follow_payment(kinds: Kinds, rows: Bools, in_force: Bools) -> bool:
    """Ignoring such a row would keep the customer on the plan before."""
    return share(kinds.comes_after(in_force & ~rows, kinds.rows(*ENDING)), rows) > 0.02


def _leave_out(draft: Draft, profiles: Sequence[Profile], kinds: Kinds) -> None:
    in_force = kinds.rows(*OPENING, *GOING_ON)
    for profile in (it for it in profiles if it.kind in ("text", "number") and it.name not in draft.columns()):
        changes = kinds.pairs(in_force & profile.filled).changes(profile)
        if is_named(profile, "before") and kinds.pairs().changes(profile):
            draft.left_out[profile.name] = "the value before the row"
        elif share(profile.filled, kinds.rows("starts", "converts", "trial")) < 0.05:
            draft.left_out[profile.name] = "blank at the start, so it tells what happened later"
        elif changes > 0.3 and not any(profile.hint(role) for role in ("plan", "quantity", "interval")):
            draft.left_out.setdefault(profile.name, "it describes the row and not the customer")

"""A log of changes: a row for each sign-up, upgrade or cancellation. There, silence means the opposite of churn."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.as_of import latest_past, write_as_of
from survpipe.ingest.propose.change_amounts import find_amount, is_named, propose_amount, read_ledger
from survpipe.ingest.propose.change_signs import FEWEST_ENDS, as_a_log, do_rows_decide, may_hold_kinds
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import DeadEnd, Draft
from survpipe.ingest.propose.kinds import ENDING, GOING_ON, OPENING, Kinds
from survpipe.ingest.propose.money import propose_revenue
from survpipe.ingest.propose.profile import Profile, share
from survpipe.ingest.propose.snapshots import are_snapshots
from survpipe.ingest.propose.statuses import find_cause
from survpipe.ingest.propose.vocabulary import meaning


def propose_changes(draft: Draft, profiles: Sequence[Profile], ids: Profile | None) -> bool:
    """Whether the file is such a log. Beside a column of ends, only a name such as `event_type` makes it one."""
    if ids is None or ids.distinct == len(ids):
        # Most customers have one row, so their id may not look as if it grouped any.
        keys = (it for it in profiles if it.hint("key") and not it.hint("not_a_customer"))
        if not (ids := next((it for it in keys if 0.2 * len(it) < it.distinct < it.filled.sum()), None)):
            return False
    pairs = Successions.of(ids)
    dates = [it for it in profiles if it.kind == "date" and share(it.filled) > 0.9 and pairs.changes(it) > 0.3]
    if len(pairs) < FEWEST_ENDS or not dates:
        return False
    day = max(dates, key=_like_the_day)
    if are_snapshots(day, Successions.of(ids, day.values)):
        return False
    has_ends = any(it.kind == "date" and it.hint("end") and it is not day for it in profiles)
    amount = find_amount(profiles)
    amounts = amount.values if amount else np.full(len(day), np.nan)
    columns = [it for it in profiles if it.kind == "text" and len(it.levels) > 1 and pairs.changes(it) > 0.02]
    first_day = pd.Series(day.values).groupby(ids.column.codes).transform("min").to_numpy()
    columns = [it for it in columns if may_hold_kinds(it, day.values == first_day)]
    for column in sorted(columns, key=lambda it: not is_named(it, "kind")):
        if (is_named(column, "event") or not has_ends) and (
            kinds := as_a_log(profiles, Kinds(column, ids, day, amounts))
        ):
            if not do_rows_decide(draft, profiles, kinds):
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


def _write_rows(draft: Draft, ids: Profile, day: Profile, why: str) -> None:
    if draft.keys.get("id") != ids.name:
        draft.set("id", ids.name, f"The rows of each value tell one story: {ids.distinct:,} in {len(ids):,} rows.")
    draft.set("rows", "changes", why)
    draft.set("date", day.name)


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
    if kinds.values("trial") and twice.sum() >= max(FEWEST_ENDS, 0.03 * kinds.rows("ends").sum()):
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
    first = kinds.rows("starts", "converts", "trial") | (kinds.rows("renews") & kinds.is_first)
    for profile in (it for it in profiles if it.kind in ("text", "number") and it.name not in draft.columns()):
        changes = kinds.pairs(in_force & profile.filled).changes(profile)
        if is_named(profile, "before") and kinds.pairs().changes(profile):
            draft.left_out[profile.name] = "the value before the row"
        elif share(profile.filled, first) < 0.05:
            draft.left_out[profile.name] = "blank at the start, so it tells what happened later"
        elif changes > 0.3 and not any(profile.hint(role) for role in ("plan", "quantity", "interval")):
            draft.left_out.setdefault(profile.name, "it describes the row and not the customer")

"""Rows of those who never paid, as a flag, a plan or a price of 0 shows them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats
from survpipe.data.periods import months_in
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.money import amounts, is_plainly_named
from survpipe.ingest.propose.profile import Profile, share
from survpipe.ingest.propose.spans import FIRST_PERIOD
from survpipe.ingest.propose.statuses import unpaid_flags
from survpipe.ingest.propose.vocabulary import known, meaning, says

_WHY = "Rows that were never paid for."
_FEWEST_DUE = 15  # churns, before none is a sign


def ignore_non_paying(draft: Draft, profiles: Sequence[Profile], left: Bools, has_lasted: Bools) -> None:
    """For subscriptions or tenures. Some exports give leavers a price of 0 or the free plan, so the active decide."""
    price = _price(profiles)
    others = [it for it in profiles if it.kind == "number" and it.hint("other_fee") and it is not price]
    if price and any(share(it.values > 0, price.values == 0) > 0.9 for it in others):
        price = None  # those without it pay by use
    for flag in (it for it in profiles if it.hint("paid") or it.hint("unpaid")):
        _ignore_flagged(draft, flag, price, left, has_lasted)
    for day in (it for it in profiles if it.kind == "date" and it.name not in draft.columns()):
        _ignore_undated(draft, day, price, left, has_lasted, ~_ignored(draft, profiles))
    has_spent = _has_spent(profiles) & (price is None)
    for profile in (it for it in profiles if it.kind == "text" and it.name not in draft.columns()):
        counted = ~_ignored(draft, profiles)
        levels = {value: rows for value, rows in profile.levels.items() if value and (rows & counted).any()}
        unspent = [value for value, rows in levels.items() if share(has_spent, rows) < 0.9]
        if len(levels) > 1 and (free := [it for it in unspent if _is_free(draft, profile, it, price, left, counted)]):
            draft.ignore(profile.name, free, _WHY)
    if price is None:
        return
    counted, zero = ~_ignored(draft, profiles), price.values == 0
    if share(zero, counted & ~left) > 0.02 and share(zero, counted & left) < 0.9:
        text = f"Are the {(zero & counted).sum():,} rows with 0 in {quoted(price.name)} customers?"
        if not draft.ask("ignore", text, {"yes": True, "no, they never paid": False}):
            draft.ignore(price.name, price.texts_at(zero), _WHY)


def _ignore_flagged(draft: Draft, flag: Profile, price: Profile | None, left: Bools, has_lasted: Bools) -> None:
    """A flag such as `is_trial` may mark a row that is a trial, or a customer who began with one."""
    if not (values := unpaid_flags(flag)) or len(values) == len(flag.levels) or flag.name in draft.columns():
        return
    rows = np.logical_or.reduce([flag.levels[value] for value in values])
    if share(rows, left) > 0.95 > share(rows, ~left):
        return  # switched off on leaving
    is_plain, is_about_customer = bool(price and flag.hint("trial") + flag.hint("paid")), flag.hint("paid") > 1
    is_brief = share(has_lasted, rows) <= 0.5 * share(has_lasted, ~rows)  # a price may be a list price
    is_free = share(price.values > 0, rows) < 0.05 and is_plain if price else is_about_customer
    if is_free or (is_plain and is_brief and flag.hint("paid")):
        is_unpaid = True
    elif (is_plain or flag.hint("trial")) and not is_brief and not is_about_customer:
        is_unpaid = False
    else:
        is_unpaid = _ask(draft, flag, values[0], rows)
    if is_unpaid:
        draft.ignore(flag.name, values, _WHY)
    else:
        draft.offer("ignore", {flag.name: values}, "Take this up if those rows were never paid for.")


def _ignore_undated(
    draft: Draft, day: Profile, price: Profile | None, left: Bools, has_lasted: Bools, counted: Bools
) -> None:
    """Rows that lack a day, such as that of a first payment, and of which none has left, may never have begun."""
    rows = ~day.filled & counted
    # A day on the way out is missing for those who stay, too.
    is_of_leaving = any(map(day.hint, ("end", "notice", "left"))) or share(left, day.filled & counted) > 0.8
    # The newest have had no time to leave, and their first bill may be still to come.
    if is_of_leaving or left[rows].any() or not _never_leave(rows & has_lasted, left, counted):
        return
    text = f"{rows.sum():,} rows have no {quoted(day.name)}, and none of them has left. Were they ever paid for?"
    is_priced = price is not None and share(price.values > 0, rows) > 0.5  # they may pay in another way
    is_plain = day.hint("conversion") or day.hint("first_payment") or (day.hint("billing") and not is_priced)
    if is_plain or draft.ask("ignore", text, {"no": True, "yes": False}):
        draft.ignore(day.name, [""], _WHY)


def _never_leave(rows: Bools, left: Bools, counted: Bools) -> bool:
    return not left[rows].any() and share(left, counted & ~rows) * rows.sum() >= _FEWEST_DUE


def _has_spent(profiles: Sequence[Profile]) -> Bools:
    """A shop's members pay for their orders, whatever their tier is called."""
    sums = (it for it in profiles if it.kind == "number" and (it.hint("spending") or it.hint("revenue")))
    return np.logical_or.reduce(
        [np.zeros(len(profiles[0]), bool), *(it.values > 0 for it in sums if is_plainly_named(it))]
    )


def _ask(draft: Draft, profile: Profile, value: str, rows: Bools) -> bool:
    """Whether they were never paid for."""
    text = f"Were the {rows.sum():,} rows with {quoted(value)} in {quoted(profile.name)} ever paid for?"
    return draft.ask("ignore", text, {"no": True, "yes": False})


def _is_free(draft: Draft, profile: Profile, value: str, price: Profile | None, left: Bools, counted: Bools) -> bool:
    rows, is_plan = profile.levels[value] & counted, profile.hint("plan") > 0 and not profile.hint("not_a_plan")
    meant, others = meaning(value, "never_paying", "free", "trying"), counted & ~rows
    if share(rows, left & counted) > 0.95 or meaning(value, "paused", "active", "churned"):
        return False  # what leavers are given, or a status
    never_leave = _never_leave(rows, left, counted)
    if price and share(price.values > 0, rows) < 0.05 and share(price.values > 0, others) > 0.3:
        is_proven = share(price.values == 0, rows & ~left) > 0.95 and np.count_nonzero(rows & ~left) >= 10
        return bool(is_proven or meant)
    if meant == "never_paying" or (meant and price is None and (is_plan or never_leave)):
        return True
    is_strange = is_plan and price is None and not months_in(value) and not says(value, known("timing")["choices"])
    # A trial may show the price of the plan that is tried.
    is_doubtful = (meant == "trying" and is_plan) or (never_leave and (meant or is_strange))
    return bool(is_doubtful) and _ask(draft, profile, value, rows)


def ignore_free_bills(draft: Draft, profiles: Sequence[Profile], ids: Profile, days: Floats) -> None:
    """A bill of 0 is a month given away if it lies between payments. Before or after them all, nobody was paying."""
    counted = ~_ignored(draft, profiles)
    if (price := _price(profiles)) is None:
        for plan in (it for it in profiles if it.hint("plan")):
            if free := [it for it in plan.levels if meaning(it, "never_paying", "free")]:
                draft.ignore(plan.name, free, _WHY)
        return
    zero, paid = (price.values == 0) & counted, (price.values > 0) & counted
    paid_days = pd.Series(np.where(paid, days, np.nan)).groupby(ids.column.codes)
    has_paid, pairs = days >= paid_days.transform("min").to_numpy(), Successions.of(ids, days, counted)
    is_over = days > paid_days.transform("max").to_numpy() + FIRST_PERIOD
    resumed = np.count_nonzero((zero & has_paid)[pairs.before] & paid[pairs.after])
    if share(is_over, zero & has_paid) > 0.5 or (share(~has_paid, zero) > 0.5 and resumed <= 0.02 * zero.sum()):
        draft.ignore(price.name, price.texts_at(zero), _WHY)


def _price(profiles: Sequence[Profile]) -> Profile | None:
    """Not a flag or a grade, which counts 0, 1, 2."""
    return next(
        (it for it in amounts(profiles) if not (it.is_whole and np.nanmax(it.values) <= min(it.distinct, 10))), None
    )


def _ignored(draft: Draft, profiles: Sequence[Profile]) -> Bools:
    rows = np.zeros(len(profiles[0]), bool)
    for profile in profiles:
        for value in draft.keys.get("ignore", {}).get(profile.name, []):
            rows |= profile.levels.get(value, ~profile.filled & (value == ""))
    return rows

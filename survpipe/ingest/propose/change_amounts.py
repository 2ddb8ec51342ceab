"""The amounts in a log of changes: each is the new level of revenue, or its change."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.cadence import Waits, named_interval, write_interval
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import Draft, Setting
from survpipe.ingest.propose.kinds import ENDING, GOING_ON, OPENING, Kinds
from survpipe.ingest.propose.money import amounts, propose_revenue
from survpipe.ingest.propose.price_periods import one_period
from survpipe.ingest.propose.profile import Profile, best_named, share
from survpipe.ingest.propose.vocabulary import known, period_in, says

_MONEY = ("revenue", "revenue_per", "revenue_is", "interval", "interval_count", "quantity", "currency")


def is_named(profile: Profile, entry: str) -> bool:
    return says(profile.name, known("changes")[entry])


def find_amount(profiles: Sequence[Profile]) -> Profile | None:
    """A level is better than a change, which needs every earlier row."""
    numbers = [it for it in profiles if it.kind == "number" and not is_named(it, "before")]
    levels = amounts([it for it in numbers if not is_named(it, "difference")])
    levels = [it for it in levels if is_named(it, "after")] or levels
    found = levels or best_named((it for it in numbers if is_named(it, "difference")), "revenue")
    return found[0] if len(found) == 1 else None


def propose_amount(draft: Draft, profiles: Sequence[Profile], kinds: Kinds, amount: Profile | None) -> None:
    if amount is None:
        draft.offer("revenue", "COLUMN", "Recurring revenue adds money to the report.")
        return
    renews = kinds.rows("renews") & ~kinds.comes_after(kinds.rows(*ENDING), kinds.rows(*OPENING))
    pairs = kinds.pairs(renews | kinds.rows(*OPENING, *ENDING))
    renewals = pairs.steps(kinds.day.values)[renews[pairs.before] & renews[pairs.after]]
    if not period_in(amount.name) and (named := named_interval(profiles, Waits.of(kinds.day, kinds.pairs(renews)))):
        write_interval(draft, named)
    propose_revenue(draft, profiles, usual=one_period(renewals), stated={"revenue": amount})
    names = (amount.name, *kinds.column.levels)
    if amount.is_whole and share(amount.values >= 100, amount.values > 0) > 0.9 and any(map(_is_of_an_api, names)):
        _only_offer(draft, "Take this up if it is not in cents, as a billing system's API would give it.")
    # With `end_date`, such a row only takes back a notice.
    if "end_date" not in draft.keys and any(map(kinds.takes_revenue, kinds.values("returns"))):
        _only_offer(draft, "Take this up once the rows of those who come back have their amounts.")
    is_taken, are_changes = "revenue" in draft.keys, _are_changes(kinds, amount)
    if are_changes is None and is_taken:
        text = f"What is {quoted(amount.name)} in a row such as {quoted(kinds.values(*GOING_ON)[0])}?"
        are_changes = draft.ask("revenue_is", text, {"the new revenue": False, "the change of revenue": True})
    if are_changes:
        draft.data["revenue_is"] = Setting("change", "Each amount adds to those before it.", offered=not is_taken)
        draft.left_out[amount.name] = "a change of revenue"
        if any(kinds.lowers(it) and share(amount.values > 0, rows) > 0.5 for it, rows in kinds.column.levels.items()):
            _only_offer(draft, "Take this up once the amounts of downgrades have their minus sign.")


def _is_of_an_api(name: str) -> bool:
    return says(name, known("changes")["cents"])


def _only_offer(draft: Draft, why: str) -> None:
    for key in (key for key in _MONEY if key in draft.keys):
        draft.data[key] = Setting(draft.keys[key], why * (key == "revenue"), offered=True)


def read_ledger(amount: Profile, ids: Profile, day: Profile) -> str | None:
    """`revenue_is`, for a log without kinds of row: recurring revenue that moves in each row, and often to 0."""
    pairs, values = Successions.of(ids, day.values), amount.values
    if not (amount.hint("revenue") > 1 or is_named(amount, "difference")) or share(pairs.steps(values) != 0) < 0.8:
        return None
    is_change = share(values < 0) > 0.02
    in_order = pd.Series(values).iloc[np.argsort(day.values, kind="stable")]
    sums = in_order.groupby(ids.column.codes[in_order.index]).cumsum().sort_index().to_numpy()
    levels = (sums if is_change else values).round(2)
    # Bills come at fixed intervals, and changes at any time.
    is_regular = one_period(pairs.steps(day.values)) is not None
    if is_regular or share(levels < 0) > 0.01 or share(levels[pairs.after] == 0) < 0.1:
        return None
    return "change" if is_change else "level"


def _are_changes(kinds: Kinds, amount: Profile) -> bool | None:
    """None, where the values do not show it."""
    values, opening = amount.values, kinds.rows(*OPENING)
    going_on = kinds.rows(*GOING_ON) & amount.filled
    if not going_on.any():
        return False
    if share(values < 0, going_on) > 0.02:
        return True
    before = kinds.previous((opening | going_on) & amount.filled)
    last = np.append(values, np.nan)[before]
    if share(values == last, going_on) > 0.5:
        return False
    # The sum of the amounts since the latest opening, up to each row.
    order = np.argsort(kinds.day.values, kind="stable")
    stint = np.where(opening, np.arange(len(values)), kinds.previous(opening))
    total = pd.Series(np.where(opening | going_on, values, 0)[order], order).groupby(stint[order]).cumsum()
    sums = total.sort_index().to_numpy()
    ends = kinds.rows("ends") & (np.abs(values) > 0) & ~np.isclose(sums, last)
    prices = values[opening & amount.filled].round(2)
    evidence = [(np.isclose(np.abs(values), sums)[ends], np.isclose(np.abs(values), last)[ends])]
    if len(np.unique(prices)) < len(prices) / 5:
        evidence.append((np.isin(sums[going_on].round(2), prices), np.isin(values[going_on].round(2), prices)))
    for as_changes, as_levels in evidence:
        if abs(share(as_changes) - share(as_levels)) > 0.5:
            return share(as_changes) > share(as_levels)
    if is_named(amount, "difference") or is_named(amount, "after"):
        return is_named(amount, "difference")
    # Ends of 0 are levels, since a change would take the revenue away.
    return False if share(values == 0, kinds.rows("ends")) > 0.9 else None

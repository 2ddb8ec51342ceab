"""Rows of a log of payments that pay for no period: a setup fee, a credit, a single purchase."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.billing_days import BILLING_PERIODS, are_about, is_a_period
from survpipe.ingest.propose.cadence import days_named
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.money import amounts
from survpipe.ingest.propose.profile import Profile, share
from survpipe.ingest.propose.spans import FIRST_PERIOD
from survpipe.ingest.propose.vocabulary import known, says

_FEWEST = 5


def ignore_one_offs(draft: Draft, profiles: Sequence[Profile], ids: Profile, day: Profile, paid: Bools) -> Bools:
    """A kind of row, or a price, that does not recur, and is named so or comes on top of the regular payments.

    Returns the rows that are left of the `paid` ones.
    """
    if not (prices := amounts(profiles)[:1]):
        return paid
    for profile in (*(it for it in profiles if it.kind == "text"), *prices):
        # The reader sees to refunds and free periods.
        charged = paid & (prices[0].values > 0)
        levels = {value: rows & charged for value, rows in profile.levels.items() if (rows & charged).any()}
        if len(levels) < 2:
            continue
        single = {value: rows for value, rows in levels.items() if not _recurs(ids, day, rows)}
        if not 0 < len(single) < len(levels):
            continue
        regular = charged & ~np.logical_or.reduce(list(single.values()))
        on_top = _are_on_top(ids, day, regular)
        for value, rows in single.items():
            is_one_off = share(on_top, rows) > 0.7
            if not says(value, known("changes")["kinds"]["one_off"]):
                is_one_off &= rows.sum() >= _FEWEST
            elif not is_one_off:
                text = f"Do the {rows.sum():,} rows with {quoted(value)} in {quoted(profile.name)} pay for a period?"
                is_doubtful = rows.sum() >= _FEWEST and _look_like_dues(profiles, prices[0], rows, regular)
                is_one_off = not is_doubtful or draft.ask("ignore", text, {"yes": False, "no": True})
            if is_one_off:
                draft.ignore(profile.name, [value], "Rows that pay for no period.")
                paid = paid & ~profile.levels[value]
    return paid


def _look_like_dues(profiles: Sequence[Profile], price: Profile, rows: Bools, regular: Bools) -> bool:
    """A first month may be prorated, another paid from a credit, and a year in a single payment."""
    is_long = (share(days_named(it) > FIRST_PERIOD, rows) > 0.5 for it in profiles if it.kind == "text" and it.levels)
    return share(price.values <= price.values[regular].max(), rows) > 0.5 or any(is_long)


def _recurs(ids: Profile, day: Profile, rows: Bools) -> bool:
    gaps = Successions.of(ids, day.values, rows).steps(day.values)
    return bool(max(are_about(gaps, it).sum() for it in BILLING_PERIODS) > max(0.15 * rows.sum(), 0.4 * len(gaps)))


def _are_on_top(ids: Profile, day: Profile, regular: Bools) -> Bools:
    """Rows on the day of a regular payment, or before one that needs no row to explain its wait.

    A discounted month leaves a hole among the regular payments, and a change to a yearly plan ends them.
    """
    gaps = Successions.of(ids, day.values, regular).steps(day.values)
    if share(is_a_period(gaps), gaps > 0) <= 0.6:
        return np.zeros(len(day), bool)
    order, usual = np.lexsort((~regular, day.values)), np.median(gaps[gaps > 0])
    days = pd.Series(np.where(regular, day.values, np.nan)[order], order).groupby(ids.column.codes[order])
    before, after = (it.sort_index().to_numpy() for it in (days.ffill(), days.bfill()))
    is_early = np.isnan(before) & (after - day.values < 0.5 * usual)
    return (before == day.values) | (after - before < 1.5 * usual) | is_early

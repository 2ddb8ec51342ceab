"""Rows of a log of payments that pay for no period: a setup fee, a credit, a single purchase."""

from collections.abc import Sequence

import numpy as np

from survpipe.base.arrays import Bools, Floats
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.add_ons import are_on_top, days_paid_for, days_stated
from survpipe.ingest.propose.billing_days import BILLING_PERIODS, are_about, days_of
from survpipe.ingest.propose.cadence import days_named
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.money import amounts
from survpipe.ingest.propose.profile import Profile, share
from survpipe.ingest.propose.spans import FIRST_PERIOD
from survpipe.ingest.propose.vocabulary import known, says

_FEWEST = 5


def ignore_one_offs(
    draft: Draft, profiles: Sequence[Profile], ids: Profile, day: Profile, paid: Bools, end: Profile | None = None
) -> tuple[Bools, Floats]:
    """A kind of row, or a price, that does not recur, and is named so or comes on top of the regular payments.

    Returns the rows that are left of the `paid` ones, and the days that each add-on among them pays for, or 0.
    """
    add_ons, changes = np.zeros(len(day)), np.zeros(len(day), bool)
    if not (prices := amounts(profiles)[:1]):
        return paid, add_ons
    for profile in (*(it for it in profiles if it.kind == "text"), *prices):
        # The reader sees to refunds and free periods.
        charged = paid & (prices[0].values > 0) & (add_ons == 0) & ~changes
        levels = {value: rows & charged for value, rows in profile.levels.items() if (rows & charged).any()}
        if len(levels) < 2:
            continue
        cycles = {value: _cycle(ids, day, rows) for value, rows in levels.items()}
        if not (shortest := min(filter(None, cycles.values()), default=0)):
            continue
        regular = np.logical_or.reduce([rows for value, rows in levels.items() if cycles[value]])
        for value, rows in levels.items():
            if cycles[value] > shortest and _are_extra(rows, are_on_top(ids, day, regular & ~rows)):
                add_ons[rows], regular = cycles[value], regular & ~rows
        single = {value: rows for value, rows in levels.items() if not cycles[value]}
        on_top = are_on_top(ids, day, regular) if single else ~regular
        for value, rows in single.items():
            label = f"{rows.sum():,} rows with {quoted(value)} in {quoted(profile.name)}"
            if says(value, known("changes")["kinds"]["one_off"]):
                is_doubtful = rows.sum() >= _FEWEST and not _are_extra(rows, on_top)
                is_doubtful = is_doubtful and _look_like_dues(profiles, prices[0], rows, regular)
                text = f"Do the {label} pay for a period?"
                is_one_off = not is_doubtful or draft.ask("ignore", text, {"yes": False, "no": True})
            elif is_one_off := _are_extra(rows, on_top):
                days = (
                    days_stated(ids, day, end, rows, regular)
                    if end
                    else days_paid_for(draft, profiles, ids, day, rows, regular, label)
                )
                add_ons[rows], changes[rows], is_one_off = days or 0, days is None, days == 0
            if is_one_off:
                draft.ignore(profile.name, [value], "Rows that pay for no period.")
                paid = paid & ~profile.levels[value]
    return paid, add_ons


def _are_extra(rows: Bools, on_top: Bools) -> bool:
    return bool(rows.sum() >= _FEWEST and share(on_top, rows) > 0.7)


def _look_like_dues(profiles: Sequence[Profile], price: Profile, rows: Bools, regular: Bools) -> bool:
    """A first month may be prorated, another paid from a credit, and a year in a single payment."""
    is_long = (share(days_named(it) > FIRST_PERIOD, rows) > 0.5 for it in profiles if it.kind == "text" and it.levels)
    return share(price.values <= price.values[regular].max(), rows) > 0.5 or any(is_long)


def _cycle(ids: Profile, day: Profile, rows: Bools) -> float:
    """The days after which these rows recur, or 0."""
    gaps = Successions.of(ids, day.values, rows).steps(day.values)
    period = max(BILLING_PERIODS, key=lambda it: are_about(gaps, it).sum())
    return days_of(period) if are_about(gaps, period).sum() > max(0.15 * rows.sum(), 0.4 * len(gaps)) else 0

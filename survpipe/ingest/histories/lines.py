"""Without dates, several rows may describe one customer: a line for each product, or a join that multiplied rows."""

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints

_FEWEST, _RARE = 10, 0.05  # further lines: their number, and their share of the rows
_NEARLY_ALL, _CHANCE = 0.9, 0.6


def fold_lines(
    customer: Ints, duration: Floats, outcome: Floats, revenue: Floats | None, usable: Bools
) -> tuple[Bools, Bools, Floats | None]:
    """Marks all but a customer's line with most revenue, which gets the sum of their different amounts.

    Also marks the lines of the customers who have both outcomes.
    """
    further, conflicting = np.zeros((2, len(customer)), dtype=bool)
    repeats = usable.sum() - np.count_nonzero(np.bincount(customer[usable]))
    are_rare = bool(repeats < _RARE * usable.sum())
    if repeats < _FEWEST or not _are_lines(customer[usable], duration[usable], outcome[usable], are_rare):
        return further, conflicting, revenue
    keys = ["customer", "duration", "outcome"]
    amount = np.zeros(len(customer)) if revenue is None else revenue
    lines = pd.DataFrame({"customer": customer, "duration": duration, "outcome": outcome, "amount": amount})[usable]
    lines = lines.sort_values("amount", ascending=False, kind="stable")
    further[lines.index[lines.duplicated(keys)]] = True
    if are_rare:
        conflicting[lines.index[lines.groupby(keys[:2])["outcome"].transform("nunique") > 1]] = True
    if revenue is None:
        return further, conflicting, None
    totals = lines.drop_duplicates().groupby(keys)["amount"].transform("sum", min_count=1)
    return further, conflicting, totals.reindex(range(len(customer))).to_numpy()


def _are_lines(customer: Ints, duration: Floats, outcome: Floats, are_rare: bool) -> bool:
    """The members of a cluster may all be there until the export, but they do not all leave at the same tenure."""
    order = np.lexsort((outcome, duration, customer))
    duration, outcome, repeats = duration[order], outcome[order], np.diff(customer[order]) == 0
    agree = (np.diff(duration) == 0) & (np.diff(outcome) == 0)
    with_an_end = repeats & (outcome[1:] + outcome[:-1] > 0)
    by_chance = (pd.DataFrame({"duration": duration, "outcome": outcome}).value_counts(normalize=True) ** 2).sum()
    if are_rare:  # too few for clusters, so one tenure is enough
        agree = np.diff(duration) == 0
    return by_chance < _CHANCE and all(agree[it].sum() >= _NEARLY_ALL * it.sum() for it in (repeats, with_an_end))

"""Keeps ids, e-mail addresses and single customers' revenue out of the page and the tables."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from survpipe.base.arrays import Ints
from survpipe.data.customers import FEWEST_FOR_REVENUE, Customers

_EMAIL = re.compile(r"[^\s@]@[^\s@.]+(?:\.[^\s@.]+)*\.[^\W\d_]{2,}")
_MOST_COMPARED = 5_000
_SHORTEST_WORD = 3


def are_few(customer: Ints) -> bool:
    """Whether these rows are too few customers' for their revenue to be shown."""
    return int(np.count_nonzero(np.bincount(customer))) < FEWEST_FOR_REVENUE


def holds_identifiers(levels: Sequence[str], ids: pd.Series | None) -> bool:
    """Whether a column's levels include e-mail addresses, or are customers' ids rather than look like them."""
    if any(_EMAIL.search(level) for level in levels):
        return True
    if ids is None or not len(levels):
        return False
    texts = pd.Series(levels[:_MOST_COMPARED], dtype=str)
    is_id, is_number = texts.isin(ids[ids.isin(texts)]), texts.str.fullmatch(r"\d{1,18}")
    words = texts[is_id & ~is_number & (texts.str.len() >= _SHORTEST_WORD)]
    # One word can be a customer's name and a plan's by chance, but not a code, nor many of the levels.
    if words.str.contains(r"\d").any() or len(words) >= max(2, 0.3 * len(texts)):
        return True
    matched = texts[is_id & is_number].astype(np.int64)
    if len(matched) < max(2, 0.8 * is_number.sum()):
        return False
    # Where the ids are 1, 2, 3 and so on, every small number is one.
    numbers = ids[ids.str.fullmatch(r"\d{1,18}")].astype(np.int64)
    density = numbers[numbers <= matched.max()].nunique() / (matched.max() + 1)
    return bool(density < 0.5 and density ** len(matched) < 1e-4)


def exposing_columns(customers: Customers, hidden: set[str], cause: str | None) -> Iterator[str]:
    """A problem for each column whose values the report would show. It never shows those of the `hidden` ones."""
    ids = customers.id if customers.facts.has_ids else None
    levels = {name: list(labels.categories) for name, labels in customers.labels.items() if name not in hidden}
    if cause and customers.cause is not None:
        levels[cause] = list(customers.cause.categories)
    for name, values in customers.numbers.items():
        some = np.unique(values[:_MOST_COMPARED])
        some = some[np.isfinite(some)]
        if name not in levels and ids is not None and len(some) and (some % 1 == 0).all() and some.max() >= 10_000:
            levels[name] = [f"{value:.0f}" for value in some]
    for name in (name for name in levels if holds_identifiers(levels[name], ids)):
        yield (
            f"column '{name}' holds customers' ids or e-mail addresses, which the report and its tables must not show. "
            "Take it out of the config, or replace it with a yes/no column. To have it on the action list, name it in "
            "forecast.keep."
        )

"""Levels that say one thing in different words, such as Y and Yes, or 1 year and 12 months."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from survpipe.base.names import folded
from survpipe.ingest.histories.intervals import months_named
from survpipe.ingest.parsing.cells import NULL_WORDS
from survpipe.ingest.parsing.events import NO, YES, event_key

_MOST_LEVELS = 30
_ANSWERS = dict.fromkeys((*YES, "y", "t"), "yes") | dict.fromkeys((*NO, "n", "f"), "no")
_SEXES = {"m": "male", "male": "male", "f": "female", "female": "female"}
_MEANINGS: tuple[Callable[[str], object], ...] = (
    lambda text: _ANSWERS.get(event_key(text)),
    lambda text: _SEXES.get(folded(text)),
    months_named,
)
_OTHERS = {*NULL_WORDS, "other", "unknown"}


def merge_synonyms(labels: pd.Categorical) -> pd.Categorical:
    """Only in a column that holds nothing else, since F may be a grade. The most frequent spelling stands for all."""
    levels = list(labels.categories)
    for meaning in _MEANINGS if len(levels) <= _MOST_LEVELS else ():
        meant = [level if folded(level) in _OTHERS else meaning(level) for level in levels]
        if all(meant) and len(set(meant)) < len(levels):
            counts = np.bincount(labels.codes[labels.codes >= 0], minlength=len(levels))
            usual = {meant[code]: code for code in np.argsort(-counts, kind="stable")[::-1]}
            codes = np.array([*(usual[it] for it in meant), -1])[labels.codes]
            return pd.Categorical.from_codes(codes, labels.categories).remove_unused_categories()
    return labels

"""Levels that say one thing in different words, such as Y and Yes, or 1 year and 12 months."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from survpipe.base.names import NO, NULL_WORDS, YES, event_key, folded
from survpipe.data.periods import months_named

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
    """The most frequent spelling stands for all."""
    levels = list(labels.categories)
    if not (meaning := _meaning_of(levels)):
        return labels
    meant = [meaning(level) or level for level in levels]
    if len(set(meant)) == len(levels):
        return labels
    counts = np.bincount(labels.codes[labels.codes >= 0], minlength=len(levels))
    usual = {meant[code]: code for code in np.argsort(-counts, kind="stable")[::-1]}
    codes = np.array([*(usual[it] for it in meant), -1])[labels.codes]
    return pd.Categorical.from_codes(codes, labels.categories).remove_unused_categories()


def places_among(levels: Sequence[str], texts: Sequence[str]) -> list[int]:
    """Each text's place by its spelling, or else by its meaning, since another export may prefer another. Or -1."""
    spelt = {folded(level): place for place, level in enumerate(levels)}
    places = [spelt.get(folded(text), -1) for text in texts]
    if -1 not in places or not (meaning := _meaning_of(levels)):
        return places
    meant = {it: place for place, level in enumerate(levels) if (it := meaning(level))}
    return [place if place >= 0 else meant.get(meaning(text), -1) for place, text in zip(places, texts, strict=True)]


def _meaning_of(levels: Sequence[str]) -> Callable[[str], object] | None:
    """Only of a column that holds nothing else, since F may be a grade."""
    if len(levels) > _MOST_LEVELS:
        return None
    words = [level for level in levels if folded(level) not in _OTHERS]
    return next((meaning for meaning in _MEANINGS if all(map(meaning, words))), None)

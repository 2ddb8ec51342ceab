"""Levels: one for all spellings that differ only in letter case and spacing."""

import re
import unicodedata

import numpy as np
import pandas as pd

from survpipe.base.names import folded
from survpipe.ingest.parsing.cells import Column

_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d+)?")
_DIGITS = re.compile(r"\d+")


def read_labels(column: Column) -> pd.Categorical:
    """Each level is shown in its most frequent spelling, the first by code point on a tie."""
    texts = [unicodedata.normalize("NFC", text) for text in column.distinct.to_pylist()]
    keys = list(map(folded, texts))
    absent = {"", *map(folded, column.missing)}
    # Later entries overwrite earlier ones, so the winning spelling is sorted last.
    ranked = sorted(zip((-column.counts).tolist(), texts, keys, strict=True), reverse=True)
    spelling = {key: text for _, text, key in ranked if key not in absent}
    order = sorted(spelling, key=lambda key: _natural(spelling[key]))
    code_of = {key: code for code, key in enumerate(order)}
    codes = np.array([code_of.get(key, -1) for key in keys], dtype=np.int32)
    return pd.Categorical.from_codes(column.spread(codes, -1), pd.Index([spelling[key] for key in order], dtype=str))


def _natural(text: str) -> tuple[float, str, str]:
    """Numbers by value, then words, with "Tier 2" before "Tier 10"."""
    if _NUMBER.fullmatch(text):
        return float(text), "", text
    return np.inf, _DIGITS.sub(lambda digits: digits[0].zfill(20), text.casefold()), text


def without_unused(labels: pd.Categorical) -> pd.Categorical:
    used = np.bincount(labels.codes[labels.codes >= 0], minlength=len(labels.categories))
    return labels if used.all() else labels.remove_unused_categories()

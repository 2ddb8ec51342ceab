"""Picks each customer's few largest reasons, without ever making a string for each customer."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats, Ints
from survpipe.stats.core.risk_set import distinct

MOST_FACTORS = 3
LEAST_RATIO = 1.1

# By customer, the log of the hazard ratio against the average customer and a code; and each code's words.
Factor = tuple[Floats, Ints, list[str]]


def largest_factors(factors: Iterable[Factor], customers: int) -> tuple[list[str], Ints]:
    """The distinct texts, and each customer's place among them."""
    texts = [""]
    sizes = np.full((MOST_FACTORS, customers), math.log(LEAST_RATIO), dtype=np.float32)
    codes = np.zeros((MOST_FACTORS, customers), dtype=np.int32)
    for size, code, words in factors if customers else ():
        _insert(sizes, codes, size.astype(np.float32), code.astype(np.int32) + len(texts))
        texts += words
    combination, first = combinations(codes)
    sentences = ["; ".join(texts[code] for code in chosen if code) for chosen in codes[:, first].T.tolist()]
    return [f"Linked to higher churn: {words}" if words else "" for words in sentences], combination


def _insert(sizes: Floats, codes: Ints, size: Floats, code: Ints) -> None:
    """Keeps each customer's largest factors in descending order, without ever holding them all."""
    for rank in range(MOST_FACTORS):
        swap = (code - codes[rank]) * (size > sizes[rank])
        codes[rank] += swap
        code = code - swap
        sizes[rank], size = np.maximum(sizes[rank], size), np.minimum(sizes[rank], size)


def combinations(codes: np.ndarray) -> tuple[Ints, Ints]:
    """Numbers the distinct columns, and gives one example of each."""
    combination: Ints = np.zeros(codes.shape[1], dtype=np.int64)
    for row in codes:
        combination = distinct(combination * (int(row.max(initial=0)) + 1) + row)[1]
    example = np.zeros(combination.max(initial=-1) + 1, dtype=np.intp)
    example[combination] = np.arange(len(combination))
    return combination, example


def as_categories(texts: list[str], place: Ints) -> pd.Categorical:
    codes, unique = pd.factorize(pd.array([*texts, ""], dtype="str"))
    return pd.Categorical.from_codes(codes[place], pd.Index(unique))

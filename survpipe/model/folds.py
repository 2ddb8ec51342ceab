"""Seeded folds and samples that keep each customer's rows together."""

import numpy as np

from survpipe.base.arrays import Bools, Ints
from survpipe.data.customers import Customers


def assign_folds(customer: Ints, event: Bools, folds: int, seed: int) -> Ints:
    """A fold for each row. Churners and others are dealt out in turn, so that every fold gets its share of both."""
    _, owner = np.unique(customer, return_inverse=True)
    churned = np.bincount(owner, weights=event) > 0
    shuffled = np.random.default_rng(seed).permutation(len(churned))
    dealt = shuffled[np.argsort(churned[shuffled], kind="stable")]
    fold = np.empty(len(dealt), dtype=np.intp)
    fold[dealt] = np.arange(len(dealt)) % folds
    return fold[owner]


def sample_of(customers: Customers, most: int, seed: int) -> Customers:
    return customers if len(customers) <= most else customers.take(sample_rows(customers.customer, most, seed))


def sample_rows(customer: Ints, most: int, seed: int) -> Ints:
    """The rows of a random set of customers, about `most` rows in all; every row if there are no more than that."""
    if len(customer) <= most:
        return np.arange(len(customer))
    sizes = np.bincount(customer)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    chosen = np.zeros(len(sizes), dtype=bool)
    chosen[shuffled[: np.searchsorted(np.cumsum(sizes[shuffled]), most) + 1]] = True
    return np.flatnonzero(chosen[customer])

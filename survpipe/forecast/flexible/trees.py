"""Boosted trees on what the additive model leaves: interactions, steps, and effects that change with tenure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.forecast.flexible.inputs import Input

STRETCH_ENDS = np.array([1, 2, 3, 4, 6, 9, 12, 18, 24, 36])
"""Trees see tenure in these stretches of bins, so that all of a customer's future fits one short row."""
MOMENTS = 2 * (len(STRETCH_ENDS) + 1)
TIME_FEATURES = 2  # the stretch, and whether a renewal falls in it

_MOST_TREES = 120
_LEAST_GAIN = 4.0  # in held-out log-likelihood
_MOST_LEVELS = 12
_BLOCK_ROWS = 8192


def moment_of(bins: Ints, renews: Bools) -> Ints:
    return 2 * np.searchsorted(STRETCH_ENDS, bins) + renews


@dataclass(frozen=True, eq=False)
class Trees:
    """All trees' nodes, parents first. A leaf's `feature` is -1, and a value at the threshold goes left.

    After the time features, each of `reads` is an input and a level that it is or is not; -1 for a number's place.
    """

    reads: Ints
    roots: Ints
    feature: Ints
    threshold: Floats
    left: Ints
    right: Ints
    value: Floats

    @classmethod
    def learn(
        cls,
        inputs: Sequence[Input],
        columns: Mapping[str, Any],
        moment: Ints,
        churners: Floats,
        expected: Floats,
        held_out: Bools,
    ) -> Self | None:
        """None unless they clearly help on the rows that are held out."""
        from sklearn.ensemble import HistGradientBoostingRegressor

        if not len(reads := _reads(inputs, columns)):
            return None
        X, ratio = np.column_stack([moment // 2, moment % 2, _features(reads, inputs, columns).T]), churners / expected
        settings: dict[str, Any] = {"loss": "poisson", "learning_rate": 0.2, "max_leaf_nodes": 6, "max_bins": 64}
        settings |= {"min_samples_leaf": 100, "l2_regularization": 30.0, "random_state": 0}
        trial = HistGradientBoostingRegressor(**settings, max_iter=_MOST_TREES, early_stopping=True, n_iter_no_change=6)
        held = {"X_val": X[held_out], "y_val": ratio[held_out], "sample_weight_val": expected[held_out]}
        with threadpool_limits(1):
            trial.fit(X[~held_out], ratio[~held_out], expected[~held_out], **held)
            gain = (trial.validation_score_ - trial.validation_score_[0]) * expected[held_out].sum()
            if gain.max() < _LEAST_GAIN:
                return None
            final = HistGradientBoostingRegressor(**settings, max_iter=int(gain.argmax()), early_stopping=False)
            return cls.of(reads, final.fit(X, ratio, expected))

    @classmethod
    def of(cls, reads: Ints, booster: Any) -> Self:
        """scikit-learn has no public view of its trees. A test holds these to its predictions."""
        trees = [predictor.nodes for (predictor,) in booster._predictors]
        sizes = [len(tree) for tree in trees]
        roots, nodes = np.cumsum(sizes) - sizes, np.concatenate(trees)
        first, is_leaf = np.repeat(roots, sizes), nodes["is_leaf"] == 1
        feature, value = np.where(is_leaf, -1, nodes["feature_idx"]), np.where(is_leaf, nodes["value"], 0)
        left, right = first + nodes["left"], first + nodes["right"]
        return cls(reads, roots, feature, nodes["num_threshold"].copy(), left, right, value)

    def effects(self, inputs: Sequence[Input], columns: Mapping[str, Any], rows: int) -> Floats:
        """A row for each customer and a column for each moment."""
        blocks = np.array_split(_features(self.reads, inputs, columns), rows // _BLOCK_ROWS + 1, axis=1)
        weights = self._when[self.feature < 0] * self.value[self.feature < 0, None]
        return np.concatenate([self._who(block) @ weights for block in blocks])

    def by_input(self, inputs: Sequence[Input], columns: Mapping[str, Any], rows: int) -> dict[int, Floats]:
        """The effects that hold at all times, with each leaf's shared among the inputs that lead to it."""
        uses = np.zeros((len(self.value), len(inputs)))
        for node in np.flatnonzero(self.feature >= 0):
            own = (
                self.feature[node] >= TIME_FEATURES
                and np.arange(len(inputs)) == self.reads[self.feature[node] - TIME_FEATURES, 0]
            )
            uses[[self.left[node], self.right[node]]] = np.maximum(uses[node], own)
        weights = uses * (self.value * self._when.all(axis=1) / np.maximum(uses.sum(axis=1), 1))[:, None]
        blocks = np.array_split(_features(self.reads, inputs, columns), rows // _BLOCK_ROWS + 1, axis=1)
        return dict(enumerate(np.concatenate([self._who(block) @ weights[self.feature < 0] for block in blocks]).T))

    @cached_property
    def _when(self) -> Bools:
        """A leaf is some customers at some moments, so each node is visited once for all customers and moments."""
        return self._reached(np.array(np.divmod(np.arange(MOMENTS), 2), dtype=float), 0)

    def _who(self, features: Floats) -> Floats:
        return self._reached(features, TIME_FEATURES)[self.feature < 0].T.astype(float)

    def _reached(self, features: Floats, first: int) -> Bools:
        """By node and column of `features`, which are numbered from `first`. Other features let everything pass."""
        reached = np.ones((len(self.value), features.shape[1]), dtype=bool)
        for node in np.flatnonzero(self.feature >= 0):
            left, right, feature = self.left[node], self.right[node], self.feature[node] - first
            reached[left] = reached[right] = reached[node]
            if 0 <= feature < len(features):
                goes_left = features[feature] <= self.threshold[node]
                reached[left] &= goes_left
                reached[right] &= ~goes_left
        return reached


def _reads(inputs: Sequence[Input], columns: Mapping[str, Any]) -> Ints:
    """A tree could tell a blank from any value, so columns whose blanks must say nothing are left out."""
    reads = []
    for place, each in enumerate(inputs):
        if each.reads_blanks and each.levels:
            counts = np.bincount(each.place(columns[each.name]).astype(np.intp))
            common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_LEVELS)]
            reads += [(place, level) for level in common[: 1 if len(common) == 2 else None]]
        elif each.reads_blanks:
            reads.append((place, -1))
    return np.array(reads, dtype=np.intp)


def _features(reads: Ints, inputs: Sequence[Input], columns: Mapping[str, Any]) -> Floats:
    places = {place: inputs[place].place(columns[inputs[place].name]) for place in np.unique(reads[:, 0])}
    return np.array([places[place] if level < 0 else places[place] == level for place, level in reads], dtype=float)

"""Boosted trees on what the additive model leaves: interactions, steps, cohorts, and effects that change with time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.customers import Customers
from survpipe.forecast.flexible.inputs import Input, columns_of
from survpipe.forecast.flexible.pairs import Pair

# Trees see time in few steps, so that all of a customer's moments fit one short row.
STRETCH_ENDS = np.array([1, 2, 3, 4, 6, 9, 12, 18, 24, 36])  # bins of tenure
_ERA_ENDS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 11, 14, 17, 23, 35])  # periods ago. The future belongs to the first era.
ERA, _STRETCH, COHORT = 0, 1, 3  # their places among the features
_TIMES = (len(_ERA_ENDS) + 1, len(STRETCH_ENDS) + 1, 2)
_FUTURE_MOMENTS = _TIMES[1] * _TIMES[2]

_SETTINGS: dict[str, Any] = {
    "loss": "poisson",
    "learning_rate": 0.2,
    "max_leaf_nodes": 6,
    "min_samples_leaf": 100,
    "l2_regularization": 30.0,
    "max_bins": 64,
    "random_state": 0,
}
_MOST_TREES = 120
_PATIENCE = 6
_LEAST_GAIN = 4.0  # in held-out log-likelihood
_MOST_LEVELS = 12
_BLOCK_ROWS = 8192


def moment_of(bins: Ints, renews: Bools, ago: Ints | int = 0) -> Ints:
    return np.searchsorted(_ERA_ENDS, ago) * _FUTURE_MOMENTS + 2 * np.searchsorted(STRETCH_ENDS, bins) + renews


def times_of(moment: Ints) -> Floats:
    """The first features, a row each."""
    return np.array(np.unravel_index(moment, _TIMES), dtype=float)


def reads_of(inputs: Sequence[Input], customers: Customers) -> Ints:
    """Rows of an input, and a level that it is or is not; -1 for a number's place.

    A tree could tell a blank from any value, so columns whose blanks must say nothing are left out.
    """
    reads, columns = [], columns_of(customers)
    for place, each in enumerate(inputs):
        if each.reads_blanks and each.levels:
            counts = np.bincount(each.place(columns[each.name]).astype(np.intp))
            common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_LEVELS)]
            reads += [(place, level) for level in common[: 1 if len(common) == 2 else None]]
        elif each.reads_blanks:
            reads.append((place, -1))
    return np.array(reads, dtype=np.intp).reshape(-1, 2)


def features_of(reads: Ints, inputs: Sequence[Input], customers: Customers, cohort: Floats) -> Floats:
    """A column for each customer. `cohort` is the periods from sign-up to the day of the run, or 0 without dates."""
    columns = columns_of(customers)
    places = {place: inputs[place].place(columns[inputs[place].name]) for place in np.unique(reads[:, 0])}
    own = (places[place] if level < 0 else places[place] == level for place, level in reads)
    return np.array([np.ceil(cohort), *own], dtype=float)


@dataclass(frozen=True, eq=False)
class Trees:
    """All trees' nodes, parents first. A leaf's `feature` is -1, and a value at the threshold goes left.

    The features are the era, the stretch of tenure, whether a renewal falls in it, the cohort, and then `reads`.
    """

    reads: Ints
    roots: Ints
    feature: Ints
    threshold: Floats
    left: Ints
    right: Ints
    value: Floats

    @classmethod
    def learn(cls, reads: Ints, X: Floats, churners: Floats, expected: Floats, held_out: Bools) -> Self | None:
        """None unless they clearly help on the pieces that are held out."""
        from sklearn.ensemble import HistGradientBoostingRegressor as Booster

        ratio = churners / expected
        trial = Booster(**_SETTINGS, max_iter=_MOST_TREES, early_stopping=True, n_iter_no_change=_PATIENCE)
        held = {"X_val": X[held_out], "y_val": ratio[held_out], "sample_weight_val": expected[held_out]}
        with threadpool_limits(1):
            trial.fit(X[~held_out], ratio[~held_out], expected[~held_out], **held)
            gain = (trial.validation_score_ - trial.validation_score_[0]) * expected[held_out].sum()
            if gain.max() < _LEAST_GAIN:
                return None
            final = Booster(**_SETTINGS, max_iter=int(gain.argmax()), early_stopping=False)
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

    @classmethod
    def of_pairs(cls, reads: Ints, pairs: Sequence[Pair], values: Sequence[Floats]) -> Self:
        """A tree of seven nodes for each, with the values of its four corners."""
        roots = 7 * np.arange(len(pairs))
        feature = np.ravel([[*pair.features, pair.features[1], -1, -1, -1, -1] for pair in pairs])
        threshold = np.ravel([[*pair.thresholds, pair.thresholds[1], 0, 0, 0, 0] for pair in pairs])
        left = np.add.outer(roots, [1, 3, 5, 0, 0, 0, 0]).ravel()
        return cls(reads, roots, feature, threshold, left, left + 1, np.pad(values, ((0, 0), (3, 0))).ravel())

    def only_past(self, bins: float) -> Self:
        """A single tree, which then holds only after the stretch of tenure that has this bin."""
        feature, stretch = np.r_[_STRETCH, -1, self.feature], np.searchsorted(STRETCH_ENDS, bins)
        left, right = np.r_[1, 0, self.left + 2], np.r_[2, 0, self.right + 2]
        threshold, value = np.r_[stretch, 0, self.threshold], np.r_[0, 0, self.value]
        return type(self)(self.reads, self.roots, feature, threshold, left, right, value)

    def joined(self, other: Self) -> Self:
        places = {
            name: np.r_[getattr(self, name), getattr(other, name) + len(self.value)]
            for name in ("roots", "left", "right")
        }
        plain = {name: np.r_[getattr(self, name), getattr(other, name)] for name in ("feature", "threshold", "value")}
        return type(self)(self.reads, **places, **plain)

    def effects(self, features: Floats, moments: int = _FUTURE_MOMENTS) -> Floats:
        """A row for each customer and a column for each moment. A leaf is some customers at some moments."""
        weights = self._when(moments) * self.value[self.feature < 0, None]
        return np.concatenate([who @ weights for who in self._who(features)])

    def by_input(self, features: Floats, inputs: int) -> Floats:
        """A row for each input: the effects that hold all through the future, shared among the inputs behind them."""
        uses, leaves = np.zeros((len(self.value), inputs + 1)), self.feature < 0
        owner = np.r_[np.full(len(_TIMES) + 1, inputs), self.reads[:, 0]]
        for node in np.flatnonzero(~leaves):
            uses[[self.left[node], self.right[node]]] = np.maximum(
                uses[node], np.arange(inputs + 1) == owner[self.feature[node]]
            )
        uses, lasting = uses[leaves, :-1], self.value[leaves] * self._when(_FUTURE_MOMENTS).all(axis=1)
        weights = uses * (lasting / np.maximum(uses.sum(axis=1), 1))[:, None]
        return np.concatenate([who @ weights for who in self._who(features)]).T

    def _when(self, moments: int) -> Bools:
        return self._reached(times_of(np.arange(moments)), 0)

    def _who(self, features: Floats) -> Iterator[Floats]:
        for block in np.array_split(features, features.shape[1] // _BLOCK_ROWS + 1, axis=1):
            yield self._reached(block, len(_TIMES)).T.astype(float)

    def _reached(self, features: Floats, first: int) -> Bools:
        """By leaf and column of `features`, which are numbered from `first`. Other features let everything pass."""
        reached = np.ones((len(self.value), features.shape[1]), dtype=bool)
        for node in np.flatnonzero(self.feature >= 0):
            left, right, feature = self.left[node], self.right[node], self.feature[node] - first
            reached[left] = reached[right] = reached[node]
            if 0 <= feature < len(features):
                goes_left = features[feature] <= self.threshold[node]
                reached[left] &= goes_left
                reached[right] &= ~goes_left
        return reached[self.feature < 0]

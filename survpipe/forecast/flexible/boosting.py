"""Adds to the additive model first the clear pairs, and then boosted trees, refitting it around each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.forecast.flexible.pairs import Pair
from survpipe.forecast.flexible.regression import Block, Family, Regression, regress, score_tests
from survpipe.forecast.flexible.terms import is_renewal
from survpipe.forecast.flexible.training import Training
from survpipe.forecast.flexible.trees import COHORT, ERA, Trees, features_of, moment_of, reads_of, times_of

_FEWEST_FOR_PAIRS = 100  # churners
_FEWEST_FOR_TREES = 500
_MOST_PAIRS = 5
_COHORTS = 36  # periods
_FEWEST_IN_COHORTS = 40  # churners due
_CLEAR_COHORT = 12.0  # a chi-square
_MOST_LASTING = np.log(2)  # of the steps between cohorts, in all
_STEPS_BETWEEN_KNOTS = 4
_MOST_VALUE = 60
_HELD_OUT = 0.25
_ODD_LEVEL = 0.35  # on the log scale


@dataclass(frozen=True, eq=False)
class Booster:
    training: Training
    offset: float

    def improved(self, fit: Regression) -> tuple[Regression, Trees | None]:
        churners = self.training.outcomes.event.sum()
        fit, trees = self._with_pairs(fit) if churners >= _FEWEST_FOR_PAIRS else (fit, None)
        if churners >= _FEWEST_FOR_TREES and (more := self._trees(fit)):
            trees = trees.joined(more) if trees else more
            fit = self._refitted(fit, trees)
        return fit, trees

    @cached_property
    def _reads(self) -> Ints:
        return reads_of(self.training.layout.inputs, self.training.customers)

    @cached_property
    def _features(self) -> Floats:
        training, customers = self.training, self.training.customers
        age = customers.tenure_on(training.as_of) if training.as_of else np.zeros(len(customers))
        return features_of(self._reads, training.layout.inputs, customers, training.period.count(customers, age))

    @cached_property
    def _moment(self) -> Ints:
        pieces = self.training.pieces
        return moment_of(pieces.bin, is_renewal(self.training.stage), pieces.ago)

    def _examples(self, fit: Regression) -> tuple[Ints, Floats, Floats, Floats]:
        """Of some pieces: the customers' rows, a row for each feature, the churners and the expected churners."""
        outcomes, (drawn, factor) = self.training.outcomes, self.training.thinned(fit.log_hazard)
        is_usual = ~self._odd_periods(fit)[self.training.pieces.ago[drawn]]
        drawn, factor = drawn[is_usual], factor[is_usual]
        row = self.training.pieces.row[drawn]
        features = np.vstack([times_of(self._moment[drawn]), self._features[:, row]])
        return (
            row,
            features,
            (outcomes.weight * outcomes.event)[drawn],
            outcomes.expected(fit.log_hazard)[drawn] * factor,
        )

    def _odd_periods(self, fit: Regression) -> Bools:
        """Those far from their neighbours' level. Whom one bad month hit is no guide to the months ahead."""
        training = self.training
        if not training.as_of:
            return np.zeros(1, dtype=bool)
        level = training.blocks[-1].design @ fit.coef[len(training.blocks) - 1]
        around = pd.Series(level).rolling(7, center=True, min_periods=1).median().to_numpy()
        odd = np.abs(level - around) > _ODD_LEVEL
        return odd & ~odd[training.pieces.ago].all()  # of two periods, neither is the odd one

    def _with_pairs(self, fit: Regression) -> tuple[Regression, Trees | None]:
        training, pairs, blocks = self.training, list[Pair](), list[Block]()
        while len(pairs) < _MOST_PAIRS and (pair := self._next_pair(fit, blocks)) and pair not in pairs:
            # The calendar's own effect is the level's to say.
            alone = [
                holds
                for holds, feature in zip(([1, 1, 0, 0], [1, 0, 1, 0]), pair.features, strict=True)
                if feature != ERA
            ]
            both = [[1, 0, 0, 0]] if alone else [[0, 0, 0, 0]]
            families = [Family(np.array(column, dtype=float)[:, None], 1.5) for column in (*alone, *both)]
            pairs.append(pair)
            blocks.append(Block(pair.corner(*map(self._of_pieces, pair.features)), families))
            start = replace(fit, coef=[*fit.coef, np.zeros(len(families))], sd=np.r_[fit.sd, [1.5] * len(families)])
            fit = regress([*training.blocks, *blocks], training.outcomes, self.offset, start)
        if not pairs:
            return fit, None
        own = fit.coef[: len(training.blocks)]
        values = [block.design @ coef for block, coef in zip(blocks, fit.coef[len(own) :], strict=True)]
        trees = reduce(Trees.joined, self._fadings(pairs, values), Trees.of_pairs(self._reads, pairs, values))
        return self._refitted(replace(fit, coef=own, sd=fit.sd[: sum(map(len, own))]), trees), trees

    def _fadings(self, pairs: Sequence[Pair], values: Sequence[Floats]) -> Iterator[Trees]:
        """A burst of early churn is no trait for life. Past the tenures that cohorts have reached, they differ less."""
        corners, steps = np.arange(4), []
        for pair, value in zip(pairs, values, strict=True):
            if older := 2 * (pair.features[0] == COHORT) + (pair.features[1] == COHORT):
                steps.append((pair, value - value[corners | older]))
        if (total := sum(np.abs(step).max() for _, step in steps)) <= _MOST_LASTING:
            return
        for pair, step in steps:
            reached = max(at for at, feature in zip(pair.thresholds, pair.features, strict=True) if feature == COHORT)
            yield Trees.of_pairs(self._reads, [pair], [step * (_MOST_LASTING / total - 1)]).only_past(reached)

    def _next_pair(self, fit: Regression, blocks: list[Block]) -> Pair | None:
        """First any step between cohorts. Tenure and the calendar hide most of one, so it needs a test of its own."""
        training = self.training
        if training.as_of:
            cohort = self._of_pieces(COHORT).clip(0, _COHORTS).astype(np.intp)
            steps = Block(cohort, [Family(np.tri(_COHORTS + 1).T[:, :-1], 1.0)])
            tests = score_tests([*training.blocks, *blocks], steps, training.outcomes, fit)
            # The newest cohort has hardly been billed, so a few churners would seem to be a step.
            due = np.bincount(cohort, training.outcomes.expected(fit.log_hazard), _COHORTS + 1)
            tests *= np.cumsum(due[:-1]) >= _FEWEST_IN_COHORTS
            if tests.max() > _CLEAR_COHORT:
                return Pair((COHORT, COHORT), (float(tests.argmax()),) * 2)
        return Pair.clearest(*self._examples(fit)[1:])

    def _of_pieces(self, feature: int) -> Floats:
        times = times_of(self._moment)
        return (
            times[feature] if feature < len(times) else self._features[feature - len(times), self.training.pieces.row]
        )

    def _trees(self, fit: Regression) -> Trees | None:
        customer, (row, features, churners, expected) = self.training.customers.customer, self._examples(fit)
        held_out = np.random.default_rng([self.training.seed, 1]).random(customer.max() + 1)[customer[row]] < _HELD_OUT
        if not 0 < churners[held_out].sum() < churners.sum():
            return None
        # Few distinct values spare the booster its weighted quantiles, which would be most of its time.
        coarse = np.round(np.minimum(features, _MOST_VALUE) * _STEPS_BETWEEN_KNOTS) / _STEPS_BETWEEN_KNOTS
        return Trees.learn(self._reads, coarse.T, churners, expected, held_out)

    def _refitted(self, fit: Regression, trees: Trees) -> Regression:
        training = self.training
        effects = trees.effects(self._features, self._moment.max() + 1)[training.pieces.row, self._moment]
        return regress(training.blocks, training.outcomes, self.offset + effects, fit)

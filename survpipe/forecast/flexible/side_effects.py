"""What the side tables add to a customer's risk, and how fast that news grows stale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import logsumexp

from survpipe.base.arrays import Floats, Ints
from survpipe.base.errors import Refusal
from survpipe.data.side_tables import SideTable
from survpipe.forecast.flexible.calendar import LEADS
from survpipe.forecast.flexible.inputs import Input, learn_input
from survpipe.forecast.flexible.regression import Block, Family, Outcomes, regress
from survpipe.forecast.flexible.side_features import Feature, side_features
from survpipe.forecast.flexible.training import Training

_PERIODS = 24  # of history to learn from
_RECENT = 6
_LEADS = np.array([0, 1, 2, 3, 5, 8, 12])
_FEWEST_CHURNERS = 20


@dataclass(frozen=True, eq=False)
class SideEffects:
    """A score that k periods ahead adds `shift[k] + slope[k] * score` to the log hazard.

    The score also corrects the risk and the tenure that the other effects assumed, by `overlap`, since use goes with
    both. So as it fades, what is left is the forecast without side tables.
    """

    features: tuple[Feature, ...]
    inputs: tuple[Input, ...]
    coef: tuple[Floats, ...]
    overlap: Floats
    shift: Floats
    slope: Floats

    @classmethod
    def learn(cls, tables: Sequence[SideTable], training: Training, log_hazard: Floats, risk: Floats) -> Self | None:
        """`log_hazard` is by piece and `risk` by customer. None if the tables cover too little churn."""
        if (past := _Past.of(tables, training, log_hazard, risk)) is None:
            return None
        _refuse_purged(past)
        learnt: dict[Feature, tuple[Input, list[Family]]] = {}
        for feature, values in past.history.items():
            is_new = not any(np.array_equal(values, past.history[other], equal_nan=True) for other in learnt)
            if is_new and (found := learn_input(feature.name, values[past.row, past.back], reads_blanks=True)):
                learnt[feature] = found
        if not learnt:
            return None
        families = [family for _, own in learnt.values() for family in own]
        families += [Family(column[:, None] - column.mean(), 0.5) for column in (past.risk, np.log1p(past.age))]
        families += [Family(np.ones((len(past.row), 1)), 2.0, learnt=False)]
        by_period = Block(past.back, [Family(np.eye(past.periods + 1), 0.3)])
        fit = regress([Block(np.arange(len(past.row)), families), by_period], past.outcomes, past.log_hazard)
        inputs = tuple(each for each, _ in learnt.values())
        *coef, rest = np.split(fit.coef[0], np.cumsum([each.design.shape[1] for each in inputs]))
        return cls(tuple(learnt), inputs, tuple(coef), rest[:2], np.zeros(LEADS), np.ones(LEADS))._faded(past)

    def _faded(self, past: "_Past") -> Self:
        """By how much the scores of earlier periods still told who would leave."""
        shift, slope = np.zeros((2, len(_LEADS)))
        for place, lead in enumerate(_LEADS):
            known = (past.back + lead <= past.periods) & (past.age >= lead)
            outcomes, log_hazard, back = past.outcomes.take(known), past.log_hazard[known], past.back[known]
            if outcomes.event.sum() < _FEWEST_CHURNERS:
                break
            columns = {feature.name: past.history[feature][past.row[known], back + lead] for feature in self.features}
            score = self.score(columns, past.risk[known], past.age[known] - lead)
            slope[place] = min(_slope(score, outcomes, log_hazard), slope[place - 1]) if lead else 1.0
            # The level of churn is the calendar's to say, so over the recent past the score changes no total.
            due = outcomes.weight * outcomes.exposure * np.exp(log_hazard) * (back < back.min() + _RECENT)
            shift[place] = -logsumexp(slope[place] * score, b=due / due.sum())
        shift, slope = (np.interp(np.arange(LEADS), [*_LEADS, 2 * _LEADS[-1]], [*each, 0]) for each in (shift, slope))
        return replace(self, shift=shift, slope=slope)

    def score(self, columns: Mapping[str, Any], risk: Floats, age: Floats) -> Floats:
        effects = (each.effect(columns[each.name], coef) for each, coef in zip(self.inputs, self.coef, strict=True))
        return sum(effects, self.overlap[0] * risk + self.overlap[1] * np.log1p(np.maximum(age, 0)))


@dataclass(frozen=True, eq=False)
class _Past:
    """The pieces that the tables cover. `history[feature][row, back]` is what was known as each one's period opened."""

    periods: int
    history: dict[Feature, Floats]
    row: Ints
    back: Ints
    age: Floats
    risk: Floats
    log_hazard: Floats
    outcomes: Outcomes

    @classmethod
    def of(cls, tables: Sequence[SideTable], training: Training, log_hazard: Floats, risk: Floats) -> Self | None:
        customers, period, as_of = training.customers, training.period, training.as_of
        assert as_of
        first = min(table.date.min() for table in tables)
        periods = int(np.count_nonzero(period.days_from(as_of, -np.arange(1, _PERIODS + 1)) >= first))
        drawn, factor = training.thinned(log_hazard)
        pieces = training.pieces.take(drawn)
        # A customer's period may open a day or two before the table's. What was logged as they left is no forecast.
        is_too_soon = customers.date_at(customers.duration)[pieces.row] <= period.days_from(as_of, -pieces.ago - 1)
        back = pieces.ago + 1 + is_too_soon
        age = period.count(customers, customers.tenure_on(as_of))[pieces.row] - back
        used = (back <= periods) & (age >= 0)
        row, outcomes = pieces.row[used], training.outcomes.take(drawn[used])
        if outcomes.event.sum() < _FEWEST_CHURNERS:
            return None
        history = side_features(tables, customers.id, as_of, period, periods + 1)
        outcomes = replace(outcomes, weight=outcomes.weight * factor[used])
        return cls(periods, history, row, back[used], age[used], risk[row], log_hazard[drawn[used]], outcomes)


def _slope(score: Floats, outcomes: Outcomes, offset: Floats) -> float:
    families = [Family(np.ones((len(score), 1)), 2.0, learnt=False), Family(score[:, None] - score.mean(), 1.0)]
    return max(float(regress([Block(np.arange(len(score)), families)], outcomes, offset).coef[0][1]), 0.0)


def _refuse_purged(past: _Past) -> None:
    due = past.outcomes.expected(past.log_hazard)
    for feature, values in past.history.items():
        has_rows = ~np.isnan(values[past.row, past.back])
        left, expected = past.outcomes.event[has_rows].sum(), due[has_rows].sum()
        if feature.measure == "silence" and expected >= _FEWEST_CHURNERS and left < expected / 10:
            raise Refusal(
                f"events: of the customers who have {feature.subject}, {left:,} churned where about {expected:,.0f} "
                "were due. The table seems to lack the customers who left, so it gives the outcome away. Export "
                "their rows too, or take the table out of events."
            )

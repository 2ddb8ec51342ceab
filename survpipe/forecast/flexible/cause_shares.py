"""Given that a customer leaves, the chance of each cause. It rests on the same columns and tenure as the hazard."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.data.customers import Customers
from survpipe.forecast.flexible.inputs import columns_of
from survpipe.forecast.flexible.layout import Layout, term_bins
from survpipe.forecast.flexible.pieces import Period
from survpipe.forecast.flexible.regression import MOST_LOG_HAZARD, Block, Outcomes, regress
from survpipe.forecast.flexible.training import Training
from survpipe.forecast.interface import Forecaster
from survpipe.model.causes import OTHER
from survpipe.stats.core.threads import slices

_RECENT = 3  # periods, whose mix of causes is taken to go on
_BLOCK_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class CauseShares:
    """A complementary log-log model of each cause among the churners, scaled to add up to 1."""

    names: tuple[str, ...]
    period: Period
    layout: Layout
    coef: Floats  # a row for each cause

    @classmethod
    def learn(cls, training: Training, names: tuple[str, ...]) -> Self:
        """A cause that is not among the names is `other`."""
        left, cause, coef = training.pieces.event, training.customers.cause, []
        assert cause is not None
        own = np.asarray(cause[training.pieces.row[left]])
        own, ones = np.where(np.isin(own, names), own, OTHER), np.ones(left.sum())
        blocks = [Block(block.index[left], block.families) for block in training.blocks]
        for name in names:
            is_own = np.asarray(own == name)
            typical = np.log(-np.log1p(-(is_own.sum() + 0.5) / (len(own) + 1)))
            parts = regress(blocks, Outcomes(is_own, ones, 1.0 * is_own, ones), typical).coef
            if training.as_of:
                typical += (blocks[-1].design @ parts.pop())[:_RECENT].mean()
            parts[0][0] += typical
            coef.append(np.concatenate(parts))
        return cls(names, training.period, training.layout, np.array(coef))

    def split(self, forecaster: Forecaster, customers: Customers, horizon: float) -> Floats:
        """A row of chances for each cause. Each bin's part of the whole chance is split by that bin's shares."""
        blocks = slices(slice(0, len(customers)), _BLOCK_ROWS)
        parts = [self._split(forecaster, customers.take(np.arange(rows.start, rows.stop)), horizon) for rows in blocks]
        chances = np.hstack([np.zeros((len(self.names), 0)), *parts])
        if customers.cause is None:
            return chances
        # The cause of a scheduled end may be on record.
        pooled = [cause if cause in self.names else OTHER for cause in customers.cause.categories]
        is_cause = np.array([np.array([*pooled, ""]) == name for name in self.names])[:, customers.cause.codes]
        return np.where(is_cause.any(axis=0), is_cause * chances.sum(axis=0), chances)

    def _split(self, forecaster: Forecaster, customers: Customers, horizon: float) -> Floats:
        layout, period, columns, count = self.layout, self.period, columns_of(customers), len(customers)
        bins = (
            period.count(customers, customers.duration).astype(np.intp)
            + np.arange(1, int(horizon / period.length) + 4)[:, None]
        )
        by_then = forecaster.path(
            customers, list(np.minimum(period.tenure(customers, bins) - customers.duration, horizon))
        )
        by_then = np.maximum.accumulate(np.minimum(by_then, by_then[-1]), axis=0)
        rows, _ = layout.rows_at(layout.kinds(columns, count), bins, term_bins(customers, period))
        scores = np.array([layout.risk(columns, count, coef) + layout.timed(rows, coef) for coef in self.coef])
        shares = -np.expm1(-np.exp(np.minimum(scores, MOST_LOG_HAZARD)))
        return (shares / shares.sum(axis=0) * np.diff(by_then, axis=0, prepend=0)).sum(axis=1)

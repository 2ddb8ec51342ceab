"""Cox's (1972) partial likelihood and its derivatives, with Breslow's (1974) or Efron's (1977) treatment of ties.

At step k of a slot, the covariates' weighted mean is (m - f u) r. There m and u are their weighted sums over the risk
set and over the tied events, as shares of the risk set's weight; f is the fraction gone, and r = 1 / (1 - f q), with q
the tied events' share. All that follows needs only the sums of f^i r^j over each slot's steps. Without ties, or with
Breslow's method, f = 0 and r = 1.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from survpipe.base.arrays import Floats, Ints
from survpipe.stats.core.threads import cached_parts, in_parallel, over_blocks, slices
from survpipe.stats.cox.covariates import Covariates
from survpipe.stats.cox.event_times import EventTimes
from survpipe.stats.cox.information import Information
from survpipe.stats.cox.risk_sums import RiskSums


class Likelihood:
    """The partial likelihood at given coefficients. Each derivative is computed when it is first asked for."""

    def __init__(self, times: EventTimes, covariates: Covariates, coef: Floats, most_bands: float = np.inf) -> None:
        self.times = times
        self.covariates = covariates
        self.sums = RiskSums(times, lambda block: covariates.times(coef, block), most_bands)
        self._tied_share = self.sums.tied_total / self.sums.total[times.tied]
        log_r, self._fr, self._f2r2 = times.steps.sums(self._tied_share)
        self.value = self.sums.event_log_weight - float((times.count * np.log(self.sums.total)).sum()) + log_r

    @classmethod
    def at(cls, times: EventTimes, covariates: Covariates, coef: Floats) -> "Likelihood":
        """The likelihood at any coefficients, however extreme."""
        return cls(times, covariates, coef)

    @cached_property
    def hazard(self) -> Floats:
        """The baseline hazard's step in each slot, in units of exp(-log_scale)."""
        return self._first_order[0] / self.sums.total

    @cached_property
    def expected(self) -> Floats:
        """Each row's expected number of events."""
        return self.expected_times(np.ones(self.times.slots))

    def expected_times(self, factor: Floats) -> Floats:
        """Each row's expected number of events, with each slot's part multiplied by its factor."""
        tied = self.times.tied
        return self.sums.per_row(self.hazard * factor, self._first_order[1] / self.sums.total[tied] * factor[tied])

    @cached_property
    def gradient(self) -> Floats:
        expected = self.sums.per_row_in_blocks(self.hazard, self._fr / self.sums.total[self.times.tied])
        return self.covariates.weighted_sum(lambda block: self.times.event[block] - expected(block))

    @cached_property
    def information(self) -> Information:
        return self.information_times([np.ones(self.times.slots)], [self.expected])[0]

    def information_times(self, factors: Sequence[Floats], expected: Sequence[Floats]) -> list[Information]:
        """The information with each slot's part multiplied by a factor of 0 or more, given its `expected_times`.

        It is X' diag(expected) X less the squares of the risk sets' means, so no row is visited for each time.
        """
        tied, (r2, fr2, f2r2) = self.times.tied, self._second_order
        m, u = np.empty((self.covariates.columns, self.times.slots)), np.empty((self.covariates.columns, len(tied)))
        # The sum of r^2 (m - f u)^2 over a slot's steps is two squares: at the mean of f, and for the spread of f.
        mean_f = fr2 / r2[tied]

        def fill(j: int) -> None:
            u[j] = self._shares(*self.covariates.filled(j), out=m[j])[1]
            m[j, tied] -= mean_f * u[j]

        in_parallel(fill, range(self.covariates.columns), rows=self.covariates.rows)
        spread_f, results = f2r2 - mean_f * fr2, []
        for gross, factor in zip(self.covariates.weighted_squares(expected), factors, strict=True):
            matrix = gross - _weighted_square(m, r2 * factor) - _weighted_square(u, spread_f * factor[tied])
            results.append(Information((matrix + matrix.T) / 2, np.diag(gross)))
        return results

    def information_columns(self, chosen: Sequence[int]) -> Floats:
        """Some columns of the information matrix, for the price of a gradient each."""
        columns = np.empty((self.covariates.columns, len(chosen)))
        for place, j in enumerate(chosen):
            column = self.covariates.column(j)
            by_row = self.expected * column - self.sums.per_row(*self.column_means(column)[1:])
            columns[:, place] = self.covariates.weighted_sum(by_row.__getitem__)
        return columns

    @property
    def hazard_variance(self) -> Floats:
        """The variance of each `hazard` step if the coefficients were known, in units of exp(-2 log_scale)."""
        return self._second_order[0] / self.sums.total**2

    def column_means(self, cells: Floats, rows: Ints | None = None) -> tuple[Floats, Floats, Floats]:
        """A column's mean over each slot's steps; the sum of mean x hazard; and a tied event's discount on that."""
        m, u = self._shares(cells, rows)
        tied, total = self.times.tied, self.sums.total
        (r, fr), (r2, fr2, f2r2) = self._first_order, self._second_order
        mean, by_hazard = r * m, r2 * m
        mean[tied] -= fr * u
        by_hazard[tied] -= fr2 * u
        return mean / np.maximum(self.times.count, 1), by_hazard / total, (fr2 * m[tied] - f2r2 * u) / total[tied]

    def score_residuals(self, column: Floats) -> Floats:
        """Each row's part of the gradient for a column (Therneau and Grambsch 2000, section 4.5)."""
        mean, by_hazard, discount = self.column_means(column)
        residuals, expected = self.sums.per_row(by_hazard, discount), self.expected
        for part in cached_parts(len(column)):
            residuals[part] += (column[part] - mean.take(self.times.spans.last[part])) * self.times.event[part]
            residuals[part] -= column[part] * expected[part]
        return residuals

    def _shares(self, cells: Floats, rows: Ints | None, out: Floats | None = None) -> tuple[Floats, Floats]:
        at_risk, tied = self.sums.per_slot(cells, rows)
        return np.divide(at_risk, self.sums.total, out=out), tied / self.sums.total[self.times.tied]

    @cached_property
    def _first_order(self) -> tuple[Floats, Floats]:
        """The sums of r for every slot, and of f r for the tied ones."""
        r = self.times.count.copy()
        r[self.times.tied] += self._tied_share * self._fr  # as r = 1 + q f r
        return r, self._fr

    @cached_property
    def _second_order(self) -> tuple[Floats, Floats, Floats]:
        """The sums of r^2 for every slot, and of f r^2 and f^2 r^2 for the tied ones."""
        fr2 = self._fr + self._tied_share * self._f2r2
        r2 = self._first_order[0].copy()
        r2[self.times.tied] += self._tied_share * fr2
        return r2, fr2, self._f2r2


def _weighted_square(table: Floats, weights: Floats) -> Floats:
    """table diag(weights) table', for weights of 0 or more."""

    def multiply(part: slice) -> Floats:
        scaled = table[:, part] * np.sqrt(weights[part])
        return np.dot(scaled, scaled.T)

    zero = np.zeros((len(table), len(table)))
    return sum(over_blocks(lambda block: sum(map(multiply, slices(block, 8192)), zero), len(weights)), zero)

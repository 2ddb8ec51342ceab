"""Some customers' coming periods, each cut in two where their tenure enters the next bin. Times are in periods."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from survpipe.base.arrays import Floats, Ints
from survpipe.forecast.flexible.phases import Phases
from survpipe.forecast.flexible.pieces import SLACK

# Effects multiply without end, but only a scheduled end is certain. This share of anyone's chance is kept back for so
# many periods, and then it fades, since few stay for ever.
LEAST_STAYING, DOUBT_PERIODS = 0.01, 12


@dataclass(frozen=True, eq=False)
class Ahead:
    """Tables have a row for each piece and a column for each customer."""

    phases: Phases
    phase: Floats  # by customer, as are the next two
    ends_in: Floats  # infinite unless an end is scheduled
    gone: Floats  # the chance of having left already, unseen
    stage: Ints
    rows: list[Ints]  # of the layout's designs
    rate: Floats  # the hazard of the piece's whole bin
    unannounced: Floats  # the share of that which is left once scheduled ends are counted

    def first(self, pieces: int) -> "Ahead":
        tables = {name: getattr(self, name)[:pieces] for name in ("stage", "rate", "unannounced")}
        return replace(self, rows=[each[:pieces] for each in self.rows], **tables)

    @cached_property
    def opens(self) -> Floats:
        return self._alternating(self.phase, 0.0)

    @cached_property
    def start(self) -> Floats:
        return np.arange(len(self.rate))[:, None] // 2 + self._alternating(0.0, 1 - self.phase)

    def closes(self, horizon: float) -> Floats:
        return np.clip(self.opens + horizon - self.start, self.opens, self._alternating(1.0, self.phase))

    def hazard(self, horizon: float) -> Floats:
        share = self.phases.passed(self.stage, self.closes(horizon)) - self.phases.passed(self.stage, self.opens)
        return self.rate * self.unannounced * share

    def chance(self, horizon: Floats) -> Floats:
        lead, rest = np.divmod(horizon, 1)
        cut = 2 * lead.astype(np.intp) + (rest > 1 - self.phase), np.arange(len(horizon))
        stage, opens = self.stage[cut], self.opens[cut]
        share = self.phases.passed(stage, opens + horizon - self.start[cut]) - self.phases.passed(stage, opens)
        hazard = self._passed[cut] + self.rate[cut] * self.unannounced[cut] * share
        unplanned = -np.expm1(-hazard) + self.gone * np.exp(-hazard) * (horizon > 0)
        unplanned = np.minimum(unplanned, 1 - LEAST_STAYING ** np.maximum(horizon / DOUBT_PERIODS, 1))
        return np.where(np.isinf(self.ends_in), unplanned, self.ends_in <= horizon + SLACK)

    def times(self, horizon: float, discount: float) -> tuple[Floats, Floats, Floats]:
        """The expected time in each piece, the same discounted, and how much of the latter the piece's hazard risks."""
        opens, closes, hazard = self.opens, self.closes(horizon), self.hazard(horizon)
        length, before = closes - opens, self.phases.passed(self.stage, opens)
        area = self.phases.area(self.stage, closes) - self.phases.area(self.stage, opens) - before * length
        # Taken as an even hazard with the same mean, which is exact both for that and for churn at the bill.
        exposed = np.divide(area * self.rate * self.unannounced, hazard, out=np.zeros_like(area), where=hazard > 1e-12)
        even = np.minimum(2 * exposed, length) * hazard / np.maximum(length, 1e-12) + 1e-300
        staying = (1 - self.gone) * np.exp(hazard - np.cumsum(hazard, axis=0))
        time = staying * length * np.expm1(-even) / -even
        worth = np.exp(-discount * self.start) * _mean_decay(discount * length)
        return time, time * worth, staying * exposed * worth

    def remaining(self, horizon: float, discount: float) -> Floats:
        time, discounted, _ = self.times(horizon, discount)
        middle, mean = self.start + (self.closes(horizon) - self.opens) / 2, discounted.sum(axis=0)
        square = 2 * (middle * _mean_decay(discount * middle) * discounted).sum(axis=0)
        planned = np.minimum(self.ends_in, horizon)
        known = [planned, planned * _mean_decay(discount * planned), np.zeros(len(planned))]
        return np.where(np.isinf(self.ends_in), [time.sum(axis=0), mean, np.maximum(square - mean**2, 0)], known)

    def chance_slopes(self, horizon: float) -> Floats:
        """The derivative of the chance by the log of each piece's whole rate."""
        hazard = self.hazard(horizon)
        slopes = hazard / self.unannounced * (1 - self.gone)
        slopes[0] += self.gone
        return slopes * np.exp(-hazard.sum(axis=0)) * np.isinf(self.ends_in)

    def time_slopes(self, horizon: float, discount: float) -> Floats:
        _, time, exposed = self.times(horizon, discount)
        at_stake = np.cumsum(time[::-1], axis=0)[::-1] - time + exposed
        return -self.hazard(horizon) / self.unannounced * at_stake * np.isinf(self.ends_in)

    @cached_property
    def _passed(self) -> Floats:
        hazard = self.hazard(np.inf)
        return np.cumsum(np.pad(hazard[:-1], ((1, 0), (0, 0))), axis=0)

    def _alternating(self, first: Floats | float, second: Floats | float) -> Floats:
        table = np.empty(self.rate.shape)
        table[0::2], table[1::2] = first, second
        return table


def _mean_decay(exponent: Floats) -> Floats:
    """The mean of exp(-x) from 0 to the exponent."""
    exponent = np.maximum(exponent, 1e-300)
    return np.expm1(-exponent) / -exponent

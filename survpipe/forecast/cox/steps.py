"""A baseline hazard as its steps alone, for quick look-ups at any tenure."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.units import tolerance_at
from survpipe.model.fitted import FittedModel
from survpipe.stats.core.stretches import Stretches

ORIGIN = -1.0
"""A time before every tenure, so that churn at time 0 is a step like any other."""


@dataclass(frozen=True, eq=False)
class Steps:
    """Each stratum opens with a row at `ORIGIN`, and then has one for each time at which somebody churned."""

    stratum: Ints
    time: Floats
    hazard: Floats  # cumulative
    events: Ints
    source: Ints  # the row of the model's baseline; -1 for an opening row

    @classmethod
    def of(cls, model: FittedModel, stratum: Ints, time: Floats) -> Self:
        """From the model, and the stratum and time of each churn that it was fitted on."""
        order = np.argsort(time)
        events = np.bincount(model.baseline_row(stratum[order], time[order]), minlength=len(model.baseline_time))
        rows, strata = np.flatnonzero(events), np.arange(len(model.design.strata))
        opens = np.searchsorted(model.baseline_stratum[rows], strata)
        return cls(
            np.insert(model.baseline_stratum[rows], opens, strata),
            np.insert(model.baseline_time[rows], opens, ORIGIN),
            np.insert(model.baseline_hazard[rows], opens, 0.0),
            np.insert(events[rows], opens, 0),
            np.insert(rows, opens, -1),
        )

    @cached_property
    def strata(self) -> Stretches:
        return Stretches.of(self.stratum)

    @property
    def last(self) -> Ints:
        """Each stratum's last row."""
        return self.strata.starts + self.strata.lengths - 1

    @property
    def is_step(self) -> Bools:
        return self.events > 0

    @cached_property
    def size(self) -> Floats:
        return np.where(self.is_step, np.diff(self.hazard, prepend=0.0), 0.0)

    @cached_property
    def area(self) -> Floats:
        """The integral of the cumulative hazard up to each row."""
        strips = np.r_[0.0, self.hazard[:-1] * np.diff(self.time)]
        return self.strata.cumsum(np.where(self.is_step, strips, 0.0))

    def row_at(self, stratum: Ints, time: Floats | float) -> Ints:
        """The last row at or before each time."""
        if len(self.strata.starts) == 1:
            time = np.broadcast_arrays(time, stratum)[0]
            return np.searchsorted(self._earliest, time, side="right") - 1
        return np.searchsorted(self._keys, stratum + 1j * time, side="right") - 1

    @cached_property
    def _earliest(self) -> Floats:
        return self.time - tolerance_at(self.time)

    @cached_property
    def _keys(self) -> np.ndarray:
        """Complex numbers sort by their real part first, which gives one search over both columns."""
        return self.stratum + 1j * self._earliest

"""Which rows of two runs belong to the same customer."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats, Ints
from survpipe.base.names import folded
from survpipe.config.schema import Config
from survpipe.data.customers import NAMELESS, Customers
from survpipe.data.synonyms import places_among
from survpipe.model.covariates import positions_in
from survpipe.stats.core.spans import totals_by


@dataclass(frozen=True, eq=False)
class Pairing:
    """A number for each row of both runs, equal where the customer is. If unknown, `reason` says why."""

    previous: Ints
    current: Ints
    reason: str = ""

    @classmethod
    def by_id(cls, before: Customers, then: Config, after: Customers, now: Config) -> Self:
        if reason := _why_unpaired(then.data.id, now.data.id):
            return cls(before.customer, after.customer + before.customer.max() + 1, reason)
        ids = pd.concat([before.id, after.id], ignore_index=True)
        codes, distinct = pd.factorize(ids)
        nameless = ids.str.startswith(NAMELESS).to_numpy(dtype=bool)
        codes[nameless] = len(distinct) + np.arange(nameless.sum())
        return cls(codes[: len(before)], codes[len(before) :])

    @classmethod
    def by_label(cls, before: pd.Categorical, after: pd.Categorical) -> Self:
        """Missing labels share the number 0."""
        old, new, _ = common_codes(before, after)
        return cls(old + 1, new + 1)

    @property
    def is_known(self) -> bool:
        return not self.reason

    @property
    def size(self) -> int:
        return int(max(self.previous.max(), self.current.max())) + 1

    def difference(self, before: Floats, after: Floats) -> Floats:
        """For each customer, the total of today's rows less the total of the previous ones."""
        size = self.size
        return totals_by(self.current, after, size) - totals_by(self.previous, before, size)


def common_codes(before: pd.Categorical, after: pd.Categorical) -> tuple[Ints, Ints, list[str]]:
    """Both columns as places in one list of levels, with today's spelling and today's levels first; -1 if missing."""
    today, earlier = after.categories.tolist(), before.categories.tolist()
    levels = today + [level for level, place in zip(earlier, places_among(today, earlier), strict=True) if place < 0]
    return positions_in(levels, before), positions_in(levels, after), levels


def same_column(name: str, among: Iterable[str]) -> str | None:
    """The other run's spelling of a column's name."""
    return next((other for other in among if folded(other) == folded(name)), None)


def _why_unpaired(then: str | None, now: str | None) -> str:
    if now is None:
        return "The ids are only row numbers, so customers cannot be followed from run to run. Set data.id."
    if then is None:
        return "The previous run's ids were only row numbers, so its customers cannot be followed."
    if folded(then) != folded(now):
        return "The id column changed, so the previous run's customers cannot be followed."
    return ""

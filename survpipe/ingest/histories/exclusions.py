"""The rows that cannot be used, and the refusal when there are too many."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Ints
from survpipe.base.errors import Refusal
from survpipe.config.source import Data
from survpipe.data.customers import Customers
from survpipe.ingest.problems import Doubt, counted, data_rows

IGNORED, MISSING_EVENT = "ignored", "missing event"


@dataclass(frozen=True)
class Exclusion:
    reason: str  # the same for every file, since it appears in the report
    column: str | None
    is_fault: bool = True  # counts against `max_excluded`
    remedy: str = ""
    check: str = ""  # the name in `confirmed` that lets these rows through


Tests = list[tuple[Exclusion, Bools]]
"""Each exclusion, and the rows to which it applies. A row gets the first."""


def first_reason(tests: Tests) -> Ints:
    """For each row, its first reason's place among the tests, or -1."""
    first = np.full(len(tests[0][1]), -1, dtype=np.int8)
    for place, (_, rows) in reversed(list(enumerate(tests))):
        first[rows] = place
    return first


def missing_event(data: Data) -> Exclusion:
    remedy = 'If an empty cell means active, add "" to data.active and list data.churned.'
    return Exclusion(MISSING_EVENT, data.event, remedy=remedy)


def missing_entry(data: Data) -> Exclusion:
    return Exclusion("missing entry", data.entry, remedy="Write 0 for customers who were seen from the start.")


@dataclass(frozen=True)
class Tally:
    """What became of the source's rows."""

    read: int
    ignored: int
    duplicates: int
    excluded: pd.DataFrame  # row, id, reason and place in the source; in order
    reasons: Sequence[Exclusion]
    older_than_log: int = 0  # customers, and not rows
    is_of_source: bool = True

    @classmethod
    def of_table(cls, customers: Customers, excluded: pd.DataFrame | None = None) -> Self:
        """For a part of the table, whose rows in the source are not known: one is counted for each of its own."""
        excluded = pd.DataFrame({"row": [], "id": [], "reason": []}) if excluded is None else excluded
        older = 0 if customers.older_than_log is None else int((customers.older_than_log & customers.is_latest()).sum())
        return cls(len(customers) + len(excluded), 0, 0, excluded, [], older, is_of_source=False)

    @property
    def used(self) -> int:
        return self.read - self.ignored - self.duplicates - len(self.excluded)

    def without(self, customers: Customers, places: Ints, rows: Bools, exclusion: Exclusion) -> Self:
        more = pd.DataFrame({"row": customers.row[rows], "id": customers.id.array[rows], "reason": exclusion.reason})
        excluded = pd.concat([self.excluded, more.assign(place=places[rows])]).sort_values("row", ignore_index=True)
        return replace(self, excluded=excluded, reasons=[*self.reasons, exclusion])

    def check(self, data: Data) -> None:
        """Refuses data with too many unusable rows."""
        by_reason = dict(list(self.excluded.groupby("reason")["row"]))
        lines, faults, checks = [], [], []
        for exclusion in self.reasons:
            if exclusion.is_fault and (rows := by_reason.pop(exclusion.reason, None)) is not None:
                faults.append(rows)
                checks += [exclusion.check] * bool(exclusion.check)
                lines.append(
                    f"\n  {exclusion.reason}: {counted(len(rows), 'row')} in column '{exclusion.column}' "
                    f"({data_rows(rows[:6].tolist())}). {exclusion.remedy}".rstrip()
                )
        count, total = sum(map(len, faults)), self.read - self.ignored - self.duplicates
        if count == 1 and faults[0].iloc[0] == self.read:
            lines.append("\n  If the last row holds totals or a note, delete it.")
        if count and count / total > data.max_excluded:
            text = (
                f"{count:,} of {total:,} rows ({count / total:.1%}) are unusable, and data.max_excluded allows "
                f"{100 * data.max_excluded:g}%. Correct them, or raise it to leave them out.{''.join(lines)}"
            )
            allowance = min(100, math.ceil(100 * count / total + 0.5)) / 100
            remedies: dict[str, Any] = {"confirmed": checks} if checks else {}
            raise Refusal(Doubt(text, "unusable_rows", **remedies, max_excluded=allowance))
        if not self.used:
            raise Refusal(
                f"no usable row is left. Check data.as_of, data.observed_from and data.ignore, if set.{''.join(lines)}"
            )

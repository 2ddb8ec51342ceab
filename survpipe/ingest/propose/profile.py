"""What each column of an export holds."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Literal

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.base.errors import Refusal
from survpipe.base.names import folded
from survpipe.ingest.formats.source import Source, read_filled
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.parsing.dates import readings_of
from survpipe.ingest.parsing.events import words_of
from survpipe.ingest.parsing.numbers import Notation, numbers_if_numeric

_DATE_WORDS = r"date|datum|timestamp|(?:at|on|created|since)$|^(?:start|end|cancell?ed)$"


@dataclass(frozen=True)
class Profile:
    column: Column
    kind: Literal["number", "date", "text", "unusable"]
    values: Floats | None = None
    problem: str = ""

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def words(self) -> str:
        return words_of(self.name)

    def named(self, pattern: str) -> bool:
        """Whether whole words of the name match."""
        return re.search(rf"\b(?:{pattern})\b", self.words) is not None

    @cached_property
    def distinct(self) -> int:
        if self.values is not None:
            return len(np.unique(self.values[~np.isnan(self.values)]))
        return len(self.column.distinct)

    @property
    def missing_share(self) -> float:
        return float((self.column.codes < 0 if self.values is None else np.isnan(self.values)).mean())


def best_named(profiles: Sequence[Profile], patterns: Sequence[str], fits: Callable[[Profile], bool]) -> list[Profile]:
    """The columns with fitting values under the most telling name."""
    for pattern in patterns:
        if found := [profile for profile in profiles if profile.named(pattern) and fits(profile)]:
            return found
    return []


def profile_columns(source: Source) -> list[Profile]:
    """A column without a name cannot be configured, so it has no profile."""
    cells, _ = read_filled(source, range(len(source.names)))
    uses = Counter(map(folded, source.names))
    columns = [Column(name.strip(), column) for name, column in zip(source.names, cells, strict=True) if name.strip()]
    return [
        _profile(column, source.notation)
        if uses[folded(column.name)] == 1
        else Profile(column, "unusable", problem="several columns have this name")
        for column in columns
    ]


def _profile(column: Column, notation: Notation) -> Profile:
    try:
        if column.text.null_count == len(column):
            return Profile(column, "unusable", problem="empty")
        values = numbers_if_numeric(column, notation)
    except Refusal as refusal:
        return Profile(column, "unusable", problem=str(refusal).removesuffix("."))
    profile = Profile(column, "text" if values is None else "number", values)
    # Numbers pass for dates, such as 45123 or 20230115, only under a name that says so.
    if (values is None or profile.named(_DATE_WORDS)) and _holds_dates(column):
        return Profile(column, "date")
    return profile


def _holds_dates(column: Column) -> bool:
    sample = Column(column.name, column.text.drop_null()[:500])
    readings = readings_of(sample, date.today().year - 89)
    counts = readings.column.counts
    return bool(counts[readings.unreadable].sum() < 0.5 * counts[readings.filled].sum())

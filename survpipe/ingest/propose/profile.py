"""What each column of an export holds."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from survpipe.base.arrays import Bools, Floats
from survpipe.base.errors import Refusal
from survpipe.base.names import folded
from survpipe.data.units import days_in
from survpipe.ingest.formats.source import Source, read_filled
from survpipe.ingest.histories.lengths import written_days
from survpipe.ingest.parsing.cells import Column, flags
from survpipe.ingest.parsing.dates import Readings, readings_of
from survpipe.ingest.parsing.labels import read_labels
from survpipe.ingest.parsing.numbers import Notation, numbers_if_numeric
from survpipe.ingest.propose.vocabulary import hint

MOST_STATUSES = 12
MOST_LEVELS = 30
_MONTH_FORMATS = ("%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y", "%m.%Y", "%b %Y", "%B %Y", "%b-%Y", "%b-%y", "%Y%m")
_ENOUGH_TEXTS = 20_000
_FARTHEST = 20 * 365  # days from now; a later date stands for none


@dataclass(frozen=True, eq=False)
class Profile:
    column: Column
    kind: Literal["number", "date", "text", "unusable"]
    values: Floats  # numbers, or days since 1970; NaN where missing, and for text
    problem: str = ""
    readings: Readings | None = None
    month_format: str | None = None  # of dates without a day
    unit: str | None = None  # of a tenure whose cells name it

    @property
    def name(self) -> str:
        return self.column.name

    def __len__(self) -> int:
        return len(self.values)

    def hint(self, role: str) -> int:
        return hint(self.name, role)

    @cached_property
    def filled(self) -> Bools:
        if self.kind == "text":
            return self.column.spread(~self.column.is_null_word(self.column.distinct), False)
        return ~np.isnan(self.values)

    @cached_property
    def distinct(self) -> int:
        return len(self.column.distinct) if self.kind == "text" else len(pd.unique(self.values[self.filled]))

    @cached_property
    def is_whole(self) -> bool:
        return self.kind == "number" and bool((self.values[self.filled] % 1 == 0).all())

    @cached_property
    def levels(self) -> dict[str, Bools]:
        """The rows of each value, with "" for the blank ones. Empty unless the column has few values."""
        if self.kind not in ("text", "number") or self.distinct > MOST_LEVELS:
            return {}
        labels = read_labels(self.column)
        rows = {level: (labels.codes == code) & self.filled for code, level in enumerate(labels.categories)}
        return {level: where for level, where in (rows | {"": ~self.filled}).items() if where.any()}

    def share_like(self, pattern: str) -> float:
        """Of its first distinct texts."""
        return float(flags(pc.match_substring_regex(self.column.distinct[:1000], pattern)).mean())

    def texts_at(self, rows: Bools) -> list[str]:
        return sorted(self.column.text.filter(rows).drop_null().unique().to_pylist())

    def in_order(self, order: str) -> "Profile":
        """With its days, if they are written in this order of day, month and year."""
        assert self.readings is not None
        by_order = self.readings.by_order
        days = self.readings.column.spread(by_order.get(order, next(iter(by_order.values()))), "NaT")
        is_real = days <= np.datetime64(date.today()) + _FARTHEST
        return replace(self, values=np.where(is_real, days.astype(np.int64), np.nan))


def best_named(profiles: Iterable[Profile], role: str) -> list[Profile]:
    """The columns whose names suggest the role most strongly, if any do."""
    hints = {profile: profile.hint(role) for profile in profiles}
    return [profile for profile, strength in hints.items() if strength and strength == max(hints.values())]


def unlike(profiles: Iterable[Profile]) -> list[Profile]:
    """The first of each set of equal numbers or dates."""
    kept: list[Profile] = []
    for profile in profiles:
        if not any(np.array_equal(profile.values, other.values, equal_nan=True) for other in kept):
            kept.append(profile)
    return kept


def share(rows: Bools, among: Bools | None = None) -> float:
    chosen = rows if among is None else rows[among]
    return float(chosen.mean()) if len(chosen) else 0.0


def iso(day: float) -> str:
    return str(np.datetime64(int(day), "D"))


def profile_columns(source: Source) -> list[Profile]:
    """A column without a name cannot be configured, so it has no profile. Dates have no values until `in_order`."""
    cells, _ = read_filled(source, range(len(source.names)))
    uses = Counter(map(folded, source.names))
    columns = [Column(name.strip(), column) for name, column in zip(source.names, cells, strict=True) if name.strip()]
    return [
        _profile(column, source.notation)
        if uses[folded(column.name)] == 1
        else Profile(column, "unusable", _nothing(column), "several columns have this name")
        for column in columns
    ]


def _nothing(column: Column) -> Floats:
    return np.broadcast_to(np.nan, len(column))


def _profile(column: Column, notation: Notation) -> Profile:
    values, problem = None, ""
    try:
        if column.is_null_word(column.distinct).all():
            return Profile(column, "unusable", _nothing(column), "empty")
    except Refusal as refusal:
        return Profile(column, "unusable", _nothing(column), str(refusal).removesuffix("."))
    try:
        # A million invoice numbers need not all be tried as amounts.
        first = Column(column.name, pa.chunked_array([column.distinct[:_ENOUGH_TEXTS]]))
        if len(first) < _ENOUGH_TEXTS or numbers_if_numeric(first, notation) is not None:
            values = numbers_if_numeric(column, notation)
    except Refusal as refusal:
        problem = str(refusal).removesuffix(".")
    if values is None or _may_be_dates(column, values):
        with suppress(Refusal):
            if dates := _as_dates(column, notation):
                return dates
    if values is not None:
        return Profile(column, "number", values)
    if hint(column.name, "tenure") and (days := written_days(column)) is not None:
        unit = "day" if share(days % 1 > 0) == 0 else "month"
        return Profile(column, "number", days / days_in(unit), unit=unit)
    if problem and hint(column.name, "tenure") and not column.missing:
        words = [text for text in column.distinct[:_ENOUGH_TEXTS].to_pylist() if not any(map(str.isdigit, text))]
        if 0 < len(words) <= MOST_STATUSES:
            return _profile(Column(column.name, column.cells, tuple(words)), notation)
    # Plans such as 10, 20 and Unlimited are levels, and ids may be numbers in part.
    is_usable = (
        not problem
        or len(column.distinct) <= MOST_STATUSES
        or hint(column.name, "customer")
        or hint(column.name, "key")
    )
    return Profile(column, "text" if is_usable else "unusable", _nothing(column), problem)


def _may_be_dates(column: Column, values: Floats) -> bool:
    """45123 passes for a date only under a name that says so, but many numbers such as 20230115 are no accident."""
    if any(hint(column.name, role) for role in ("date", "start", "end")):
        return True
    days = pd.unique(values[values > 0])
    return len(days) >= 20 and bool(((days > 19e6) & (days % 100 <= 31) & (days % 10_000 < 1300) & (days < 1e8)).all())


def _as_dates(column: Column, notation: Notation) -> Profile | None:
    first_year = date.today().year - 89
    sample = Column(column.name, pa.chunked_array([column.distinct[:300]]))
    for pattern in (None, *_MONTH_FORMATS) if _has_two_parts(sample) else (None,):
        readings = readings_of(sample, first_year, pattern, notation.day_zero)
        if readings.unreadable.sum() <= 0.5 * readings.filled.sum() > 0:
            every = readings_of(column, first_year, pattern, notation.day_zero)
            return Profile(column, "date", _nothing(column), readings=every, month_format=pattern)
    return None


def _has_two_parts(column: Column) -> bool:
    return share(flags(pc.match_substring_regex(column.text, r"^(?:\w+[-/. ]\d\d+|\d{6})$"))) >= 0.5

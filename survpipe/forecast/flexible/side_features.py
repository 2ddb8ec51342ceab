"""What the side tables said of each customer on a day, and on the same day of earlier periods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats
from survpipe.data.customers import Customers
from survpipe.data.side_tables import SideTable
from survpipe.forecast.flexible.pieces import Period

_USUAL_PERIODS = 3
_MEMORY = 12  # periods; a row that is older counts as this old
_STRAY_SHARE = 0.02  # of a usual month's rows


@dataclass(frozen=True)
class Feature:
    """`measure` is recent, usual, change, latest, silence or lag. `subject` is a column, or a table's rows."""

    subject: str
    measure: str
    period: str
    table: str = ""

    @property
    def name(self) -> str:
        return {
            "recent": f"{self.subject} in the last {self.period}",
            "usual": f"{self.subject} a {self.period} before that",
            "change": f"{self.subject}, recent over usual",
            "latest": f"latest {self.subject}",
            "silence": f"{self.period}s without {self.subject}",
            "lag": f"days since the table of {self.subject} ended",
        }[self.measure]


def rows_of(table: str) -> str:
    return f"{table} rows"


def side_features(
    tables: Sequence[SideTable], ids: pd.Series, day: str, period: Period, periods: int
) -> dict[Feature, Floats]:
    """A row for each id. Column k is as known k periods before `day`, and is NaN before a customer's first row."""
    features: dict[Feature, Floats] = {}
    for table in tables:
        shares_a_column = any(other is not table and set(other.values) & set(table.values) for other in tables)
        features |= _of_table(table, f"{table.name} " * shares_a_column, ids, np.datetime64(day), period, periods)
    return features


def with_side_features(customers: Customers, tables: Sequence[SideTable], period: Period) -> Customers:
    """With each feature of the active customers as a column of numbers, as known on the day of the export."""
    if not tables:
        return customers
    assert customers.facts.as_of
    active, today = customers.is_active(), {}
    for feature, values in side_features(tables, customers.id[active], customers.facts.as_of, period, 1).items():
        today[feature.name] = np.full(len(customers), np.nan)
        today[feature.name][active] = values[:, 0]
    return replace(customers, numbers={**customers.numbers, **today})


def _of_table(
    table: SideTable, prefix: str, ids: pd.Series, day: np.datetime64, period: Period, periods: int
) -> dict[Feature, Floats]:
    date, width = _known_on(table.date, day), periods + _MEMORY
    # Counted back from the table's own last day, lest an export that is a week stale look like a fall in use.
    last = _last_day(date[date <= day]) if (date <= day).any() else day
    ends = np.minimum(period.days_from(last, -np.arange(width)), period.days_from(day, -np.arange(width)))
    codes, distinct = pd.factorize(ids)
    owner = np.append(pd.Index(distinct).get_indexer(table.id.categories), -1)[table.id.codes]
    rows = np.flatnonzero((owner >= 0) & (date <= last))
    rows = rows[np.argsort(date[rows], kind="stable")]
    back = width - 1 - np.searchsorted(ends[::-1], date)
    cell = owner[rows] * width + back[rows]

    def summed(values: Floats | None) -> Floats:
        return np.bincount(cell, values, len(distinct) * width).reshape(-1, width).astype(float)

    counts, ago = summed(None), np.arange(width)
    newest = _onwards(np.where(counts > 0, ago, width))
    has_begun, counted = newest < width, rows_of(table.name)
    found = {(counted, "silence"): np.minimum(newest - ago, _MEMORY - 1.0)}
    totals = {counted: counts}
    for name, values in table.values.items():
        # A column that is blank all through a period was not recorded then, which is no fall to zero.
        every, given = (np.bincount(back[(date <= last) & own], minlength=width) for own in (True, ~np.isnan(values)))
        totals[prefix + name] = np.where((every > 0) & (given == 0), np.nan, summed(np.nan_to_num(values[rows])))
        # Of several rows in a period, the last is assigned last.
        filled, latest = ~np.isnan(values[rows]), np.full((len(distinct), width + 1), np.nan)
        latest[tuple(np.divmod(cell[filled], width))] = values[rows][filled]
        found[prefix + name, "latest"] = np.take_along_axis(
            latest, _onwards(np.where(np.isnan(latest[:, :-1]), width, ago)), 1
        )
    for subject, total in totals.items():
        before = [slice(lag, lag + periods) for lag in range(1, _USUAL_PERIODS + 1)]
        seen = sum(has_begun[:, span].astype(float) for span in before)
        usual = sum(total[:, span] for span in before) / np.where(np.asarray(seen) > 0, seen, np.nan)
        found[subject, "recent"], found[subject, "usual"] = total, usual
        found[subject, "change"] = total[:, :periods] / np.where(usual > 0, usual, np.nan)
    lag = np.broadcast_to((day - last).astype(float), (len(codes), periods))
    has_begun, found = has_begun[:, :periods], {key: values[:, :periods] for key, values in found.items()}
    return {
        Feature(subject, measure, period.name, table.name): np.where(has_begun, values, np.nan)[codes]
        for (subject, measure), values in found.items()
    } | {Feature(subject, "lag", period.name, table.name): lag for subject in totals}


def _last_day(date: np.ndarray) -> np.datetime64:
    """A few stray rows after a feed has stopped do not make it fresh."""
    by_month = np.unique(date.astype("datetime64[M]"), return_counts=True)[1]
    place = len(date) - 1 - int(_STRAY_SHARE * np.median(by_month))
    return np.partition(date, place)[place]


def _known_on(date: np.ndarray, day: np.datetime64) -> np.ndarray:
    """A table whose every date is the first of a month holds monthly totals, which are known at the month's end."""
    month = date.astype("datetime64[M]")
    return (month + 1).astype("datetime64[D]") - 1 if (month == date)[date <= day].all() else date


def _onwards(ago: np.ndarray) -> np.ndarray:
    """By column, the least value in it and in the columns of earlier periods."""
    return np.minimum.accumulate(ago[:, ::-1], axis=1)[:, ::-1]

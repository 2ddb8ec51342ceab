"""Each row's billing period, in months."""

from collections.abc import Mapping

import numpy as np

from survpipe.base.arrays import Floats, Ints
from survpipe.base.errors import Refusal
from survpipe.base.names import event_key
from survpipe.config.source import Data
from survpipe.data.periods import months_in
from survpipe.data.units import add_months, days_in
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.parsing.numbers import Notation, is_plain_number, read_numbers

_MONTH = days_in("month")
_NEAR = 1.25  # times a listed price, for discounts, tax and exchange rates
_MONTHS_DIFFER_BY = 3.5  # days: 28 is a month, and so is 1 to 31 March when the last day is included


def read_intervals(column: Column, data: Data, notation: Notation) -> Floats:
    """In months, with NaN where the cell is blank."""
    listed = {event_key(value): months_in(period) for value, period in data.intervals.items()}
    if not all(listed.values()):
        raise Refusal("data.intervals must give each value a billing period, such as month, year or 3 months.")
    if listed and data.interval == data.revenue:
        return _by_prices(column, listed, notation)
    months = np.array([listed.get(event_key(it)) or months_in(it) or np.nan for it in column.distinct.to_pylist()])
    unknown = np.isnan(months) & ~column.is_null_word(column.distinct)
    if unknown.any():
        raise Refusal(
            f"column '{column.name}' (data.interval) holds {column.examples(unknown)}, which is no billing period "
            "such as month, Annual, P3M or 3 months. Give its period in data.intervals, or leave out one-off charges "
            "with data.ignore."
        )
    return column.spread(months, np.nan)


def _by_prices(column: Column, listed: Mapping[str, float | None], notation: Notation) -> Floats:
    if not all(is_plain_number(price, ".") and float(price) > 0 for price in listed):
        raise Refusal("data.intervals must list prices, such as 9.99, where data.interval is the column of revenue.")
    prices, months = np.array(sorted((float(price), months) for price, months in listed.items())).T
    paid = read_numbers(column, notation)
    nearest = nearest_price(paid, prices)
    if (is_new := (paid > 0) & (nearest < 0)).any():
        examples = column.examples(np.isin(np.arange(len(column.distinct)), column.codes[is_new]))
        raise Refusal(
            f"column '{column.name}' holds {examples}, far from each price in data.intervals. List it there with its "
            "period, or leave out one-off charges with data.ignore."
        )
    return np.append(months, np.nan)[nearest]


def nearest_price(paid: Floats, prices: Floats) -> Ints:
    """Each amount's place among the rising prices, or -1 if none is near."""
    place = np.searchsorted(np.sqrt(prices[1:] * prices[:-1]), paid)
    return np.where((paid >= prices[place] / _NEAR) & (paid <= prices[place] * _NEAR), place, -1)


def months_covered(start: np.ndarray, end: np.ndarray, four_weekly: bool) -> Floats:
    """The length of an invoice's period. One of about whole months has whole months, whichever months they are."""
    days = (end - start) / np.timedelta64(1, "D")
    whole = np.round(days / _MONTH)
    is_whole = (whole > 0) & (np.abs(days - whole * _MONTH) <= _MONTHS_DIFFER_BY) & ~(four_weekly & (days == 28))
    return np.where(is_whole, whole, np.where(days > 0, days / _MONTH, np.nan))


def one_interval_later(start: np.ndarray, months: Floats) -> np.ndarray:
    by_days = start + np.round(months * _MONTH).astype(np.int64)
    return np.where(months % 1 == 0, add_months(start, months.astype(np.int64)), by_days)

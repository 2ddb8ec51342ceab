"""Billing periods: their names, and their lengths in months."""

import re
from collections.abc import Mapping

import numpy as np

from survpipe.base.arrays import Floats, Ints
from survpipe.base.errors import Refusal
from survpipe.config.source import Data
from survpipe.data.units import add_months, days_in
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.parsing.events import event_key, words_of
from survpipe.ingest.parsing.numbers import Notation, is_plain_number, read_numbers

_MONTH = days_in("month")
_MONTHS_IN = {
    r"half ?year(?:ly)?|semi ?annual(?:ly)?|semestr(?:al|iel|ale)|halbjährlich": 6.0,
    r"biennial(?:ly)?": 24.0,
    r"triennial(?:ly)?": 36.0,
    r"fortnight(?:ly)?|bi ?weekly": 14 / _MONTH,
    r"years?|yearly|yrs?|y|annual(?:ly)?|anual|annuel(?:le)?|annuale|jährlich|jahre?|jaarlijks|a[ñn]os?|ans": 12.0,
    r"quarters?|quarterly|qtr|trimestr(?:al|iel|ale)|vierteljährlich": 3.0,
    r"months?|monthly|mo|mth|m|mensual|mensuel(?:le)?|mensal|mensile|monatlich|monate?|maandelijks": 1.0,
    r"mos|mths|mtm|m[eê]s|meses|mois": 1.0,
    r"weeks?|weekly|wk|w|semanal|hebdomadaire|wöchentlich": 7 / _MONTH,
    r"days?|daily|d|d[ií]as?|jours?|tage": 1 / _MONTH,
}
_NUMBERS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "twelve": 12}
_COUNT = r"\d+(?:[.,]\d+)?"
_PRICE = r"[$€£¥] ?[\d.,]+|[\d.,]+ ?[$€£¥]? ?/(?!\d)"  # the 10 of "10/month" counts no months
_NEAR = 1.25  # times a listed price, for discounts, tax and exchange rates
_MONTHS_DIFFER_BY = 3.5  # days: 28 is a month, and so is 1 to 31 March when the last day is included


def months_in(text: str) -> float | None:
    """The length of `Annual`, `P3M`, `3 months` or `pro_monthly`. None for text that names no single period."""
    parts = re.sub(r"(?<=\d)(?=[^\W\d_])", " ", re.sub(rf"^[pP](?=\d)|{_PRICE}", " ", text)).split()
    words = " ".join(filter(None, (it.replace(",", ".") if re.fullmatch(_COUNT, it) else words_of(it) for it in parts)))
    lengths = set()
    for names, months in _MONTHS_IN.items():
        pattern = rf"\b(?:({_COUNT}|{'|'.join(_NUMBERS)}) )?({names})\b"
        for count, name in re.findall(pattern, words):
            if name.endswith(("ly", "al")):  # the 10 of "Team 10 monthly" counts seats
                count = count if words == f"{count} {name}" else ""
            if count or len(name) > 1:
                lengths.add(months * float(_NUMBERS.get(count, count) or 1))
        words = re.sub(pattern, "", words)
    return lengths.pop() or None if len(lengths) == 1 else None


def months_named(text: str) -> float | None:
    """The same for text that holds nothing but the period, unlike `pro_monthly`."""
    names = "|".join([*_MONTHS_IN, *_NUMBERS, r"to|\d+"])
    return months_in(text) if re.fullmatch(rf"(?:(?:{names}) ?){{1,3}}", words_of(text)) else None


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

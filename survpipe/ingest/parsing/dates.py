"""Calendar dates as written. The order of day and month is decided once, from all the date columns together."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from survpipe.base.errors import Refusal
from survpipe.ingest.parsing.cells import Column, as_text, flags
from survpipe.ingest.parsing.locales import DateWords, date_words, parts_of
from survpipe.ingest.problems import Problems, counted

_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_MAX_DISTINCT = 100_000  # over 270 years of days
_FEWEST_PROOFS = 10
_CLOCK = r"\d{1,2}(?:[:h]\d\d(?::\d\d)?|[時时시] ?\d\d?[分분](?: ?\d\d?[秒초])?)(?:[.,]\d+)? ?(?:[ap]\.?m\.?)?"
_ZONE = r"(?:[a-z]+/[\w/]+|[a-z]{1,4} ?)?(?:[-+]\d\d?:?(?:\d\d)?)?(?: \(.*\))?"
_TIME = rf"(?i)(?:T|:|,? +(?:at +)?|(\p{{Han}}|\p{{Hangul}})){_CLOCK} ?{_ZONE}"
# What databases, data frames and spreadsheets write for no date. Day zero is an empty cell in a date format.
_NO_DATE = (
    r"(?i)^(?:[-–—0./ ]+|none|no|never|active|present|ongoing|nat|\\N|#n/a|-?infinity|0?0[./]0?1[./]1900|0?1/0?0/1900)$"
)
_TIME_FORMAT = re.compile(r"[T, ]*%[HI]:%M.*")
DAY_ZERO, _LAST_SERIAL = date(1899, 12, 30), "2958465"  # of a spreadsheet


@dataclass(frozen=True)
class Readings:
    """What each distinct date of a column could mean."""

    column: Column
    filled: np.ndarray
    by_order: dict[str, np.ndarray]
    fixed: np.ndarray  # the text leaves no doubt about its order
    separators: dict[str, str]  # the order of each, where they differ

    def unread(self, order: str) -> np.ndarray:
        return self.filled & np.isnat(self.by_order[order])

    @property
    def unreadable(self) -> np.ndarray:
        return np.logical_and.reduce([self.unread(order) for order in self.by_order])


@dataclass(frozen=True)
class _Style:
    orders: list[str]
    first_year: int
    pattern: str | None
    day_zero: date
    words: DateWords


def read_dates(
    columns: Sequence[Column], as_of: date, pattern: str | None, day_zero: date = DAY_ZERO
) -> tuple[list[np.ndarray], str]:
    """Each column's days, NaT where missing, and how they were read. The first column holds the starts."""
    starts = readings_of(columns[0], as_of.year - 89, pattern, day_zero)
    # An end cannot lie far before the first start, so the 99 of a placeholder is 2099 and not 1999.
    first = _earliest_year(starts) or as_of.year
    every = [starts, *(readings_of(column, first - 10, pattern, day_zero, starts.separators) for column in columns[1:])]
    problems = Problems()
    for readings in (readings for readings in every if readings.unreadable.any()):
        column, bad = readings.column, readings.unreadable
        problems.append(
            f"column '{column.name}' should hold dates{f' like {pattern}' if pattern else ''}, but has other text in "
            f"{counted(column.counts[bad].sum(), 'row')}: {column.examples(bad)}. "
            "Correct those cells, list the text in data.missing, or set data.date_format."
        )
    problems.refuse()
    order = _order(every)
    needs_order = any((readings.filled & ~readings.fixed).any() for readings in every)
    days = [readings.column.spread(readings.by_order[order], "NaT") for readings in every]
    return days, f"date, {_ORDERS[order]}" if needs_order else "date"


def readings_of(
    column: Column,
    first_year: int,
    pattern: str | None = None,
    day_zero: date = DAY_ZERO,
    known: dict[str, str] | None = None,
) -> Readings:
    """Two-digit years fall in the hundred years from `first_year`. `known` are another column's `separators`."""
    missing = without_time(pa.chunked_array([column.missing], pa.string())).drop_null().to_pylist()
    column = replace(column, cells=without_time(column.text), missing=tuple(missing))
    if len(column.distinct) > _MAX_DISTINCT:
        raise Refusal(f"column '{column.name}' should hold dates, but has {len(column.distinct):,} different texts.")
    texts = column.distinct.to_pylist()
    filled = ~column.is_null_word(column.distinct) & ~flags(pc.match_substring_regex(column.distinct, _NO_DATE))
    pattern = pattern and _TIME_FORMAT.sub("", pattern)
    orders = [_order_in(pattern)] if pattern else list(_ORDERS)
    parts = [parts_of(text) if use else [] for text, use in zip(texts, filled, strict=True)]
    words = {part for it in parts if sum(map(str.isdecimal, it)) in (2, 3) for part in it if not part.isdecimal()}
    style = _Style(orders, first_year, pattern, day_zero, date_words(words))
    parsed = [_parse(text, it, style) if it else {} for text, it in zip(texts, parts, strict=True)]
    signs = [re.sub(r"\d", "", text).strip() if len(it) > 1 else "" for text, it in zip(texts, parsed, strict=True)]
    if separators := _orders_by_sign(signs, parsed, known or {}):
        parsed = [{"": it[separators[sign]]} if sign else it for sign, it in zip(signs, parsed, strict=True)]
    by_order = {order: np.array([it.get(order) or it.get("") for it in parsed], "datetime64[D]") for order in orders}
    return Readings(column, filled, by_order, np.array(["" in it for it in parsed], dtype=bool), separators)


def _orders_by_sign(signs: list[str], parsed: list[dict[str, date | None]], known: dict[str, str]) -> dict[str, str]:
    """Where two systems wrote one column, as in 25/06/2023 and 06-25-2023, each one's dates may prove its own order."""
    proofs: dict[str, list[str]] = {sign: [] for sign in signs if sign}
    for sign, it in zip(signs, parsed, strict=True):
        if sign and not it["ymd"] and bool(it["dmy"]) != bool(it["mdy"]):
            proofs[sign].append("dmy" if it["dmy"] else "mdy")
    orders = {sign: seen[0] for sign, seen in proofs.items() if len(seen) >= _FEWEST_PROOFS and len(set(seen)) == 1}
    orders = {sign: known[sign] for sign in proofs if sign in known} | orders
    return orders if len(orders) == len(proofs) and len(set(orders.values())) > 1 else {}


def without_time(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """The day as written, whatever the time zone. Unix times, which have none, count in UTC."""
    if pc.all(pc.match_substring_regex(text, r"^\d{4}-\d\d-\d\d(?:$|[T ]\d\d:)")).as_py():
        return pc.utf8_slice_codeunits(text, 0, 10)
    text = pc.replace_substring_regex(text, r"^(\d{5,})(?:[.,]\d+|T\d{6}Z?)$", r"\1")  # a fraction is a time too
    text = pc.replace_substring_regex(text, r"^((?:19|20)\d{6})\d{4}(?:\d\d)?$", r"\1")  # as in 202301151030
    for digits, unit in ((r"\d{9,10}", "s"), (r"\d{12,13}", "ms")):
        if pc.all(pc.match_substring_regex(text, rf"^(?:{digits}|0|\D*)$")).as_py():
            is_unix = pc.match_substring_regex(text, r"^\d\d")
            times = pc.if_else(is_unix, text, None).cast(pa.int64()).cast(pa.timestamp(unit))
            text = pc.coalesce(times.cast(pa.date32()).cast(pa.string()), text)
    return as_text(pc.replace_substring_regex(text, _TIME, r"\1 "))


def _order_in(pattern: str) -> str:
    letters = "".join(re.findall(r"%-?([dmbByY])", pattern)).lower().replace("b", "m")
    if "y" not in letters:
        raise Refusal(f'data.date_format \'{pattern}\' has no year. Write it like "%d/%m/%Y" or "%m/%d/%Y".')
    return letters if letters in _ORDERS else "ymd"


def _parse(text: str, parts: list[str], style: _Style) -> dict[str, date | None]:
    """The date by each order, or under "" if the text has only one reading."""
    if pattern := style.pattern:
        with suppress(ValueError, re.error):
            day = datetime.strptime(text, pattern).date()
            return {"": day.replace(year=_full_year(day.year, style.first_year)) if "%y" in pattern else day}
    if text == _LAST_SERIAL:
        return {"": date.max}
    if text.isdecimal() and len(text) == 5 and 20_000 < int(text) < 80_000:
        return {"": style.day_zero + timedelta(int(text))}
    if text.isdecimal() and len(text) == 8 and text[:2] in ("19", "20", "29", "99"):
        parts = [text[:4], text[4:6], text[6:]]
    parts = [part for part in parts if part in style.words.months or part not in style.words.fillers]
    if len(parts) == 4 and parts[0] in style.words.fillers:  # the Spanish "mar" is Tuesday as well as March
        parts = parts[1:]
    if len(parts) != 3:
        return {}
    if not parts[0].isdecimal():
        return {"": _assemble(parts, "mdy", style)}
    if len(parts[0]) == 4:
        return {"": _assemble(parts, "ymd", style)}
    if not parts[1].isdecimal() and len(parts[2]) == 4:
        return {"": _assemble(parts, "dmy", style)}
    return {order: _assemble(parts, order, style) for order in style.orders}


def _assemble(parts: list[str], order: str, style: _Style) -> date | None:
    day, month, year = (parts[order.index(field)] for field in "dmy")
    with suppress(ValueError, OverflowError):
        if len(year) in (2, 4):
            full_year = int(year) if len(year) == 4 else _full_year(int(year), style.first_year)
            return date(full_year, style.words.months.get(month) or int(month), int(day))
    return None


def _full_year(two_digits: int, first_year: int) -> int:
    return first_year + (two_digits - first_year) % 100


def _earliest_year(readings: Readings) -> int | None:
    order = min(readings.by_order, key=lambda order: readings.unread(order).sum())
    days = readings.by_order[order]
    return None if np.isnat(days).all() else int(np.nanmin(days).item().year)


def _order(columns: Sequence[Readings]) -> str:
    def days(order: str) -> np.ndarray:
        return np.concatenate([readings.by_order[order][readings.filled] for readings in columns])

    possible = [order for order in columns[0].by_order if not np.isnat(days(order)).any()]
    if not possible:
        raise Refusal(
            f"the dates follow no single order: {_first(columns, 'dmy')} cannot be day first, and "
            f"{_first(columns, 'mdy')} cannot be month first. Write them all one way, and check data.date_format."
        )
    if len(days(possible[0])) == 0:
        return possible[0]
    # 15/03/23 could also be 2015-03-23, but days taken for years scatter over three decades.
    if "ymd" in possible[1:] and np.ptp(days("ymd")) > np.ptp(days(possible[0])):
        possible.remove("ymd")
    for other in possible[1:]:
        for readings in columns:
            differs = readings.filled & (readings.by_order[possible[0]] != readings.by_order[other])
            if differs.any():
                raise Refusal(
                    f"every date reads both {_ORDERS[possible[0]]} and {_ORDERS[other]}, such as "
                    f"{readings.column.examples(differs, most=1)} in column '{readings.column.name}'. "
                    'Set data.date_format, as in "%d/%m/%Y" for day first or "%m/%d/%Y" for month first.'
                )
    if len(columns[0].by_order) > 1:
        _check_not_half_converted(columns, possible[0])
    return possible[0]


def _first(columns: Sequence[Readings], order: str) -> str:
    readings = next(readings for readings in columns if readings.unread(order).any())
    return f"{readings.column.examples(readings.unread(order), most=1)} in column '{readings.column.name}'"


def _check_not_half_converted(columns: Sequence[Readings], order: str) -> None:
    """A spreadsheet set to the other order turns days up to 12 into wrong dates, and leaves the rest as text."""
    for readings in columns:
        days = readings.by_order[order]
        early = (days - days.astype("datetime64[M]")).astype(int) < 12
        converted, left = readings.filled & readings.fixed, readings.filled & ~readings.fixed
        if converted.sum() >= 10 and left.any() and early[converted].all() and not early[left].any():
            raise Refusal(
                f"column '{readings.column.name}' was half converted by a spreadsheet, which swaps day and month: "
                f"{readings.column.examples(converted, most=1)} became a date, but "
                f"{readings.column.examples(left, most=1)} stayed text. Use the original export."
            )

"""Headers that name months, such as 2024-01, Jan-24, `MRR Jan 2024` or a date in each month."""

import re
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise

from survpipe.ingest.parsing.dates import DAY_ZERO
from survpipe.ingest.parsing.locales import date_words, parts_of

FEWEST_MONTHS = 4
_ORDERS = ("ym", "my", "ymd", "dmy", "mdy")
_YEAR, _QUARTER = re.compile(r"\d\d"), re.compile(r"(?i)\b[qh][1-4]\b")


def months_among(names: Sequence[str]) -> dict[int, int]:
    """By position, the months since 1970. Empty unless they follow one another without a gap, in either direction."""
    parts = {at: parts_of(name) for at, name in enumerate(names) if _YEAR.search(name) and not _QUARTER.search(name)}
    if len(parts) < FEWEST_MONTHS:
        return {}
    words = {part for it in parts.values() for part in it if part.isalpha()}
    months = date_words(words).months if len(words) >= FEWEST_MONTHS else {}
    best: dict[int, int] = {}
    for order in _ORDERS:
        found = {at: month for at, it in parts.items() if (month := _month(it, months, order)) is not None}
        if {b - a for a, b in pairwise(found.values())} in ({1}, {-1}) and len(found) > len(best):
            best = found
    return best if len(best) >= FEWEST_MONTHS else {}


def _month(parts: list[str], months: dict[str, int], order: str) -> int | None:
    numbers = [str(months.get(part, part)) for part in parts if part.isdecimal() or part in months]
    if len(numbers) == 1 and len(numbers[0]) == 5:  # a spreadsheet's serial number
        numbers = str(DAY_ZERO + timedelta(int(numbers[0]))).split("-")
    elif len(numbers) == 1:
        numbers = [it for it in (numbers[0][:4], numbers[0][4:6], numbers[0][6:]) if it]
    if len(numbers := numbers[:3]) != len(order):  # a time may follow
        return None
    year, month = (numbers[order.index(field)] for field in "ym")
    if len(year) not in (2, 4) or len(month) > 2:
        return None
    since = int(year) + 2000 * (len(year) == 2) - 1970
    return 12 * since + int(month) - 1 if 0 <= since < 130 and 1 <= int(month) <= 12 else None

"""Numbers, money, dates, lists and model terms as a reader wants to see them. Their forms are Babel's."""

import math
from collections.abc import Iterable
from datetime import date
from typing import Any

from babel import Locale, dates, lists, numbers

LOCALE = Locale("en", "GB")
# British English writes US$, where a company that bills in dollars expects $.
_MONEY_LOCALE = Locale("en")
NOT_AVAILABLE = "–"


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def fixed(value: float | None, decimals: int = 2) -> str:
    if value is None or is_missing(value):
        return NOT_AVAILABLE
    if abs(value) >= 1e12:
        return _signed(f"{value:.2e}")
    return _signed(numbers.format_decimal(round(float(value), decimals) + 0.0, _pattern(decimals), LOCALE))


def count(value: float | None) -> str:
    return fixed(value, 0)


def number(value: float | None, digits: int = 3) -> str:
    """To about `digits` significant digits, keeping every digit before the point and no zero after it."""
    if value is None or is_missing(value):
        return NOT_AVAILABLE
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(value)))
    if not -5 <= magnitude < 12:
        return _signed(f"{value:.{digits}g}")
    text = fixed(value, max(0, digits - 1 - magnitude))
    return text.rstrip("0").rstrip(".") if "." in text else text


def percent(share: float | None, decimals: int = 1) -> str:
    """With more decimals where rounding would turn "nearly all" into all, or "a few" into none."""
    if share is None or is_missing(share):
        return NOT_AVAILABLE
    while 0 < share < 1 and decimals < 3 and round(100 * share, decimals) in (0, 100):
        decimals += 1
    return f"{fixed(100 * share, decimals)}%"


def compact(value: float) -> str:
    """For an axis: 12,500 is 12.5K."""
    if abs(value) < 1000:
        return number(value, 4)
    return _signed(numbers.format_compact_decimal(value, locale=_MONEY_LOCALE, fraction_digits=2))


def money(amount: float | None, currency: str) -> str:
    """`currency` is an ISO code, which becomes its sign, or any other text to put first."""
    if amount is None or is_missing(amount):
        return NOT_AVAILABLE
    is_whole = abs(amount) >= 100 or amount == 0
    return with_currency(fixed(amount, 0 if is_whole else numbers.get_currency_precision(currency)), currency)


def with_currency(amount: str, currency: str) -> str:
    sign = numbers.get_currency_symbol(currency, _MONEY_LOCALE)
    gap = "\N{NO-BREAK SPACE}" if sign[-1:].isalpha() else ""
    return f"{'−' if amount.startswith('−') else ''}{sign}{gap}{amount.removeprefix('−')}"


def day(when: Any) -> str:
    """From a date, or text that starts with one in ISO form: 14 March 2025."""
    return dates.format_date(date.fromisoformat(str(when)[:10]), "long", LOCALE)


def month(when: Any, *, short: bool = False) -> str:
    """From a date, or text such as 2025-03: March 2025."""
    first = date.fromisoformat(f"{str(when)[:7]}-01")
    return dates.format_skeleton("yMMM" if short else "yMMMM", first, locale=LOCALE)


def ratio(value: float | None) -> str:
    """A hazard ratio, with enough digits to tell it from 0 and from 1."""
    if value is None or is_missing(value):
        return NOT_AVAILABLE
    if value < 0.1:
        return number(value, 2)
    distance = abs(value - 1)
    return fixed(value, min(5, 1 - math.floor(math.log10(distance))) if 0 < distance < 0.02 else 2)


def limits(lower: str, upper: str) -> str:
    """Nothing for limits without width, as before any churn: they would claim certainty."""
    if lower == upper:
        return ""
    if NOT_AVAILABLE in (lower, upper):
        return f"{lower} or more" if upper == NOT_AVAILABLE else f"up to {upper}"
    return f"{lower} to {upper}"


def change(text: str) -> str:
    """A number that is already written, with its sign."""
    return text if text[0] in ("−", NOT_AVAILABLE) or not any(map(text.count, "123456789")) else f"+{text}"


def p_value(p: float | None) -> str:
    if p is None or is_missing(p):
        return NOT_AVAILABLE
    looks_like_threshold = round(p, 3) == 0.05
    return "< 0.001" if p < 0.001 else fixed(p, 4 if looks_like_threshold else 3 if p < 0.1 else 2)


def p_clause(p: float | None) -> str:
    text = p_value(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def plural(amount: float, noun: str) -> str:
    text = number(amount)
    return f"{text} {noun if text == '1' else noun + 's'}"


def span(time: float, unit: str) -> str:
    return plural(time, unit.removesuffix("s"))


def stretch(time: float, unit: str) -> str:
    """A span after "the", as in "the first month" and "the next 6 months"."""
    return span(time, unit).removeprefix("1 ")


def listing(items: Iterable[str], most: int = 5, *, either: bool = False) -> str:
    names = list(items)
    shown = names if len(names) <= most else [*names[: most - 1], f"{count(len(names) - most + 1)} more"]
    return lists.format_list(shown, "or" if either else "standard", LOCALE)


def period(start: float | None, end: float | None, unit: str) -> str:
    if start is None or is_missing(start):
        return ""
    if end is None or is_missing(end):
        return f"after {span(start, unit)}"
    return f"over {number(start)} to {span(end, unit)}" if start else f"up to {span(end, unit)}"


def term(variable: str, level: str) -> str:
    return f"{variable}: {level}" if level else variable


def contrast(row: Any, unit: str) -> str:
    """What a row of `cox_coefficients` compares: "Monthly vs Annual, up to 6 months", or "per 10"."""
    compared = f"{row.level} vs {row.reference}" if row.reference else row.level
    step = "" if is_missing(row.per) else f"per {number(row.per)}"
    return ", ".join(filter(None, [compared, step, period(row.period_start, row.period_end, unit)]))


def _pattern(decimals: int) -> str:
    return f"#,##0.{'0' * decimals}".removesuffix(".")


def _signed(text: str) -> str:
    return "−" + text[1:] if text.startswith("-") else text

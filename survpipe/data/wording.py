"""Numbers and model terms as a reader wants to see them, in the page and in its figures."""

import math
from typing import Any

NOT_AVAILABLE = "–"


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def fixed(value: float | None, decimals: int = 2) -> str:
    if value is None or is_missing(value):
        return NOT_AVAILABLE
    if abs(value) >= 1e12:
        return _signed(f"{value:.2e}")
    return _signed(f"{round(value, decimals) + 0.0:,.{decimals}f}")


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


def money(amount: float | None, currency: str) -> str:
    if amount is None or is_missing(amount):
        return NOT_AVAILABLE
    text = fixed(abs(amount), 0 if abs(amount) >= 100 else 2)
    return f"{'−' if amount < 0 else ''}{currency}{' ' if currency[-1:].isalpha() else ''}{text}"


def ratio(value: float | None) -> str:
    """A hazard ratio, with enough digits to tell it from 0 and from 1."""
    if value is None or is_missing(value):
        return NOT_AVAILABLE
    if value < 0.1:
        return number(value, 2)
    distance = abs(value - 1)
    return fixed(value, min(5, 1 - math.floor(math.log10(distance))) if 0 < distance < 0.02 else 2)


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


def listing(items: list[str], most: int = 5) -> str:
    shown = items if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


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


def _signed(text: str) -> str:
    return "−" + text[1:] if text.startswith("-") else text

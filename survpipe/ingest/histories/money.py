"""Recurring revenue from a price, a quantity, a currency and a billing period."""

from collections.abc import Mapping

import numpy as np
from babel.numbers import get_currency_symbol

from survpipe.base.arrays import Floats
from survpipe.base.errors import Refusal
from survpipe.base.names import folded
from survpipe.config.source import Data
from survpipe.data.units import days_in
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.problems import printable

Values = Mapping[str, np.ndarray]
"""Parsed columns, by their key in the `data` section."""


def read_rates(column: Column, data: Data) -> Floats:
    """What each row's currency is worth in the report's. A blank is the report's own."""
    rates = {folded(code): rate for code, rate in data.rates.items()}
    codes = [folded(text) for text in column.distinct.to_pylist()]
    filled = ~column.is_null_word(column.distinct)
    present = {code for code, is_filled in zip(codes, filled, strict=True) if is_filled}
    own = {code for code in present if data.currency and folded(data.currency) in (code, _sign_of(code))}
    rates = dict.fromkeys(present if len(present) == 1 and not data.currency else own, 1.0) | rates
    if unknown := sorted(present - set(rates)):
        lines = ", ".join(f"{printable(code.upper(), 12)}: ..." for code in unknown[:12])
        raise Refusal(
            f"column '{column.name}' (data.currency_column) holds currencies without a rate. Name the report's "
            f"currency in data.currency, and give each other one's worth in it: `rates: {{{lines}}}`."
        )
    return column.spread(np.array([rates.get(code, 1.0) for code in codes]), 1.0)


def _sign_of(code: str) -> str:
    return folded(get_currency_symbol(code.upper(), "en_US"))


def term_months(values: Values) -> Floats | None:
    """Each row's billing period, with NaN where it has none."""
    if "interval" not in values:
        return None
    count = values.get("interval_count", np.ones(1))
    return values["interval"] * np.where(count > 0, count, 1.0)


def months_of(unit: str) -> float:
    return days_in(unit) / days_in("month")


def revenue_per(unit: str, values: Values, term: Floats | None, data: Data) -> Floats | None:
    """Revenue for each `unit` of time. A row without a term of its own covers `data.revenue_per`."""
    if "revenue" not in values:
        return None
    amount = values["revenue"]
    for key in ("quantity", "currency_column"):
        if key in values:
            amount = amount * np.nan_to_num(values[key], nan=1.0)
    usual = days_in(unit) / days_in(data.revenue_per)
    return amount * (usual if term is None else np.where(np.isnan(term), usual, months_of(unit) / term))

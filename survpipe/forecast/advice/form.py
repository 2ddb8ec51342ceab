"""The calculator's form: its fields, two customers to start from, and which customers exist at all.

Every number is rounded, and ranges are rounded outwards. So none quotes a customer, and none leaves one out.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats
from survpipe.data.customers import Customers
from survpipe.forecast.forecast import Forecast
from survpipe.forecast.renewals import TERM_START
from survpipe.forecast.rounding import rough_quantiles, rounded

_FEWEST = 30  # rows that a range or a typical value may describe
_MOST_LEVELS = 30  # of a column whose combinations are listed


def form_content(forecast: Forecast) -> dict[str, Any]:
    customers = forecast.prepared
    names = forecast.forecaster.columns + [TERM_START] * (TERM_START in customers.numbers)
    numbers = [name for name in names if name in customers.numbers]
    labels = {name: customers.labels[name] for name in names if name not in numbers}
    few = {name: cells for name, cells in labels.items() if len(cells.categories) <= _MOST_LEVELS}
    fields, ranges = [], list[dict[str, Any]]()
    for name in names:
        if name in labels:
            fields.append({"name": name, "levels": _levels(labels[name]), "blanks": bool(labels[name].isna().any())})
        else:
            values = customers.numbers[name]
            fields.append({"name": name, "range": _range(values), "blanks": bool(np.isnan(values).any())})
            ranges += _narrower_ranges(few, name, values)
    by_risk = np.argsort(-forecast.probability, kind="stable")
    by_risk = by_risk[forecast.scored[by_risk]]
    fifth = max(len(by_risk) // 5, _FEWEST)
    ends = by_risk[:fifth], by_risk[-fifth:]
    examples = [forecast.active.take(rows) if len(rows) >= _FEWEST else customers for rows in ends]
    return {
        "fields": fields,
        "examples": [_typical(group, list(labels), numbers) for group in examples],
        "never": list(_pairs_that_nobody_has(few)),
        "ranges": ranges,
    }


def _levels(cells: pd.Categorical) -> list[str]:
    return list(cells.remove_unused_categories().categories)


def _range(values: Floats) -> list[float]:
    low, high = np.nan_to_num([np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)])
    coarse = 10 * ((high - low) or abs(high))
    return [float(rounded(low, coarse, np.floor)), float(rounded(high, coarse, np.ceil))]


def _typical(customers: Customers, labels: list[str], numbers: list[str]) -> dict[str, Any]:
    """The commonest levels, chosen in turn so that somebody has them all, and median numbers."""
    values: list[tuple[str, Any]] = []
    alike = enough = np.arange(len(customers))
    for name in labels:
        counts = customers.labels[name][alike].value_counts()
        values.append((name, counts.idxmax()))
        if counts.max():
            alike = alike[customers.labels[name][alike] == counts.idxmax()]
        enough = alike if len(alike) >= _FEWEST else enough
    values += [(name, _median(customers.numbers[name][enough])) for name in numbers]
    return {"tenure": _median(customers.duration[enough]), "values": values}


def _median(values: Floats) -> float:
    if not len(known := values[~np.isnan(values)]):
        return 0.0
    low, median, high = rough_quantiles(known, [0.05, 0.5, 0.95])
    return float(rounded(median, max(high - low, abs(median) / 2)))


def _pairs_that_nobody_has(labels: dict[str, pd.Categorical]) -> Iterator[list[tuple[str, str]]]:
    for (name, cells), (other_name, others) in combinations(labels.items(), 2):
        seen = np.zeros((len(cells.categories) + 1, len(others.categories) + 1), dtype=bool)
        seen[cells.codes, others.codes] = True  # a missing value's code, -1, is the last place
        for level, other in np.argwhere(~seen[:-1, :-1]):
            yield [(name, cells.categories[level]), (other_name, others.categories[other])]


def _narrower_ranges(labels: dict[str, pd.Categorical], number: str, values: Floats) -> Iterator[dict[str, Any]]:
    """Where a level covers under three quarters of a number's range, as a plan does of the prices."""
    whole = np.ptp(_range(values))
    for name, cells in labels.items():
        extremes = pd.Series(values).groupby(cells, observed=True).agg(["min", "max", "count"])
        for level, low, high, rows in extremes.itertuples():
            if rows >= _FEWEST and np.ptp(own := _range(np.array([low, high]))) < 0.75 * whole:
                yield {"level": (name, level), "name": number, "range": own}

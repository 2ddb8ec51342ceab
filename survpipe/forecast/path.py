"""Today's customers and their revenue month by month, and the renewals that lie ahead of them."""

from itertools import pairwise

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats
from survpipe.data.units import TIME_TOLERANCE, days_in
from survpipe.forecast.flexible.inputs import columns_of
from survpipe.forecast.flexible.pieces import Period
from survpipe.forecast.forecast import Forecast
from survpipe.forecast.totals import hidden_if_few, limits, whole_limits

_MONTHS = 12
_MOST_MONTHS = 120


def path_table(forecast: Forecast) -> pd.DataFrame:
    """No new customers join, and revenue stays as it is."""
    table, active, revenue = _months(forecast), forecast.active, forecast.revenue
    times = list(table["time"])
    gone = forecast.forecaster.path(active, times)
    for before, now in pairwise(gone):
        np.maximum(before, now, out=now)
    sample, everyone = forecast.sample, np.zeros_like(forecast.sample.rows)
    amounts = {"customers": np.ones(len(active))} | ({} if revenue is None else {"revenue": revenue})
    errors = np.zeros((len(table), len(amounts)))
    for step, error in enumerate(forecast.forecaster.path_errors(forecast.drawn, times[1:]), 1):
        errors[step] = [error(sample.weight * amount[sample.rows], everyone, 1)[0] for amount in amounts.values()]
    for (name, amount), shared in zip(amounts.items(), errors.T, strict=True):
        lost, total = gone @ amount, amount.sum()
        luck = np.array([(chance * (1 - chance)) @ amount**2 for chance in gone])
        least, most = limits(lost, luck + shared**2, total)
        if name == "customers":
            least, most = whole_limits(lost, least, most)
        table[name], table[f"{name}_lower"], table[f"{name}_upper"] = total - lost, total - most, total - least
    table.insert(6, "churners", len(active) - table["customers"])
    return hidden_if_few(table, forecast.pays.sum())


def renewal_table(forecast: Forecast) -> pd.DataFrame:
    """Each customer's next renewal only, in the month in which it falls. Empty if no term is known."""
    table, wait = _months(forecast), forecast.next_renewal - forecast.active.duration
    times = table["time"].to_numpy()
    step = np.searchsorted(times, wait - TIME_TOLERANCE)
    if not len(rows := np.flatnonzero(step < len(times))):
        return pd.DataFrame()
    step = np.maximum(step[rows], 1)
    renewing = forecast.active.take(rows)
    opens = np.maximum(times[step - 1] - forecast.forecaster.notice(renewing), 0)
    before, after = forecast.forecaster.path(renewing, [opens, times[step]])

    def by_month(values: Floats | Bools | None) -> Floats:
        return np.bincount(step, values, len(times)).astype(float)

    table["renewals"], table["expected_churners"] = by_month(None), by_month(after - before)
    if forecast.revenue is not None:
        revenue = forecast.revenue[rows]
        table["revenue"], table["revenue_at_risk"] = by_month(revenue), by_month(revenue * (after - before))
    return hidden_if_few(table, by_month(forecast.pays[rows]), forecast.pays.sum()).iloc[1:]


def term_table(forecast: Forecast) -> pd.DataFrame:
    """The contracts that have a term, with its length. Empty if none is known."""
    name, everyone = forecast.forecaster.term_column, forecast.customers
    level = columns_of(forecast.active)[name] if name else ""
    terms = pd.DataFrame({"variable": name, "level": level, "term": forecast.terms})
    table = terms.groupby(["variable", "level", "term"], observed=True).size().rename("active").reset_index()
    longest = everyone.duration.max()
    if name:
        by_level = pd.Series(everyone.duration).groupby(columns_of(everyone)[name], observed=True).max()
        longest = by_level.reindex(table["level"]).to_numpy()
    reached = table["term"] <= longest + TIME_TOLERANCE
    return table.assign(level=table["level"].astype(str).str.removesuffix(".0"), reached=reached)


def _months(forecast: Forecast) -> pd.DataFrame:
    """A unit of unknown length goes period by period, and reaches no known date."""
    unit, as_of = forecast.config.data.time_unit, forecast.customers.facts.as_of
    month = Period("month", days_in("month") / days_in(unit))
    step = np.arange(int(np.clip(np.ceil(forecast.horizon / month.length - TIME_TOLERANCE), _MONTHS, _MOST_MONTHS)) + 1)
    dates = month.days_from(as_of, step).astype(str) if as_of and unit != "periods" else ""
    return pd.DataFrame({"step": step, "time": step * month.length, "date_text": dates})

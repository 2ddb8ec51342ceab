"""Customers and monthly revenue at each month's end, and the movements between them."""

import numpy as np
import pandas as pd
import pyarrow as pa

from survpipe.base.arrays import Ints
from survpipe.data.customers import FEWEST_FOR_REVENUE, Customers
from survpipe.ingest.database import database, run_sql
from survpipe.ingest.histories import money

MOVEMENTS = ["new", "expansion", "contraction", "churn", "censored", "reactivation"]

_MOST_MONTHS = 1200


def monthly_tables(customers: Customers, with_movements: bool) -> dict[str, pd.DataFrame]:
    """`monthly_totals`, and with movements `revenue_movements`."""
    paying, facts = _paying(customers), customers.facts
    last = int(_month_of(np.datetime64(str(facts.as_of)) + 1)) - 1
    first = min(int(_month_of(customers.date_at(0).min())), last)
    months = np.arange(first - 1, last + 1)
    with database() as db:
        db.register("paying", paying)
        run_sql(db, "months", *["retention"] * with_movements)
        moves = db.table("movements").df()
        retention = db.table("retention").df() if with_movements else None
    totals = _running(moves, months, ["revenue", "customers", "payers"])
    closing = totals["revenue"] * (np.nan if customers.revenue is None or customers.lacks_lost_revenue else 1)
    is_few = totals["payers"].between(1, FEWEST_FOR_REVENUE - 1)
    ends = pd.Series(((months + 1).astype("datetime64[M]").astype("datetime64[D]") - 1).astype(str), months)
    complete = months >= (_month_of(np.datetime64(facts.recorded_from)) if facts.recorded_from else first - 1)
    shown = complete & (months >= max(first, last - _MOST_MONTHS))
    table = pd.DataFrame({"month": ends, "customers": totals["customers"], "revenue": closing.mask(is_few)})
    # With payments, whoever lapsed in the last days of the grace still counts.
    provisional = (ends > str(facts.observed_until)) & (facts.grace_days > 0)
    tables = {"monthly_totals": table.assign(provisional=provisional)[shown]}
    if retention is not None:
        amounts = _by_movement(moves, months)
        year = _running(retention, months, ["before", "net", "gross", "payers"])
        before = year["before"].where((year["payers"] > 0) & pd.Series(complete, months).shift(12, fill_value=False))
        shares = pd.DataFrame({"net_retention": year["net"] / before, "gross_retention": year["gross"] / before})
        balances = pd.DataFrame({"opening": closing.shift(), "closing": closing})
        whole = pd.concat([table[["month"]], balances[["opening"]], amounts, balances[["closing"]]], axis=1)
        whole = pd.concat([whole, table[["customers"]], shares], axis=1).assign(provisional=provisional)
        # The movements are no group's revenue, and must add up. Only a business of a few customers hides them.
        money_columns = ["opening", *MOVEMENTS, "closing"]
        whole.loc[is_few | is_few.shift(fill_value=False), money_columns] = np.nan
        tables["revenue_movements"] = whole[shown & np.roll(complete, 1)]
    return {name: table.reset_index(drop=True) for name, table in tables.items()}


def _paying(customers: Customers) -> pa.Table:
    """A row counts at a month's end if it has begun by then, and has not ended."""
    spell, entry = customers.spells(), customers.entry
    begins = np.zeros(len(customers))
    if entry is not None:  # whoever entered late was a customer before that
        first_entry = np.full(spell.max() + 1, np.inf)
        np.minimum.at(first_entry, spell, entry)
        begins = np.where(entry == first_entry[spell], 0.0, entry)
    first_month, gone_month = (_month_of(customers.date_at(tenure)) for tenure in (begins, customers.duration))
    active, unit = customers.is_active(), customers.facts.time_unit
    revenue = np.zeros(len(customers)) if customers.revenue is None else customers.revenue / money.months_of(unit)
    columns = {
        "customer": customers.customer,
        "first_month": first_month,
        "gone_month": pa.array(gone_month, mask=active),
        "revenue": np.nan_to_num(revenue),
        "censored": np.isin(spell, [] if customers.censored is None else spell[customers.censored]),
    }
    return pa.table(columns).filter(active | (gone_month > first_month))


def _month_of(days: np.ndarray | np.datetime64) -> Ints:
    return np.asarray(days).astype("datetime64[M]").astype(np.int64)


def _running(changes: pd.DataFrame, months: Ints, columns: list[str]) -> pd.DataFrame:
    """Money has six decimals, so rounding takes off what adding floats put on."""
    in_order = changes.sort_values(list(changes.columns))
    return in_order.groupby("month")[columns].sum().reindex(months, fill_value=0).cumsum().round(6) + 0


def _by_movement(moves: pd.DataFrame, months: Ints) -> pd.DataFrame:
    table = moves.pivot(index="month", columns="movement", values="revenue")
    return table.reindex(index=months, columns=MOVEMENTS).fillna(0).rename_axis(columns=None)

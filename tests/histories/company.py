"""One random company, the files in which different systems would record it, and short ways to look at a reading."""

from functools import cache

import numpy as np
import pandas as pd

from survpipe.data.units import add_months
from tests.ingest.reading import read, refusal, saved

AS_OF = np.datetime64("2025-11-30")
SUBSCRIPTIONS = {"id": "id", "start_date": "start", "end_date": "end", "as_of": str(AS_OF)}
PAYMENTS = {"rows": "payments", "id": "id", "date": "start", "as_of": str(AS_OF)}
SNAPSHOTS = PAYMENTS | {"rows": "snapshots"}
CHANGES = PAYMENTS | {"rows": "changes", "event": "kind", "started": "new", "active": "change", "churned": "cancel"}
ACTIVITY = PAYMENTS | {"rows": "activity", "grace_days": 60}


@cache
def bills(seed=1, customers=300, day=None):
    """A row for each paid period. With `day`, everyone is billed on that day of the month."""
    rng, rows, spell = np.random.default_rng(seed), [], 0
    for customer in range(customers):
        start = AS_OF - rng.integers(1000)
        while (start := start if day is None else np.datetime64(start, "M") + np.timedelta64(day - 1, "D")) <= AS_OF:
            months, tier, age, goes_on = rng.choice([1, 1, 12]), 1, 0, True
            while goes_on and add_months(start, age) <= AS_OF:
                tier = rng.integers(1, 4) if rng.random() < 0.15 else tier
                period = [add_months(start, age + step)[()] for step in (0, months)]
                rows.append([f"c{customer}", spell, *period, f"tier {tier}", 10.0 * tier, months])
                age, goes_on = age + months, rng.random() > (0.07 if months == 1 else 0.3)
            spell += 1
            start = add_months(start, age) + (9999 if goes_on or rng.random() > 0.3 else rng.integers(130, 300))
    table = pd.DataFrame(rows, columns=["id", "spell", "start", "end", "plan", "mrr", "months"])
    return table.assign(amount=table.mrr * table.months, interval=table.months.map({1: "month", 12: "year"}))


def subscriptions(bills):
    """A row for each price. The last of a running spell has no end."""
    price = (bills[["spell", "plan"]] != bills[["spell", "plan"]].shift()).any(axis=1).cumsum()
    rows = bills.groupby(price).agg(dict.fromkeys(bills, "first") | {"end": "last"})
    return rows.assign(end=rows.end.where(rows.end <= AS_OF)).drop(columns="spell").reset_index(drop=True)


def changes(bills):
    """A row for each start, change of price and end. `step` is the change of `mrr`."""
    rows = subscriptions(bills.assign(run=bills.spell))
    before = rows.groupby("run").mrr.shift()
    rows = rows.assign(kind=np.where(before.isna(), "new", "change"), step=rows.mrr - before.fillna(0))
    last = rows.drop_duplicates("run", keep="last").dropna(subset="end")
    ends = last.assign(start=last.end, kind="cancel", plan="none", mrr=0.0, step=-last.mrr)
    return pd.concat([rows, ends])[["id", "start", "kind", "plan", "mrr", "step"]].sort_values(["start", "id"])


def one_row_a_spell(bills):
    rows = bills.groupby("spell").agg(dict.fromkeys(["id", "end", "mrr", "interval"], "last") | {"start": "first"})
    return rows.assign(end=rows.end.where(rows.end <= AS_OF)).reset_index(drop=True)


def snapshots(bills, days):
    return pd.concat(bills[(bills.start <= day) & (bills.end > day)].assign(start=day) for day in days).drop(
        columns=["end", "spell"]
    )


def frame(*rows, columns="id start end"):
    return pd.DataFrame(rows, columns=columns.split())


def reading_of(folder, table, data=SUBSCRIPTIONS, **keys):
    return read(saved(folder, table), data, **keys)


def refusal_of(folder, table, data=SUBSCRIPTIONS, **keys):
    return refusal(saved(folder, table), data, **keys)


def counts(reading):
    return dict(reading.tables["reconciliation"].to_numpy())


def rows_of(customers, *extra):
    """(id, first day, last day, churned, *extra) for each row, in order. `extra` names labels and arrays."""
    entry = np.zeros(len(customers)) if customers.entry is None else customers.entry.clip(min=0)
    days = [customers.date_at(tenure).astype(str) for tenure in (entry, customers.duration)]
    more = [customers.labels[name] if name in customers.labels else getattr(customers, name) for name in extra]
    return sorted(
        zip(*(np.asarray(cells).tolist() for cells in (customers.id, *days, customers.event, *more)), strict=True)
    )

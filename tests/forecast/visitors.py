"""A made-up log of visits that runs on past the export, so that what followed is known."""

import numpy as np
import pandas as pd

TODAY = np.datetime64("2025-06-30")
GRACE = 45
DATA = f"path: visits.csv, rows: activity, id: id, date: day, grace_days: {GRACE}, as_of: {TODAY}"


def visits(customers, seed):
    """A third come once. The others come every 4 or 20 days on average, and quit three times as fast on `basic`."""
    rng = np.random.default_rng(seed)
    start, is_basic = TODAY - rng.integers(0, 600, customers), rng.random(customers) < 0.5
    life = rng.exponential(np.where(is_basic, 130, 390)) * (rng.random(customers) > 1 / 3)
    chance = 1 / rng.choice([4, 20], customers)
    days = np.arange(800)
    who, day = np.nonzero((days == 0) | ((rng.random((customers, 800)) < chance[:, None]) & (days < life[:, None])))
    return pd.DataFrame({"id": who, "day": start[who] + day, "plan": np.where(is_basic, "basic", "plus")[who]})


def time_to_churn(log, active):
    """From the rule itself, in the unit of these customers, who are active today."""
    is_last = ~((log.groupby("id")["day"].shift(-1) - log["day"]).dt.days <= GRACE)
    last = log[is_last & (log["day"] >= TODAY - GRACE)].groupby("id")["day"].min()
    days = last[active.id.astype(int)].to_numpy().astype("datetime64[D]") + GRACE + 1
    return (active.tenure_on(days) - active.duration).round(9)

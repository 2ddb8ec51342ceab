"""A small made-up business with known churn, and short ways to run `init` on its files."""

import numpy as np
import pandas as pd
import yaml

from survpipe.config.reader import load_config
from survpipe.ingest import read_customers
from survpipe.ingest.propose import propose_config
from tests.ingest.reading import saved

EXPORTED = pd.Timestamp("2024-06-30")


def business(seed=0, size=300):
    """A row for each customer, who pays by the month. `end` is empty for the active ones."""
    rng = np.random.default_rng(seed)
    start = pd.Series(EXPORTED - pd.to_timedelta(np.r_[0, rng.integers(0, 900, size - 1)], "D"))
    plan = rng.choice(["Basic", "Plus"], size)
    paid = rng.geometric(np.where(plan == "Basic", 0.07, 0.04))
    end = pd.Series([day + pd.DateOffset(months=months) for day, months in zip(start, paid, strict=True)])
    columns = {"who": [f"c{number * 7919 % 10007}" for number in range(size)], "start": start}
    return pd.DataFrame(columns | {"end": end.where(end <= EXPORTED), "plan": plan, "mrr": 10 + 15 * (plan == "Plus")})


def bills(customers):
    """A row for each month that was paid."""
    rows = [
        (it.who, day, it.start + pd.DateOffset(months=month + 1), it.plan, it.mrr)
        for it in customers.itertuples()
        for month in range(31)
        if (day := it.start + pd.DateOffset(months=month)) <= EXPORTED and not day >= it.end
    ]
    return pd.DataFrame(rows, columns=["who", "start", "end", "plan", "amount"])


def proposal(folder, content, *answers, name="export.csv"):
    return propose_config(saved(folder, content, name), answers=answers)


def keys(folder, content, *answers):
    return yaml.load(proposal(folder, content, *answers), yaml.BaseLoader)["data"]


def unedited(folder, content, *answers, name="export.csv"):
    """The config as it is proposed and saved in another folder, and the customers that it reads."""
    text = proposal(folder, content, *answers, name=name)
    (folder / "elsewhere").mkdir(exist_ok=True)
    config = load_config(saved(folder / "elsewhere", text, "churn.yaml"))
    return config, read_customers(config).customers


def totals(customers):
    """Churned, active, and the revenue of the active."""
    active = customers.is_active()
    return customers.event.sum(), active.sum(), None if customers.revenue is None else customers.revenue[active].sum()


def true_totals(customers):
    active = customers.end.isna()
    return (~active).sum(), active.sum(), customers.mrr[active].sum()

"""A small made-up business with known churn, and short ways to run `init` on its files."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import yaml

from survpipe.config.reader import load_config
from survpipe.data.units import add_months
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
    end = _later(start, paid)
    columns = {"who": [f"c{number * 7919 % 10007}" for number in range(size)], "start": start}
    return pd.DataFrame(columns | {"end": end.where(end <= EXPORTED), "plan": plan, "mrr": 10 + 15 * (plan == "Plus")})


def bills(customers):
    """A row for each month that was paid."""
    rows = customers.merge(pd.DataFrame({"month": range(31)}), how="cross")
    day, end = _later(rows.start, rows.month), _later(rows.start, rows.month + 1)
    paid = rows.assign(start=day, end=end, amount=rows.mrr)[(day <= EXPORTED) & ~(day >= rows.end)]
    return paid[["who", "start", "end", "plan", "amount"]].reset_index(drop=True)


def _later(days, months):
    return pd.Series(add_months(days, months)).astype(days.dtype)


ROWS = business()
GONE = ROWS.end.notna()
SURELY_GONE = (ROWS.end < EXPORTED - pd.Timedelta(days=31)).sum()
BILLS = bills(ROWS)
IS_LAST = ~BILLS.who.duplicated(keep="last")
DAY = pd.Timedelta(days=1)


def proposal(folder, content, *answers, name="export.csv"):
    return propose_config(saved(folder, content, name), answers=answers)


def without_model():
    """Choosing the model takes half of the time, and tests of the `data` section do not need one."""
    return patch("survpipe.ingest.propose.proposal.propose_model", return_value={})


def keys(folder, content, *answers):
    with without_model():
        return yaml.load(proposal(folder, content, *answers), yaml.BaseLoader)["data"]


def found(folder, content, *answers):
    """The `totals` that the proposed `data` section reads."""
    with without_model():
        return totals(unedited(folder, content, *answers)[1])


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


def read_as_proposed(folder, content, name="export.csv"):
    """The config and the customers, with no model."""
    with without_model():
        return unedited(folder, content, name=name)


def nameless(frame):
    return frame.set_axis([f"v{place}" for place in range(frame.shape[1])], axis=1)

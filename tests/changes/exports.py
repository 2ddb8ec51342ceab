"""One simulated business, exported on any day, and runs of those exports."""

import json
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from survpipe.config.schema import Config
from survpipe.data.customers import METHOD, Customers, Facts
from survpipe.data.tables import Tables
from survpipe.data.units import tenure_between
from tests.pipeline import FORECAST_STEPS, run_steps

OPENING = date(2020, 1, 1)
MONTH = 30.4375
MODEL = {"covariates": ["plan", "price"]}


def business(size=1500, seed=0, shock=None, shocked=None):
    """Sign-ups over 800 days. From day 730, `shock` multiplies the hazard of the `shocked` plan, or of everyone."""
    rng = np.random.default_rng(seed)
    plan = rng.choice(["basic", "plus", "max"], size, p=[0.55, 0.35, 0.1])
    price, start = rng.normal(30, 5, size).round(2), rng.integers(0, 800, size)
    rate = np.exp(-0.6 * (plan == "plus") + 0.4 * (plan == "max") + 0.04 * (price - 30)) / 600
    life = rng.exponential(1 / rate)
    if shock:
        calm = np.maximum(730 - start, 0)
        is_hit = (life > calm) & ((plan == shocked) if shocked else True)
        life = np.where(is_hit, calm + (life - calm) / shock, life)
    ids = [f"C{number:05}" for number in range(size)]
    return pd.DataFrame({"id": ids, "plan": plan, "price": price, "start": start, "end": start + np.ceil(life)})


def export(everyone, day):
    seen = everyone[everyone["start"] <= day]
    churn = seen["end"] <= day

    def dates(days):
        return (pd.Timestamp(OPENING) + pd.to_timedelta(days, unit="D")).dt.strftime("%Y-%m-%d")

    return seen.assign(
        tenure=(seen["end"].clip(upper=day) - seen["start"]) / MONTH,
        churn=churn.astype(int),
        start=dates(seen["start"]),
        end=dates(seen["end"].where(churn)),
    )


def customers_on(everyone, day):
    """The customer table without the cost of reading a file."""
    seen = everyone[everyone["start"] <= day]
    return Customers(
        facts=Facts(["plan"], [3.0, 6.0, 12.0], 1.0),
        id=seen["id"].reset_index(drop=True),
        row=np.arange(len(seen)) + 1,
        customer=seen.index.to_numpy(),
        duration=((seen["end"].clip(upper=day) - seen["start"]) / MONTH).to_numpy(),
        event=(seen["end"] <= day).to_numpy(),
        numbers={"price": seen["price"].to_numpy()},
        labels={"plan": pd.Categorical(seen["plan"])},
    )


def dated_customers_on(everyone, day):
    customers, seen, opening = customers_on(everyone, day), everyone[everyone["start"] <= day], np.datetime64(OPENING)
    start, end = (opening + days.to_numpy(int) for days in (seen["start"], seen["end"].clip(upper=day)))
    facts = replace(customers.facts, as_of=str(opening + day), method=METHOD)
    return replace(customers, facts=facts, start_date=start, duration=tenure_between(start, end, "months"))


def with_dates(day):
    dates = {"start_date": "start", "end_date": "end", "as_of": OPENING + timedelta(day)}
    return {**dates, "duration": None, "event": None}


def config_for(frame, folder, data=None, **keys):
    folder.mkdir(parents=True, exist_ok=True)
    frame.to_csv(folder / "export.csv", index=False)
    source = {"path": folder / "export.csv", "id": "id", "duration": "tenure", "event": "churn", **(data or {})}
    return Config.model_validate({"data": source, "horizons": [3, 6, 12], "model": MODEL, **keys})


def finished_run(frame, folder, data=None, **keys):
    """A folder with what a comparison reads of a run."""
    config = config_for(frame, folder, data, **keys)
    model_steps = ["fit_cox", "measure_concordance"] if config.model else []
    job = run_steps(config, folder, "read_data", "estimate_curves", "time_churn", *model_steps, *FORECAST_STEPS)
    (folder / "manifest.json").write_text(json.dumps({"config": config.model_dump(mode="json")}))
    return job


class Changes(Tables):
    def __init__(self, job):
        super().__init__({path.name: path for path in (job.folder / "changes").glob("*.csv")})

    @property
    def skipped(self):
        return {row.part: row.reason for row in self.records("skipped")}


def compared(previous, current):
    (current.folder / "work").mkdir(exist_ok=True)
    (current.folder / "work/previous.json").write_text(json.dumps({"run_id": "0001", "path": str(previous.folder)}))
    for stale in (current.folder / "changes").glob("*.csv"):
        stale.unlink()
    return Changes(run_steps(current.config, current.folder, "compare"))

"""The tutorial table and small variations of it. Expected figures in this folder are from R's survival 3.8."""

import pandas as pd
import yaml

from survpipe.config.reader import load_config
from tests.pipeline import TUTORIAL, config_of, run_steps

COVARIATES = ["contract_type", "service_plan", "monthly_charges"]
REFERENCE = {"contract_type": "Annual", "service_plan": "Basic"}


def tutorial():
    return pd.read_csv(TUTORIAL)


def fitted(folder, *steps, frame=None, data=None, keys=None, **model):
    model = {"covariates": COVARIATES, "reference": REFERENCE} | model
    model["reference"] = {name: level for name, level in model["reference"].items() if name in model["covariates"]}
    frame = tutorial() if frame is None else frame
    keys = {"horizons": [6, 24], **(keys or {})}
    config = config_of(frame, folder, {"id": "customer_id", **(data or {})}, model=model, **keys)
    return run_steps(config, folder, "read_data", "fit_cox", *steps)


def simulated(folder, scenario, *steps, customers=1000, lines="", **model):
    """`lines` are pasted under `model:` as a user would, in place of the lines with the same keys."""
    model = {"covariates": COVARIATES, "reference": REFERENCE, "per": {"monthly_charges": 10}} | model
    kept = {key: value for key, value in model.items() if f"  {key}:" not in lines}
    source = {"data": {"simulate": {"scenario": scenario, "customers": customers}}}
    folder.mkdir(exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(source | {"model": kept}) + lines)
    return run_steps(load_config(folder / "config.yaml"), folder, "simulate", "read_data", "fit_cox", *steps)

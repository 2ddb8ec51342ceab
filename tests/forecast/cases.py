"""Customers with a known future, and forecasts of them that skip the files."""

import numpy as np
import pandas as pd

from survpipe.config.schema import Config
from survpipe.data.customers import Customers, Facts
from survpipe.forecast.cox.forecaster import CoxForecaster
from survpipe.forecast.fitting import Entrants
from survpipe.forecast.flexible.learning import learn
from survpipe.forecast.forecast import Forecast
from survpipe.model.estimation import fit_model
from tests.forecast.cox_forecast import CoxForecast
from tests.pipeline import FORECAST_STEPS, config_of, run_steps

COVARIATES = ["contract", "price"]
COX = {"horizon": 3, "method": "cox"}
MODELS = {
    "plain": {},
    "strata": {"strata": ["region"]},
    "periods": {"time_varying": {"contract": [6.5, 14], "price": [10]}},
    "spline": {"splines": {"price": 3}},
    "interaction": {"interactions": [["contract", "price"]]},
    "lasso": {"penalty": {"strength": 0.01}},
    "everything": {
        "strata": ["region"],
        "time_varying": {"contract": [6.5]},
        "splines": {"price": 3},
        "interactions": [["contract", "price"]],
    },
}


def subscribers(n=1500, seed=0, *, whole_months=False, effect=1.0, shape=1.0):
    """Weibull lives, seen for up to 30 months. `life` is the truth that the export does not show."""
    rng = np.random.default_rng(seed)
    monthly, price = rng.random(n) < 0.55, rng.uniform(20, 120, n).round(2)
    rate = 0.025 * np.exp(effect * (0.9 * monthly + 0.008 * (price - 70)))
    life, seen = (rng.exponential(size=n) / rate) ** (1 / shape), rng.uniform(0, 30, n)
    if whole_months:
        life, seen = np.ceil(life), np.floor(seen)
    return pd.DataFrame(
        {
            "id": [f"c{number}" for number in range(n)],
            "contract": np.where(monthly, "Monthly", "Annual"),
            "region": rng.choice(["North", "South", "West"], n),
            "price": price,
            "tenure": np.minimum(life, seen),
            "churn": (life <= seen).astype(int),
            "life": life,
        }
    )


def cox_forecast(frame, model=None, horizon=3.0, **settings):
    """`model` holds changes to the plain model; without it there is no model."""
    customers = Customers(
        facts=Facts(["contract"], [12.0, 24.0], horizon),
        id=frame["id"],
        row=np.arange(1, len(frame) + 1),
        customer=np.arange(len(frame)),
        duration=frame["tenure"].to_numpy(dtype=float),
        event=frame["churn"].to_numpy(dtype=bool),
        revenue=frame["price"].to_numpy(dtype=float),
        numbers={"price": frame["price"].to_numpy(dtype=float)},
        labels={name: pd.Categorical(frame[name]) for name in ("contract", "region")},
    )
    keys = {} if model is None else {"model": {"covariates": COVARIATES, **model}}
    config = Config.model_validate({"data": {}, "forecast": settings, **keys})
    fitted = None if model is None else fit_model(customers, config)
    return CoxForecast(customers, config, CoxForecaster.fit(customers, config, fitted))


def flexible_forecast(frame, model=None, horizon=3.0):
    cox = cox_forecast(frame, model, horizon)
    training = Entrants(cox.customers, cox.config, None, ()).training
    return Forecast(cox.customers, cox.config, learn(training, cox.customers, ()))


def run_forecast(frame, folder, model=None, data=None, **keys):
    keys = {"horizons": [12, 24], "forecast": {"horizon": 3}, **keys}
    if model is not None:
        keys["model"] = {"covariates": COVARIATES, **model}
    config = config_of(frame.drop(columns="life", errors="ignore"), folder, {"id": "id", **(data or {})}, **keys)
    return run_steps(
        config,
        folder,
        "read_data",
        "estimate_curves",
        "time_churn",
        *["fit_cox"] * (model is not None),
        *FORECAST_STEPS,
    )

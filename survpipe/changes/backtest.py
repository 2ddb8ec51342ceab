"""A forecast made from an earlier day of one export, against what followed."""

from contextlib import suppress
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from survpipe.base.errors import NotEstimable
from survpipe.changes.forecast_check import Prediction, check_forecast
from survpipe.changes.outcomes import FollowUp
from survpipe.changes.pairing import Pairing
from survpipe.changes.rewind import rewound
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.data.units import days_in
from survpipe.forecast.outlook import Outlook
from survpipe.model.estimation import fit_model


def backtest(customers: Customers, config: Config, day: date) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table by decile, and the one-row summary. The forecast's horizon is the time from `day` to the export."""
    assert isinstance(config.data.as_of, date)
    elapsed = (config.data.as_of - day).days / days_in(config.data.time_unit)
    then = rewound(customers, config, day)
    then = replace(then, facts=replace(then.facts, forecast_horizon=elapsed))
    model = None
    if config.model:
        # As in a real run, data that cannot support the model are forecast from their curve.
        with suppress(NotEstimable):
            model = fit_model(then, config)
    outlook = Outlook.of(then, config, model)
    if not len(outlook.active):
        raise NotEstimable(f"No customer was active on {day}.")
    rows = np.searchsorted(then.row, outlook.active.row)
    is_history = customers.facts.repeats == "history"
    pairing = Pairing(then.customer, customers.customer) if is_history else Pairing(then.row, customers.row)
    probability = np.where(outlook.scored, outlook.probability, np.nan)
    forecast = Prediction(then, rows, probability, outlook.decile.astype(float), elapsed)
    deciles, summary = check_forecast(forecast, FollowUp.of(then, rows, customers, pairing))
    notes = {"horizon": elapsed, "basis": "model" if model else "curve", "extrapolated": outlook.churn[1].sum()}
    return deciles, summary.assign(**notes, as_of_text=str(day))

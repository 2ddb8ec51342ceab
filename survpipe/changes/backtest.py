"""A forecast made from an earlier day of one export, against what followed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from survpipe.base.errors import NotEstimable
from survpipe.changes.forecast_check import Prediction, check_forecast
from survpipe.changes.outcomes import FollowUp
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.data.rewind import observed, rewound
from survpipe.data.side_tables import SideTable
from survpipe.data.units import tenure_between
from survpipe.forecast.fitting import fit_forecaster
from survpipe.forecast.followed import what_followed
from survpipe.forecast.forecast import Forecast
from survpipe.model.estimation import fit_model


def backtest(
    customers: Customers, config: Config, day: date, tables: Sequence[SideTable] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table by decile, and the one-row summary. The forecast's horizon is the time from `day` to the export."""
    assert isinstance(config.data.as_of, date)
    then = rewound(customers, day)
    if not then.event.any():
        raise NotEstimable(f"Nobody had churned by {day}, so no forecast could have been made. Choose a later day.")
    elapsed = float(tenure_between(np.datetime64(day), np.datetime64(config.data.as_of), config.data.time_unit))
    then = replace(then, facts=replace(then.facts, forecast_horizon=elapsed))
    model = None
    if config.model:
        # As in a real run, data that cannot support the model are forecast from their curve.
        with suppress(NotEstimable):
            model = fit_model(observed(then), config)
    forecaster, _ = fit_forecaster(then, config, model, tables)
    forecast = Forecast(forecaster.prepared(then, tables), config, forecaster)
    if not len(forecast.active):
        raise NotEstimable(f"No customer was active on {day}.")
    seen = FollowUp(*what_followed(forecast.active, customers))
    probability = np.where(forecast.scored, forecast.probability, np.nan)
    prediction = Prediction(then, forecast.rows, probability, forecast.decile.astype(float), elapsed)
    deciles, summary = check_forecast(prediction, seen)
    notes = {
        "horizon": elapsed,
        "basis": "model" if model else "curve",
        "extrapolated": forecast.chances.extrapolated.sum(),
    }
    return deciles, summary.assign(**notes, as_of_text=str(day))

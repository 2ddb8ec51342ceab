"""A forecast made from an earlier day of one export, against what followed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date

import pandas as pd

from survpipe.base.errors import NotEstimable
from survpipe.changes.forecast_check import Prediction, check_forecast
from survpipe.changes.outcomes import FollowUp
from survpipe.changes.pairing import Pairing
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.data.rewind import observed, rewound
from survpipe.data.side_tables import SideTable
from survpipe.data.units import tenure_between
from survpipe.forecast.fitting import fit_forecaster
from survpipe.forecast.forecast import Forecast
from survpipe.model.estimation import fit_model


def backtest(
    customers: Customers, config: Config, day: date, tables: Sequence[SideTable] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table by decile, and the one-row summary. The forecast's horizon is the time from `day` to the export."""
    then = rewound(customers, day)
    if not then.event.any():
        raise NotEstimable(f"Nobody had churned by {day}, so no forecast could have been made. Choose a later day.")
    until = str(customers.facts.observed_until or customers.facts.as_of)
    if (elapsed := float(tenure_between(str(day), until, config.data.time_unit))) <= 0:
        raise NotEstimable(f"The payments that were missed since {day} may still arrive. Choose an earlier day.")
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
    seen = FollowUp.of(then, forecast.rows, customers, Pairing(then.customer, customers.customer))
    prediction, notes = Prediction.by(
        forecaster, forecast.customers, forecast.rows, forecast.decile.astype(float), elapsed, until
    )
    deciles, summary = check_forecast(prediction, seen)
    return deciles, summary.assign(horizon=elapsed, **notes, as_of_text=str(day))

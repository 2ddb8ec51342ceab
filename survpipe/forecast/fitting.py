"""From customers and a config to the forecaster that the run uses."""

from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.forecast.cox.forecaster import CoxForecaster
from survpipe.forecast.interface import Forecaster
from survpipe.model.fitted import FittedModel


def fit_forecaster(customers: Customers, config: Config, model: FittedModel | None) -> Forecaster:
    """`model` is the Cox model of these customers, if there is one."""
    return CoxForecaster.fit(customers, config, model)

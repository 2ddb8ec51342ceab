"""A forecast by the Cox model, with its workings laid open."""

from dataclasses import dataclass
from functools import cached_property

from survpipe.forecast.cox.extended import ExtendedModel
from survpipe.forecast.cox.forecaster import CoxForecaster
from survpipe.forecast.cox.uncertainty import Uncertainty
from survpipe.forecast.forecast import Forecast
from survpipe.model.fitted import Scores


@dataclass(frozen=True, eq=False)
class CoxForecast(Forecast):
    forecaster: CoxForecaster

    @property
    def cox(self) -> ExtendedModel:
        return self.forecaster.extended

    @cached_property
    def scores(self) -> Scores:
        return self.cox.model.score(self.active)

    @cached_property
    def errors(self) -> Uncertainty:
        return self.forecaster.uncertainty(self.cox, self.active, self.value_horizon)

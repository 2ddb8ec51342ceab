"""A forecast by the Cox model, with the workings that the drivers need."""

from dataclasses import dataclass
from functools import cached_property

from survpipe.data.units import tolerance_at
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

    @cached_property
    def observed_horizon(self) -> float:
        """The last horizon inside follow-up, or else its end: a driver's size should not rest on extrapolation."""
        end, horizons = self.cox.model.follow_up.max(), self.customers.facts.horizons
        inside = [horizon for horizon in horizons if horizon <= end + tolerance_at(end)]
        return max(inside, default=float(end) or max(horizons))

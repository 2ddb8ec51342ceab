"""The config's schema. `config/README.md` lists the same keys, and a test keeps the two in step."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from survpipe.config.events import Events
from survpipe.config.forecast import Backtest, Forecast
from survpipe.config.model import Bootstrap, Logrank, Model, Validation
from survpipe.config.monitoring import Alerts, Experiment, Gates
from survpipe.config.section import OneOrMore, Positive, Section
from survpipe.config.source import Data


class Config(Section):
    title: str = Field("Customer churn report", description="The report's title.")
    data: Data = Field(description="Where the customers come from, and what their columns mean.")
    groups: OneOrMore[str] | None = Field(None, description="Columns to compare. Default: the categorical covariates.")
    horizons: Annotated[OneOrMore[Positive], Field(min_length=1, max_length=24)] | None = Field(
        None, description="Up to 24 times at which retention is reported. Default: round times inside follow-up."
    )
    model: Model | None = Field(None, description="The Cox model. Without it the report has curves and tests alone.")
    profiles: dict[str, dict[str, str]] = Field(
        {}, description="`{name: {column: value}}`: customers whose predicted curves the report draws."
    )
    logrank: Logrank = Field(default_factory=Logrank, description="The stratified log-rank test.")
    bootstrap: Bootstrap = Field(default_factory=Bootstrap, description="Bootstrap limits, on request.")
    validation: Validation = Field(default_factory=Validation, description="Cross-validation of the model.")
    forecast: Forecast = Field(default_factory=Forecast, description="The action list and customer value.")
    events: list[Events] = Field([], description="A list of dated side tables, such as usage and tickets.")
    backtest: Backtest | None = Field(None, description="A backtest from a single export.")
    experiment: Experiment | None = Field(None, description="With dates: a campaign's arms against its control.")
    gates: Gates = Field(default_factory=Gates, description="Refusals that protect a scheduled report.")
    alerts: Alerts = Field(default_factory=Alerts, description="Alerts for `summary.json`.")
    segments: str | None = Field(None, description="A column: one more report for each of its levels.")
    seed: int = Field(1, ge=0, description="The seed of every fold, sample, resample and control flag.")

    @model_validator(mode="before")
    @classmethod
    def _trust_without_a_model(cls, keys: Any) -> Any:
        """`model.trusted` may stand alone, and then there is no Cox model."""
        if not (isinstance(keys, dict) and isinstance(keys.get("model"), dict) and set(keys["model"]) == {"trusted"}):
            return keys
        forecast = keys.get("forecast") or {}
        return keys | {"model": None, "forecast": keys["model"] | forecast if isinstance(forecast, dict) else forecast}

    @field_validator("horizons")
    @classmethod
    def _sort_horizons(cls, horizons: list[float] | None) -> list[float] | None:
        return horizons and sorted(set(horizons))

    def with_data(self, **changes: Any) -> Self:
        return self.model_copy(update={"data": self.data.model_copy(update=changes)})

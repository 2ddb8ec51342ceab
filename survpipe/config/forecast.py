"""The sections on the forecast."""

from datetime import date
from typing import Annotated

from pydantic import Field

from survpipe.config.section import Positive, Section, Share


class Forecast(Section):
    horizon: Positive | None = Field(None, description="How far ahead to score customers. Default: the first horizon.")
    control_share: Annotated[float, Field(ge=0, lt=1)] = Field(
        0.0, description="The share of the action list to flag at random as a campaign's control group."
    )
    value_horizon: Positive | None = Field(
        None, description="How far ahead remaining time and customer value are counted. Default: the last horizon."
    )
    discount_rate: Share = Field(0.1, description="The yearly rate at which future revenue is discounted.")


class Backtest(Section):
    as_of: date = Field(description="With dates: forecast from this earlier day, and compare with what followed.")

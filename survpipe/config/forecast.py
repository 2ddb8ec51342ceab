"""The sections on the forecast."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from survpipe.config.section import OneOrMore, Positive, Section, Share


class Forecast(Section):
    method: Literal["auto", "cox"] = Field("auto", description="`auto`, or `cox` to forecast from the Cox model alone.")
    covariates: OneOrMore[str] = Field([], description="More columns for the forecast, which the Cox model leaves out.")
    trusted: OneOrMore[str] = Field([], description="Like `model.trusted`, which is stored here when it stands alone.")
    keep: OneOrMore[str] = Field([], description="Columns to carry to the action list, such as an e-mail address.")
    rank_by: Literal["probability", "revenue"] = Field(
        "probability", description="The action list's order: `probability`, or `revenue` for the revenue at risk."
    )
    horizon: Positive | None = Field(
        None,
        description="How far ahead to score customers. Default: the first of `horizons`, or else four weeks or more.",
    )
    control_share: Annotated[float, Field(ge=0, lt=1)] = Field(
        0.0, description="The share of the action list to flag at random as a campaign's control group."
    )
    value_horizon: Positive | None = Field(
        None, description="How far ahead remaining time and customer value are counted. Default: the last horizon."
    )
    discount_rate: Share = Field(0.1, description="The yearly rate at which future revenue is discounted.")


class Backtest(Section):
    as_of: date = Field(description="With dates: forecast from this earlier day, and compare with what followed.")

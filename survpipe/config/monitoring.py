"""The sections that watch over a scheduled report, and over a campaign."""

from datetime import date

from pydantic import Field

from survpipe.config.section import Section, Share


class Gates(Section):
    max_customer_loss: Share = Field(
        0.02,
        description="The share of known customers who may vanish or have their churn undone. 1 turns off every check "
        "of an export against the last.",
    )


class Alerts(Section):
    retention_drop: Share | None = Field(None, description="Alert when retention at a horizon falls by more than this.")
    concordance_drop: Share | None = Field(None, description="Alert when concordance falls by more than this.")


class Experiment(Section):
    arm: str = Field(description="The column that holds each customer's arm. It is empty for those who take no part.")
    control: str = Field(description="The arm that the others are compared with.")
    start: date = Field(description="The day on which the experiment began.")

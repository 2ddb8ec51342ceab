"""The sections that watch over a scheduled report."""

from pydantic import Field

from survpipe.config.section import Section, Share


class Gates(Section):
    max_customer_loss: Share = Field(
        0.5, description="Refuse an export that lost this share of the last run's customers or more. 1 turns it off."
    )


class Alerts(Section):
    retention_drop: Share | None = Field(None, description="Alert when retention at a horizon falls by more than this.")
    concordance_drop: Share | None = Field(None, description="Alert when concordance falls by more than this.")

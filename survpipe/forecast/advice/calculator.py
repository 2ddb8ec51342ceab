"""The data for the page's calculator."""

import json

from survpipe.forecast.advice.form import form_content
from survpipe.forecast.forecast import Forecast

MOST_BYTES = 250_000


def calculator_json(forecast: Forecast) -> str | None:
    """None if the forecaster reads no column, or is too large for a page."""
    if not (content := forecast.forecaster.calculator()):
        return None
    content = {
        "unit": forecast.config.data.time_unit,
        "horizon": forecast.horizon,
        "form": form_content(forecast),
        **content,
    }
    text = json.dumps(content, separators=(",", ":"), allow_nan=False)
    return text if len(text) <= MOST_BYTES else None

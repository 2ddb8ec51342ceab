"""The flexible forecaster's tables for the page. `templates/calculator-model.js` repeats its sums."""

from typing import TYPE_CHECKING, Any

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.data.units import TIME_TOLERANCE, days_in
from survpipe.forecast.flexible.ahead import DOUBT_PERIODS, LEAST_STAYING
from survpipe.forecast.flexible.inputs import Input
from survpipe.forecast.flexible.pieces import SLACK
from survpipe.forecast.flexible.regression import MOST_LOG_HAZARD
from survpipe.forecast.flexible.trees import STRETCH_ENDS
from survpipe.forecast.renewals import TERM_START
from survpipe.forecast.rounding import short

if TYPE_CHECKING:
    from survpipe.forecast.flexible.forecaster import FlexibleForecaster


def calculator_content(forecaster: "FlexibleForecaster") -> dict[str, Any]:
    layout, side, trees = forecaster.layout, forecaster.side, forecaster.trees
    constant, own, (*shapes, renewals) = layout.split(forecaster.coef)
    content: dict[str, Any] = {
        "method": "flexible",
        "follow_up": forecaster.follow_up,
        "blanks": True,
        "tolerance": TIME_TOLERANCE,
        "slack": SLACK,
        "most_log_hazard": MOST_LOG_HAZARD,
        "least_staying": LEAST_STAYING,
        "doubt_periods": DOUBT_PERIODS,
        "period": forecaster.period.length,
        "constant": constant,
        "inputs": list(map(_table, layout.inputs, own)),
        "bins": layout.bins,
        "shapes": [
            {"source": source, "effect": short(effect)} for source, effect in zip(layout.shapes, shapes, strict=True)
        ],
        "terms": {
            "source": layout.terms.source,
            "length": layout.terms.length.tolist(),
            "notice": layout.terms.notices.tolist(),
            "effect": short(renewals),
        },
        "term_start": TERM_START,
        "phases": list(map(short, forecaster.chance_phases.before)),
        "calendar": short(forecaster.calendar.level if forecaster.calendar else np.zeros(0)),
        "unannounced": list(map(short, forecaster.known_ends.unannounced)) if forecaster.known_ends else [[1, 1]],
    }
    if forecaster.calendar and forecaster.period.name == "month" and forecaster.period.length > 1:
        content["dates"] = {
            "as_of": forecaster.calendar.as_of,
            "unit_days": days_in("month") / forecaster.period.length,
        }
    if trees:
        arrays = {
            name: getattr(trees, name).tolist() for name in ("reads", "roots", "feature", "threshold", "left", "right")
        }
        content["trees"] = arrays | {"value": short(trees.value), "stretch_ends": STRETCH_ENDS.tolist()}
    if side:
        arrays = {name: short(getattr(side, name)) for name in ("overlap", "shift", "slope")}
        content["side"] = arrays | {"inputs": list(map(_table, side.inputs, side.coef))}
    return content


def _table(column: Input, coef: Floats) -> dict[str, Any]:
    return {
        "name": column.name,
        "levels": column.levels,
        "knots": column.knots.tolist(),
        "effect": short(column.design @ coef),
    }

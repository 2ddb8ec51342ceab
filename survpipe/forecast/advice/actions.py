"""The action list: every active customer, highest risk first."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats
from survpipe.forecast.forecast import Forecast


def action_list(forecast: Forecast) -> pd.DataFrame:
    active, probability = forecast.active, forecast.probability

    def if_scored(values: Floats) -> Floats:
        return np.where(forecast.scored, values, np.nan)

    columns: dict[str, Any] = {
        "id": active.id.array,
        "tenure": active.duration,
        "churn_probability": if_scored(probability),
        "extrapolated": forecast.chances.extrapolated,
        "risk_decile": pd.arrays.IntegerArray(forecast.decile, ~forecast.scored),
    }
    if forecast.revenue is not None and active.revenue is not None:
        paid, (time, discounted, _) = np.maximum(active.revenue, 0), forecast.remaining
        columns["revenue"], columns["revenue_at_risk"] = active.revenue, if_scored(paid * probability)
        columns["expected_remaining"], columns["value"] = if_scored(time), if_scored(paid * discounted)
    columns["risk_factors_text"], columns["reason"] = forecast.forecaster.reasons(active, forecast.horizon)
    if share := forecast.config.forecast.control_share:
        columns["control"] = control_flags(active.id, forecast.config.seed, share)
    return pd.DataFrame({name: cells.take(forecast.ranking) for name, cells in columns.items()}, copy=False)


def control_flags(ids: pd.Series, seed: int, share: float) -> Bools:
    """A keyed hash (SipHash) of the id alone, so that a customer keeps their flag from one export to the next."""
    key = hashlib.sha256(str(seed).encode()).hexdigest()[:16]
    return pd.util.hash_array(ids.to_numpy(dtype=object), hash_key=key, categorize=False) / 2.0**64 < share

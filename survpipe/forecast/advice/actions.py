"""The action list: every active customer, highest risk first."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats
from survpipe.forecast.forecast import Forecast
from survpipe.forecast.renewals import next_renewal_date
from survpipe.forecast.silences import last_seen


def action_list(forecast: Forecast) -> pd.DataFrame:
    active, probability, settings = forecast.active, forecast.probability, forecast.config.forecast

    def if_scored(values: Floats) -> Floats:
        return np.where(forecast.scored, values, np.nan)

    columns: dict[str, Any] = {
        "id": active.id.array,
        "tenure": active.duration,
        "churn_probability": if_scored(probability),
        "extrapolated": forecast.chances.extrapolated,
        "risk_decile": pd.arrays.IntegerArray(forecast.decile, ~forecast.scored),
    }
    order = forecast.ranking
    if forecast.revenue is not None and active.revenue is not None:
        paid, (time, discounted, _) = np.maximum(active.revenue, 0), forecast.remaining
        columns["revenue"], columns["revenue_at_risk"] = active.revenue, if_scored(paid * probability)
        columns["expected_remaining"], columns["value"] = if_scored(time), if_scored(paid * discounted)
        if settings.rank_by == "revenue":
            order = order[np.argsort(-columns["revenue_at_risk"][order], kind="stable")]
    columns["risk_factors_text"], columns["reason"] = (
        forecast.scores[name].array for name in ("factors", "why_unscored")
    )
    if settings.control_share:
        columns["control"] = control_flags(active.id, forecast.config.seed, settings.control_share)
    columns["as_of"] = pd.Categorical.from_codes(
        np.zeros(len(active), dtype=np.int8), pd.Index([active.facts.as_of or ""], dtype="str")
    )
    if active.start_date is None:
        columns["next_renewal_tenure"] = forecast.next_renewal
    else:
        columns["next_renewal"] = _as_text(next_renewal_date(active, forecast.terms))
    if active.scheduled_end is not None and not np.isnat(active.scheduled_end).all():
        columns["scheduled_end"] = _as_text(active.scheduled_end)
    if active.visits is not None:
        columns["last_seen"] = _as_text(last_seen(active))
    columns |= {f"chance_{cause}": if_scored(chance) for cause, chance in forecast.by_cause.items()}
    columns |= {f"kept_{name}" if name in columns else name: text.array for name, text in active.kept.items()}
    return pd.DataFrame({name: cells.take(order) for name, cells in columns.items()}, copy=False)


def control_flags(ids: pd.Series, seed: int, share: float) -> Bools:
    """A keyed hash (SipHash) of the id alone, so that a customer keeps their flag from one export to the next."""
    key = hashlib.sha256(str(seed).encode()).hexdigest()[:16]
    return pd.util.hash_array(ids.to_numpy(dtype=object), hash_key=key, categorize=False) / 2.0**64 < share


def _as_text(dates: np.ndarray) -> pd.Categorical:
    days, code = np.unique(dates, return_inverse=True)
    return pd.Categorical.from_codes(code, pd.Index(np.where(np.isnat(days), "", days.astype(str)), dtype="str"))

"""An amount that differs on every invoice takes nothing from the forecaster's samples."""

import numpy as np
import pandas as pd
import pytest

from survpipe.model.spells import without_price_changes
from tests.pipeline import config_of, run_steps

DATA = {"duration": None, "event": None, "id": "id", "rows": "payments", "date": "day", "revenue": "amount"}


def invoices():
    rng = np.random.default_rng(0)
    months = rng.geometric(0.1, 400)
    who, month = np.repeat(np.arange(400), months), np.concatenate([np.arange(each) for each in months])
    day = (np.datetime64("2023-01") + rng.integers(24, size=400)[who] + month).astype("datetime64[D]") + who % 28
    plan = np.where((who % 2 == 0) ^ (month >= 4), "Solo", "Team")
    frame = pd.DataFrame({"id": who, "day": day, "plan": plan, "amount": rng.uniform(20, 30, len(who)).round(2)})
    # Some miss three months and return.
    return frame[(day <= np.datetime64("2024-12-31")) & ~((who % 7 == 0) & (month // 3 == 2))]


def test_usage_amounts_give_the_rows_and_the_trials_of_a_flat_fee(tmp_path, monkeypatch):
    monkeypatch.setattr("survpipe.forecast.trials.MOST_ROWS", 500)
    monkeypatch.setattr("survpipe.forecast.trials.ORIGINS", 1)
    data = DATA | {"as_of": "2024-12-31"}
    usage, flat = (
        run_steps(
            config_of(frame, tmp_path / name, data, groups=["plan"]), tmp_path / name, "read_data", "fit_forecaster"
        )
        for name, frame in {"usage": invoices(), "flat": invoices().assign(amount=25)}.items()
    )
    joined = without_price_changes(usage.customers)
    assert len(usage.customers) > 3 * len(joined)
    for name in ("spell", "entry", "duration", "event", "lapsing"):
        assert np.array_equal(getattr(joined, name), getattr(flat.customers, name))
    assert list(joined.labels["plan"]) == list(flat.customers.labels["plan"])
    found, right = (job.table("forecast_backtests").select_dtypes("number").to_numpy() for job in (usage, flat))
    assert found == pytest.approx(right, nan_ok=True)

"""Small tables for the curve estimators."""

import numpy as np
import pandas as pd


def reference_table():
    """The 60 rows from which the figures of R's survival 3.8 in these tests were computed."""
    i = np.arange(60)
    tenure = (i * 7) % 13 + 1.0 + (i % 3) * 2
    return pd.DataFrame(
        {
            "tenure": tenure,
            "churn": (i * 5) % 7 < 5,
            "entry": np.where(i % 4 == 0, np.minimum(tenure - 1, i % 5), 0),
            "plan": np.array(["a", "b", "c"])[i % 3],
            "region": np.array(["north", "south"])[(i // 4) % 2],
            "revenue": 1.5 + (i * 3) % 11,
            "account": i // 2,
        }
    )


def random_rows(seed, size=200):
    """Duration, event and entry, with ties, late entry and churn at time 0."""
    rng = np.random.default_rng(seed)
    duration = rng.integers(0, 25, size).astype(float)
    entry = np.where((rng.random(size) < 0.4) & (duration > 0), np.floor(duration * rng.random(size)), -np.inf)
    return duration, rng.random(size) < 0.6, entry

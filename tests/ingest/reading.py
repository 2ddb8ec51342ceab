"""Small exports, and a short way to read them."""

import numpy as np
import pandas as pd
import pytest

from survpipe.base.errors import Refusal
from survpipe.config.schema import Config
from survpipe.ingest import read_customers

DURATIONS = {"id": "id", "duration": "tenure", "event": "churn"}
DATES = {"id": "id", "start_date": "start", "end_date": "end", "as_of": "2024-12-31", "time_unit": "days"}


def saved(folder, content, name="export.csv"):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(path, data=DURATIONS, **keys):
    return read_customers(Config.model_validate({"data": {"path": path, **data}, **keys}))


def refusal(path, data=DURATIONS, **keys):
    with pytest.raises(Refusal) as caught:
        read(path, data, **keys)
    return str(caught.value)


def table(rows=None, **columns):
    """Ids, tenures and events around the given columns."""
    index = np.arange(rows or len(next(iter(columns.values()))))
    return pd.DataFrame({"id": index + 1, "tenure": index * 7 % 11 + 1, "churn": (index + 1) % 2, **columns})

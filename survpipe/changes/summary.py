"""The headline figures of both runs, side by side."""

from contextlib import suppress

import numpy as np
import pandas as pd

from survpipe.base.errors import NotEstimable
from survpipe.changes.pairing import Pairing
from survpipe.changes.previous import PreviousRun
from survpipe.data.tables import Tables

_HEADLINES = {
    "customers": "data_summary",
    "subscriptions": "data_summary",
    "events": "data_summary",
    "active": "data_summary",
    "rows_excluded": "data_summary",
    "concordance": "concordance",
}


def headline_changes(previous: PreviousRun, tables: Tables, pairing: Pairing | None) -> pd.DataFrame:
    rows = []
    for measure, table in _HEADLINES.items():
        before = np.nan
        with suppress(NotEstimable):
            before = previous.figure(table, measure)
        rows.append((measure, before, tables[table][measure][0] if table in tables else np.nan))
    if pairing and pairing.is_known:
        old, new = (np.bincount(units, minlength=pairing.size) > 0 for units in (pairing.previous, pairing.current))
        groups = {"new": new & ~old, "vanished": old & ~new, "shared": old & new}
        rows += [(f"{name}_customers", np.nan, members.sum()) for name, members in groups.items()]
    summary = pd.DataFrame(rows, columns=["measure", "previous", "current"])
    summary = summary.dropna(how="all", subset=["previous", "current"])
    return summary.assign(change=summary["current"] - summary["previous"])

"""Which groups account for the gap between the last forecast and what happened."""

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats
from survpipe.changes.outcomes import FollowUp
from survpipe.data.customers import Customers
from survpipe.model.verdicts import with_verdicts


def surprises_by_group(listed: Customers, probability: Floats, seen: FollowUp, elapsed: float) -> pd.DataFrame:
    """A row for each level. The test asks whether it has more or fewer of the leavers than its forecast share."""
    from scipy.special import bdtr, bdtrc

    checked = ~np.isnan(probability) & seen.is_found & ~seen.ran_backwards
    outcomes = pd.DataFrame({"customers": 1, "predicted": probability, "actual": seen.within(elapsed).churned})[checked]
    parts = []
    for name in listed.facts.groups:
        table = outcomes.groupby(listed.labels[name][checked], observed=True).sum().rename_axis("level").reset_index()
        if len(table) < 2 or not (expected := table["predicted"].sum()):
            continue
        actual, leavers, share = table["actual"], table["actual"].sum(), table["predicted"] / expected
        tail = np.minimum(bdtr(actual, leavers, share), bdtrc(actual - 1, leavers, share))
        gaps = {"excess": actual - table["predicted"], "beyond_share": actual - share * leavers}
        parts.append(
            table.assign(level=table["level"].astype(str), **gaps, p_value=np.minimum(2 * tail, 1), variable=name)
        )
    if not parts:
        return pd.DataFrame()
    table = pd.concat(parts, ignore_index=True)
    return with_verdicts(table[["variable", *table.columns.drop("variable")]])

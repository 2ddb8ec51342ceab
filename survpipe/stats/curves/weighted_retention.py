"""The weighted Kaplan-Meier curve, with the infinitesimal-jackknife error that R's `survfit` gives it."""

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.stats.core.risk_set import RiskSet, distinct
from survpipe.stats.curves.product_limit import Curves, Retention, product_limit


def weighted_retention(
    duration: Floats, event: Bools, entry: Floats | None, group: Ints, weight: Floats, customer: Ints, times: Floats
) -> tuple[Ints, Retention]:
    """The groups that have rows, and their retention by time. Weights are positive; errors cluster by customer."""
    risk = RiskSet.build(duration, event, entry, group)
    curves = Curves.of(risk, entry)
    at_risk, churned = risk.at_risk_sum(weight), risk.event_sum(weight)
    # Counts, unlike sums of weights, say exactly when nobody stays.
    hazard = np.where(risk.n_event == risk.n_risk, 1.0, np.minimum(churned / at_risk, 1))
    per_stayer = np.divide(1, at_risk - churned, out=np.zeros(len(hazard)), where=hazard < 1)
    items = curves.items_at(times)
    survival = np.where(items < 0, 1.0, product_limit(hazard, risk.strata)[items])

    groups = len(curves.groups)
    units, unit = distinct(customer * groups + risk.strata.index[risk.slot])
    own_churn = np.where(event, per_stayer[risk.slot], 0.0)
    variance = np.empty(items.shape)
    for column, time in enumerate(times + curves.tolerance):
        exposed = risk.spans.per_row(hazard * per_stayer * (risk.time <= time))
        influence = np.bincount(unit, weight * (exposed - own_churn * (duration <= time)))
        variance[:, column] = np.bincount(units % groups, influence**2, groups)
    return curves.groups, Retention.of(np.where(curves.is_known(times), survival, np.nan), variance)

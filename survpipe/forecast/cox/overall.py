"""Kaplan-Meier curves in the form of a model without covariates, for customers whom no Cox model can score."""

import numpy as np

from survpipe.data.customers import Customers
from survpipe.model.design import Design
from survpipe.model.fitted import FittedModel
from survpipe.stats.core.risk_set import RiskSet


def curve_model(customers: Customers, variable: str = "") -> FittedModel:
    """The overall curve, or one for each level of a column. Its cumulative hazard is -log(survival)."""
    design = Design(())
    if variable:
        design = Design((), (variable,), tuple((level,) for level in customers.labels[variable].categories))
    stratum = design.stratum_of(customers.labels, len(customers))
    known = stratum >= 0
    entry = None if customers.entry is None else customers.entry[known]
    risk = RiskSet.build(customers.duration[known], customers.event[known], entry, stratum[known] if variable else None)
    # Where everyone at risk left, half a customer stays: the curve must go on for those who entered later.
    steps = -np.log1p(-risk.n_event / np.maximum(risk.n_risk, risk.n_event + 0.5))
    return FittedModel(
        design=design,
        coef=np.zeros(0),
        status=np.zeros(0, dtype=str),
        covariance=np.zeros((0, 0)),
        baseline_stratum=risk.stratum.astype(np.intp),
        baseline_time=risk.time,
        baseline_hazard=risk.strata.cumsum(steps),
    )

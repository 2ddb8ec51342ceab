"""Hazard ratios too large to believe. They come from columns that cancel each other, or that hold the outcome."""

import math

import numpy as np

from survpipe.data.customers import Customers
from survpipe.model.covariates import Categorical, values_of
from survpipe.model.fitted import FittedModel

MOST_RATIO = 100.0


def absurd_terms(model: FittedModel, customers: Customers) -> list[str]:
    """Terms with a finite ratio beyond `MOST_RATIO` either way, in rows with no missing value.

    A number's ratio is taken between the quartiles of its effect, so that its unit does not matter.
    """
    values, found = values_of(customers), []
    for term, span in model.design.spans():
        is_ok = model.status[span] == "ok"
        if all(isinstance(covariate, Categorical) for covariate in term.covariates):
            size = np.abs(model.coef[span][is_ok]).max(initial=0)
        else:
            size = np.ptp(np.quantile(model.contribution(term, span, values), [0.25, 0.75], axis=0), axis=0).max()
            size *= not (model.status[span] == "infinite").any()
        if size > math.log(MOST_RATIO):
            found.append(term.name)
    return found

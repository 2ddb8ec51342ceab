"""Our estimates beside those of statsmodels' PHReg. A disagreement fails the run."""

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats
from survpipe.base.errors import NotEstimable
from survpipe.config.model import Model
from survpipe.data.customers import Customers
from survpipe.model.coefficients import column_table
from survpipe.model.fitted import FittedModel
from survpipe.model.folds import sample_of
from survpipe.model.phreg import Reference, check_penalised, fit_phreg, require_room
from survpipe.model.rows import ModelRows, complete_rows
from survpipe.stats.cox.fit import CoxModel, cox_at
from survpipe.stats.cox.penalty import fit_penalised_cox

MOST_ROWS = 10_000
TOLERANCE = 1e-5


class Disagreement(Exception):
    """Two implementations gave different answers, so neither may be reported."""


def cross_check_table(customers: Customers, settings: Model, model: FittedModel, seed: int) -> pd.DataFrame:
    """For a model of these customers. Raises NotEstimable if PHReg cannot check it."""
    customers = complete_rows(customers, settings)
    sample = sample_of(customers, MOST_ROWS, seed)
    if len(sample) < len(customers):  # a sample needs a fit of our own, which would be wasted
        require_room(len(sample), max(int(np.sum(model.status == "ok")), 1))
    rows = ModelRows.of(sample, settings, model.design)
    table = _side_by_side(rows, _our_fit(rows, model, is_sample=len(sample) < len(customers)), model.strength)
    if not table["agrees"].all():
        worst = table.loc[table["difference"].fillna(np.inf).idxmax()]
        raise Disagreement(
            f"survpipe and PHReg disagree on {worst['variable']} {worst['level']}: coefficient {worst['coef']} against "
            f"{worst['phreg_coef']}, standard error {worst['std_error']} against {worst['phreg_std_error']}."
        )
    return table


def _our_fit(rows: ModelRows, model: FittedModel, is_sample: bool) -> CoxModel:
    """The very coefficients that the report shows, unless the check runs on a sample."""
    if not is_sample:
        return cox_at(rows.duration, rows.event, rows.X, model.coef, status=model.status, **rows.risk_options)
    if rows.settings.penalty is None or model.strength is None:
        return rows.fit()
    options = {"l1_ratio": rows.settings.penalty.l1_ratio, "strength": model.strength, **rows.risk_options}
    return fit_penalised_cox(rows.duration, rows.event, rows.X, path=False, **options)


def _side_by_side(rows: ModelRows, ours: CoxModel, strength: float | None) -> pd.DataFrame:
    if rows.settings.penalty is None or strength is None:
        theirs, std_error = fit_phreg(rows, ours), np.sqrt(np.abs(np.diag(ours.model_covariance)))
    else:
        theirs = check_penalised(rows, ours, strength, rows.settings.penalty.l1_ratio)
        std_error = theirs.std_error
    difference = _difference(ours.coef, std_error, theirs)
    if TOLERANCE < difference[~np.isnan(theirs.coef)].max() <= TOLERANCE * theirs.looseness:
        raise NotEstimable(
            "Some columns are so nearly alike that neither program can pin their coefficients down to the tolerance."
        )
    table = column_table(rows.design).drop(columns="period_end")
    table = table.assign(coef=ours.coef, phreg_coef=theirs.coef, std_error=std_error, phreg_std_error=theirs.std_error)
    table = table.assign(rows=len(rows.customers), agrees=difference <= TOLERANCE, difference=difference)
    return table[~np.isnan(theirs.coef)]


def _difference(coef: Floats, std_error: Floats, theirs: Reference) -> Floats:
    in_error = np.where(np.isnan(theirs.std_error), 0.0, np.abs(std_error - theirs.std_error))
    return np.maximum(np.abs(coef - theirs.coef), in_error) * theirs.scale

"""Whether the model gives a numeric covariate the right shape."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats
from survpipe.config.model import Model
from survpipe.data.customers import Customers
from survpipe.model.covariates import Numeric
from survpipe.model.folds import sample_of
from survpipe.model.rows import ModelRows
from survpipe.model.verdicts import verdicts
from survpipe.stats.core.splines import NaturalSpline
from survpipe.stats.cox.fit import ChiSquareTest, CoxFit
from survpipe.stats.cox.neighbours import expected_without, extended
from survpipe.stats.cox.risk import risk_of

FEWEST_VALUES = 10
MOST_ROWS = 50_000
TEST_DF = 4
_ROUNDING = 1e-14  # a direction with less than this share of the sum of squares is not there


@dataclass(frozen=True)
class FormTest:
    """`gap` is the factor by which the freer curve strays from the model's, over the middle 90% of values."""

    test: ChiSquareTest
    gap: float


def rows_for_form(customers: Customers, settings: Model, seed: int) -> ModelRows:
    """Each covariate costs two fits, so many customers are stood in for by a sample."""
    return ModelRows.of(sample_of(customers, MOST_ROWS, seed), settings)


def residuals_without(rows: ModelRows, fit: CoxFit, name: str) -> Floats:
    """Martingale residuals, by customer row, of the model without the covariate and its interactions."""
    dropped = np.zeros(len(fit.coef), dtype=bool)
    for _, span in rows.design.terms_of[name]:
        dropped[span] = True
    return rows.per_source_row(rows.event - expected_without(fit, dropped))


def check_form(rows: ModelRows, fit: CoxFit, covariate: Numeric) -> FormTest | None:
    """A line against a 4-df natural spline, or a spline against one with a further knot between each two."""
    values = rows.customers.numbers[covariate.name]
    if len(np.unique(values)) < FEWEST_VALUES:
        return None
    freer = NaturalSpline.at_quantiles(values, TEST_DF)
    if covariate.knots:
        between = NaturalSpline.at_quantiles(values, 2 * (len(covariate.knots) - 1)).knots[1::2]
        freer = NaturalSpline(tuple(sorted([*covariate.knots, *set(between).difference(covariate.knots)])))
    added = _beyond(freer.basis(values), covariate.encode(values))
    larger = extended(fit, added[rows.source])
    low, high = np.quantile(values, [0.05, 0.95])
    bend = added[(values >= low) & (values <= high)] @ larger.coef
    test = ChiSquareTest.of(2 * (larger.log_likelihood - fit.log_likelihood), max(larger.df, 0))
    return FormTest(test, float(risk_of(np.ptp(bend))) if test.df else np.nan)


def form_table(rows: ModelRows, fit: CoxFit) -> pd.DataFrame:
    records = [
        (name, *result.test, result.gap, "spline" if covariate.knots else "line")
        for name, covariate in numeric_covariates(rows).items()
        if (result := check_form(rows, fit, covariate))
    ]
    table = pd.DataFrame(records, columns=["variable", "chi_square", "df", "p_value", "gap", "shape"])
    verdict = verdicts(table["p_value"].to_numpy(dtype=float), table["gap"].to_numpy(dtype=float))
    return table.assign(verdict=verdict, rows=len(rows.customers))


def numeric_covariates(rows: ModelRows) -> dict[str, Numeric]:
    return {name: covariate for name, covariate in rows.design.covariates.items() if isinstance(covariate, Numeric)}


def _beyond(freer: Floats, current: Floats) -> Floats:
    """Orthogonal columns for the curves that `freer` can make and a constant and `current` cannot."""
    known, lengths, _ = np.linalg.svd(current - current.mean(axis=0), full_matrices=False)
    known = known[:, lengths**2 > _ROUNDING * lengths[0] ** 2]
    rest = freer - freer.mean(axis=0)
    noise = _ROUNDING * np.square(rest).sum()
    rest -= known @ (known.T @ rest)
    sizes, directions = np.linalg.eigh(rest.T @ rest)
    return rest @ directions[:, sizes > noise]

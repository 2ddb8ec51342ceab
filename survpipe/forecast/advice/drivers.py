"""The model's covariates and strata, ranked by what goes with them in customers and in time."""

import numpy as np
import pandas as pd

from survpipe.forecast.advice.comparison import JUST_BEFORE_SIGN_UP, Comparer
from survpipe.forecast.advice.cox_forecast import CoxForecast
from survpipe.forecast.advice.population import Population
from survpipe.forecast.cox.evidence import Evidence
from survpipe.forecast.cox.uncertainty import Uncertainty
from survpipe.forecast.sample import Sample
from survpipe.stats.core.distributions import SIGNIFICANCE
from survpipe.stats.curves.logrank import holm

_STANDARD_CELLS = 50_000  # customers x variables
_FEWEST_STANDARD_ROWS = 1000


def driver_table(forecast: CoxForecast, errors: Uncertainty, evidence: Evidence | None, sample: Sample) -> pd.DataFrame:
    """A row for each variable that takes two values and whose effect is not zero; strong evidence first."""
    model, scored = forecast.cox.model, forecast.scored[sample.rows]
    names = [*model.design.covariates, *model.design.strata_columns]
    active = forecast.active.take(sample.rows[scored])
    comparer = Comparer(
        forecast,
        errors,
        evidence,
        Population.of(model, active, active.duration, sample.weight[scored]),
        _standard(forecast, max(_STANDARD_CELLS // len(names), _FEWEST_STANDARD_ROWS)),
    )
    table = pd.DataFrame(filter(None, map(comparer.row, names)))
    if table.empty:
        return table
    # Variables without a row were looked at too, and count towards the correction.
    p_values = np.r_[table["p_value"], np.ones(len(names) - len(table))]
    table["p_holm"] = holm(p_values)[: len(table)]
    # A rare level can make the variable significant while the two levels compared hardly differ.
    table["strong"] = (table["p_holm"] < SIGNIFICANCE) & (table["time_lost_lower"] > 0)
    table = table.sort_values(["strong", "excess_churners", "time_lost"], ascending=False, kind="stable")
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    return table


def _standard(forecast: CoxForecast, most: int) -> Population:
    """Past and present customers, as if they all signed up today."""
    customers, model = forecast.customers, forecast.cox.model
    rows = np.flatnonzero(customers.is_latest())
    if len(rows) > most:
        rows = np.random.default_rng(forecast.config.seed).permutation(rows)
    # In batches, since most of them may lack a covariate.
    kept, start = rows[:0], 0
    while len(kept) < most and start < len(rows):
        batch = rows[start : 2 * start + most]
        kept, start = np.r_[kept, batch[model.score(customers.take(batch)).usable]], start + len(batch)
    chosen = customers.take(kept[:most])
    return Population.of(model, chosen, np.full(len(chosen), JUST_BEFORE_SIGN_UP), np.ones(len(chosen)))

"""The test of proportional hazards of Grambsch and Therneau (1994), in the exact form of R's `cox.zph`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from survpipe.base.arrays import Floats, Ints
from survpipe.stats.core.risk_set import RiskSet
from survpipe.stats.core.threads import one_blas_thread
from survpipe.stats.cox.fit import ChiSquareTest, CoxModel
from survpipe.stats.cox.information import Information


@dataclass(frozen=True, eq=False)
class PHTest:
    """A test for each term and for all together. One that the data cannot support has df 0 and NaN values.

    `time` holds the distinct event times in ascending order, and `transformed_time` one less the pooled Kaplan-Meier
    curve just before each.
    """

    terms: dict[str, ChiSquareTest]
    overall: ChiSquareTest
    time: Floats = field(repr=False)
    transformed_time: Floats = field(repr=False)


@one_blas_thread()
def proportional_hazards_test(model: CoxModel, terms: Mapping[str, Sequence[int] | Ints] | None = None) -> PHTest:
    """Score tests for adding column x transformed time to the model.

    `terms` maps a name to the columns that are tested together; by default each column is a term. Aliased columns
    are left out, as is a product that the model's own columns already determine. Infinite columns count in the
    degrees of freedom, as in R, but a term without any finite coefficient is not tested.
    """
    time, transformed = _kaplan_meier_transform(model)
    gradient, information = _added_columns(model, time, transformed)

    def test(columns: Sequence[int] | Ints) -> ChiSquareTest:
        chosen = np.array(columns, dtype=np.intp)
        chosen = chosen[(model.status[chosen] != "aliased") & (model.status[chosen] == "ok").any()]
        return ChiSquareTest.of(*information.of(chosen).quadratic_form(gradient[chosen]))

    if terms is None:
        terms = {name: [j] for j, name in enumerate(model.names)}
    by_term = {name: test(columns) for name, columns in terms.items()}
    return PHTest(by_term, test(range(len(model.coef))), time, transformed)


def _kaplan_meier_transform(model: CoxModel) -> tuple[Floats, Floats]:
    outcome = model.outcome
    risk = outcome.risk_set if outcome.strata is None else RiskSet.build(outcome.duration, outcome.event, outcome.entry)
    has_event = risk.n_event > 0
    survival = np.cumprod(1 - risk.n_event[has_event] / risk.n_risk[has_event])
    return risk.time[has_event], 1 - np.append(1, survival[:-1])


def _added_columns(model: CoxModel, time: Floats, transformed: Floats) -> tuple[Floats, Information]:
    """The gradient for the added columns, and the information about them that the model's own columns leave."""
    likelihood, times = model.likelihood, model.times
    if model.outcome.strata is not None:
        transformed = transformed[np.searchsorted(time, model.outcome.risk_set.time[times.risk_slot])]
    g = np.append(transformed, 0)
    factors = [np.ones(times.slots), g, g**2]
    expected = [likelihood.expected, likelihood.expected_times(g), likelihood.expected_times(g**2)]
    own, mixed, added = likelihood.information_times(factors, expected)
    gradient = model.covariates.weighted_sum(
        lambda block: g.take(times.spans.last[block]) * times.event[block] - expected[1][block]
    )
    gradient -= (g * times.count).sum() / times.events * likelihood.gradient  # centres g, as R does
    free = model.status != "aliased"
    explained = own.of(free).whiten(mixed.matrix[free])
    return gradient, Information(added.matrix - explained.T @ explained, added.gross)

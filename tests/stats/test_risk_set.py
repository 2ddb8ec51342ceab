import numpy as np
import pytest

from survpipe.stats.core.risk_set import RiskSet, distinct
from survpipe.stats.core.sorting import stable_order


@pytest.mark.parametrize("strata_count", [1, 3, 60])
@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("decimals", [0, 3])
def test_sums_match_the_definition_even_beside_huge_weights(strata_count, late, decimals):
    rng = np.random.default_rng(strata_count)
    duration = rng.exponential(10, 400).round(decimals)
    event = rng.random(400) < 0.6
    entry = np.where(rng.random(400) < 0.3, -np.inf, (duration - rng.integers(1, 9, 400)).round(3)) if late else None
    strata = 5 * rng.integers(0, strata_count, 400)
    weights = np.exp(rng.normal(0, 40, 400))
    risk = RiskSet.build(duration, event, entry, strata)

    same = risk.stratum[:, None] == strata
    at_risk = same & (duration >= risk.time[:, None]) & (risk.time[:, None] > (entry if late else -np.inf))
    leaves = same & (duration == risk.time[:, None])
    assert list(zip(risk.stratum, risk.time, strict=True)) == sorted(set(zip(strata, duration, strict=True)))
    assert risk.n_risk.tolist() == at_risk.sum(axis=1).tolist()
    assert risk.n_exit.tolist() == leaves.sum(axis=1).tolist()
    assert risk.n_event.tolist() == (leaves & event).sum(axis=1).tolist()
    np.testing.assert_allclose(risk.at_risk_sum(weights), at_risk @ weights, rtol=1e-13)
    np.testing.assert_allclose(risk.event_sum(weights), (leaves & event) @ weights, rtol=1e-13)
    values = np.exp(rng.normal(0, 40, len(risk.time)))
    np.testing.assert_allclose(risk.spans.per_row(values), values @ at_risk, rtol=1e-13)


def test_a_row_is_not_at_risk_at_its_entry_but_is_at_time_zero_without_one():
    risk = RiskSet.build([0, 2, 3], [1, 1, 0], entry=[-np.inf, 0, 2])
    assert risk.n_risk.tolist() == [1, 1, 1]


@pytest.mark.parametrize("unit", [1, 2**58, -1.5, 2.0**-52])
def test_stable_order_is_a_stable_argsort(unit):
    values = 1 + unit * np.random.default_rng(0).integers(0, 9, 500)
    order, ascending = stable_order(values)
    assert order.tolist() == np.argsort(values, kind="stable").tolist()
    assert ascending.tolist() == sorted(values)


@pytest.mark.parametrize(
    "values", [[3.0, -2.0, 3.0], [0.0, 0.5, 1.0], [1e18, 0.0], [True, False], ["b", "a", "b"], [-np.inf, 1.0], []]
)
def test_distinct_is_numpy_unique(values):
    found, places = distinct(np.array(values))
    expected, inverse = np.unique(np.array(values), return_inverse=True)
    assert (found.tolist(), places.tolist()) == (expected.tolist(), inverse.tolist())

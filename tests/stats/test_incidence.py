import numpy as np
import pytest
from numpy.testing import assert_allclose

from survpipe import NotEstimable, aalen_johansen, kaplan_meier


def random_case(seed, rows=60):
    """With ties within and between causes, and late entry."""
    rng = np.random.default_rng(seed)
    duration = rng.integers(1, 12, rows).astype(float)
    entry = np.where(rng.random(rows) < 0.4, np.floor(duration * rng.random(rows)), -np.inf)
    return duration, rng.random(rows) < 0.7, rng.integers(3, size=rows), entry


def by_hand(duration, event, cause, entry, weight, until):
    survival, incidence = 1.0, np.zeros(3)
    for time in np.unique(duration[duration <= until]):
        leaving = np.bincount(cause, weight * event * (duration == time), 3)
        hazard = leaving / weight[(entry < time) & (time <= duration)].sum()
        incidence, survival = incidence + survival * hazard, survival * (1 - hazard.sum())
    return incidence


def test_five_customers_on_paper():
    curve = aalen_johansen([1, 2, 3, 3, 4], [1, 0, 1, 1, 0], ["quit", None, "card", "quit", None])
    assert list(curve.causes) == ["card", "quit"]
    assert_allclose(curve.incidence, [[0, 0, 4 / 15, 4 / 15], [1 / 5, 1 / 5, 7 / 15, 7 / 15]])
    found = curve.at([0.5, 1, 5])
    assert_allclose(found.incidence, [[0, 0, np.nan], [0, 0.2, np.nan]])
    assert_allclose(found.std_error[1], [0, np.sqrt(0.2 * 0.8 / 5), np.nan])


@pytest.mark.parametrize("seed", range(10))
def test_incidences_and_survival_sum_to_one(seed):
    duration, event, cause, entry = random_case(seed)
    curve = aalen_johansen(duration, event, cause, entry=entry)
    assert_allclose(curve.incidence.sum(axis=0) + kaplan_meier(duration, event, entry=entry).survival, 1)
    assert (np.diff(curve.incidence) >= 0).all()


@pytest.mark.parametrize("seed", range(4))
def test_the_error_is_the_jackknife_of_each_customers_weight(seed):
    duration, event, cause, entry = case = random_case(seed)
    customer = np.arange(60) // (1 + seed % 2)
    found = aalen_johansen(duration, event, cause, entry=entry, cluster=customer).at(7)
    assert_allclose(found.incidence, by_hand(*case, np.ones(60), 7))
    nudges = [1e-5 * (customer == each) for each in np.unique(customer)]
    influence = [(by_hand(*case, 1 + nudge, 7) - by_hand(*case, 1 - nudge, 7)) / 2e-5 for nudge in nudges]
    assert_allclose(found.std_error, np.sqrt(np.square(influence).sum(axis=0)), rtol=1e-6)


def test_one_cause_mirrors_kaplan_meier():
    duration, event, _, _ = random_case(1)
    lost, kept = aalen_johansen(duration, event, np.zeros(60)).at([3, 8]), kaplan_meier(duration, event).at([3, 8])
    assert_allclose(
        [lost.incidence[0], lost.lower[0], lost.upper[0]], 1 - np.array([kept.survival, kept.upper, kept.lower])
    )


def test_a_churner_needs_a_cause_and_somebody_must_churn():
    with pytest.raises(ValueError, match="cause is missing at position 2"):
        aalen_johansen([1, 2, 3], [0, 1, 1], [None, "quit", None])
    with pytest.raises(NotEstimable):
        aalen_johansen([1, 2], [0, 0], [None, None])

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from survpipe.stats.curves.bootstrap import bootstrap_limits
from survpipe.stats.curves.kaplan_meier import kaplan_meier

RNG = np.random.default_rng(0)
DURATION, EVENT, CUSTOMER = np.ceil(RNG.exponential(100, 800)), RNG.random(800) < 0.7, np.arange(800)
TIMES = np.array([20.0, 100, 200])


def limits(duration=DURATION, event=EVENT, entry=None, customer=CUSTOMER, times=TIMES, seed=1):
    return bootstrap_limits(duration, event, entry, customer, times, replicates=1000, seed=seed)


def test_agrees_with_greenwood_in_a_large_sample():
    found, curve = limits(), kaplan_meier(DURATION, EVENT)
    assert_allclose([found.lower, found.upper], [curve.at(TIMES).lower, curve.at(TIMES).upper], atol=0.006)
    assert_allclose([found.median_lower, found.median_upper], [curve.median_lower, curve.median_upper], atol=3)


def test_depends_on_the_seed_and_not_on_row_order():
    assert_array_equal(limits().lower, limits(DURATION[::-1], EVENT[::-1]).lower)
    assert not np.array_equal(limits().lower, limits(seed=2).lower)


def test_copies_of_a_customer_do_not_narrow_the_limits():
    copies = limits(np.tile(DURATION, 4), np.tile(EVENT, 4), customer=np.tile(CUSTOMER, 4))
    assert_allclose(copies.lower, limits().lower, atol=0.006)


def test_a_history_is_drawn_whole():
    duration, entry = np.append(DURATION / 2, DURATION), np.append(np.zeros(800), DURATION / 2)
    split = limits(duration, np.append(np.zeros(800, dtype=bool), EVENT), entry, np.tile(CUSTOMER, 2))
    assert_allclose(split.upper, limits().upper, atol=0.006)


def test_what_is_not_reached_is_empty():
    found = limits(event=EVENT & (DURATION < 20), times=np.array([1e6]))
    assert np.isnan([found.lower[0], found.median_lower, found.median_upper]).all()

import numpy as np
import pytest
from numpy.testing import assert_allclose

from survpipe import kaplan_meier, turnbull


def checked_now_and_then(seed, rows, decimals=0):
    """Customers with a mean life of 15, each looked at on a schedule of their own."""
    rng = np.random.default_rng(seed)
    life, checks = rng.exponential(15, rows), np.round(rng.uniform(1, 7, (rows, 6)).cumsum(axis=1), decimals)
    gone_by = np.where(checks >= life[:, None], checks, np.inf).min(axis=1)
    return np.where(checks < life[:, None], checks, 0).max(axis=1), np.where(np.isinf(gone_by), np.nan, gone_by)


def test_five_customers_on_paper():
    # The likelihood is a (a + b) b (b + c) c over (0, 1], (1, 2] and (2, inf), whose maximum has a = c.
    curve = turnbull([0, 0, 1, 1, 2], [1, 2, 2, np.nan, np.nan], replicates=0)
    a = (5 - np.sqrt(5)) / 10  # the root of 5a^2 - 5a + 1
    assert_allclose([curve.start, curve.end], [[0, 1, 2], [1, 2, np.inf]])
    assert_allclose(curve.share, [a, 1 - 2 * a, a], atol=1e-8)
    assert_allclose(curve.at([0, 1, 1.5, 2, 3]).survival, [1, 1 - a, 0.5, a, np.nan], atol=1e-8)
    assert (curve.median, curve.follow_up) == pytest.approx((1.5, 2))


def test_one_check_each_gives_the_shares_gone_pooled_into_order():
    # Gone: 1 of 4 at tenure 1, 3 of 4 at 2, and 2 of 4 at 3.
    check, gone = np.repeat([1.0, 2, 3], 4), np.array([1, 0, 0, 0, 1, 1, 1, 0, 1, 1, 0, 0]) == 1
    curve = turnbull(np.where(gone, 0, check), np.where(gone, check, np.nan))
    assert_allclose(curve.at([1, 2, 3]).survival, [3 / 4, 3 / 8, 3 / 8], atol=1e-8)


@pytest.mark.parametrize("seed", range(8))
def test_exact_intervals_give_kaplan_meier(seed):
    rng = np.random.default_rng(seed)
    duration, event = np.round(rng.exponential(8, 80), seed % 3), rng.random(80) < 0.7
    times, plain = np.arange(0, 60, 0.25), kaplan_meier(duration, event)
    curve = turnbull(duration, np.where(event, duration, np.nan), replicates=0)
    assert_allclose(curve.at(times).survival, plain.at(times).survival, atol=1e-7)
    assert curve.median == pytest.approx(plain.median)


@pytest.mark.parametrize("seed", range(4))
def test_no_other_time_could_raise_the_likelihood(seed):
    seen, gone = checked_now_and_then(seed, 400, decimals=2 * seed)
    curve, gone = turnbull(seen, gone, replicates=0), np.nan_to_num(gone, nan=np.inf)

    def covers(times):
        return (seen[:, None] < times) & (times <= gone[:, None])

    likelihood = covers(curve.end) @ curve.share
    assert curve.share.sum() == pytest.approx(1)
    assert ((1 / likelihood) @ covers(np.r_[seen, gone])).max() / 400 < 1 + 1e-8


def test_the_limits_cover_the_truth():
    times = np.array([6, 12, 18])
    found = [turnbull(*checked_now_and_then(seed, 300), replicates=60).at(times) for seed in range(25)]
    assert np.mean([(each.lower < np.exp(-times / 15)) & (np.exp(-times / 15) < each.upper) for each in found]) > 0.85
    spread = np.std([each.survival for each in found], axis=0)
    assert_allclose(np.mean([each.std_error for each in found], axis=0), spread, rtol=0.35)


def test_the_limits_span_an_interval_in_which_nobody_was_checked():
    curve = turnbull([0] * 600 + [12] * 400, [12] * 600 + [np.nan] * 400)
    found = curve.at(6)
    assert (found.lower, found.survival, found.upper) == pytest.approx((0.37, 0.7, 1), abs=0.01)
    assert (curve.median_lower, curve.median, curve.median_upper) == pytest.approx((0, 10, 12))


def test_gone_before_last_seen_is_refused():
    with pytest.raises(ValueError, match="gone_by is before duration at position 1"):
        turnbull([1, 5], [2, 3])

from dataclasses import FrozenInstanceError

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from survpipe.stats.core.round_times import round_times
from survpipe.stats.curves.kaplan_meier import kaplan_meier
from survpipe.stats.curves.product_limit import Curves, numbers_at_risk
from survpipe.stats.curves.weighted_retention import weighted_retention
from tests.stats.curve_cases import random_rows, reference_table

TABLE = reference_table()


def test_matches_r():
    curve = kaplan_meier(TABLE.tenure, TABLE.churn)
    at = curve.at([3, 7.5, 12])
    assert_allclose(at.survival, [0.914608990148, 0.664065528212, 0.325051365323])
    assert_allclose(at.std_error, [0.0365357144897, 0.0630655446799, 0.0679614577726])
    assert_allclose(at.lower, [0.806877158659, 0.524641293103, 0.198245562653])
    assert_allclose(at.upper, [0.963552632808, 0.771198738553, 0.458227702397])
    assert_allclose(curve.cumulative_hazard[curve.time == 12], 1.0481888008325)
    assert (curve.median, curve.median_lower, curve.median_upper) == (11, 8, 12)
    assert_allclose(curve.rmst(12), [9.064951330411, 0.437314581055])


def test_matches_r_with_late_entry():
    curve = kaplan_meier(TABLE.tenure, TABLE.churn, entry=TABLE.entry)
    at = curve.at([12, 3])
    assert_allclose(at.survival, [0.319286002121, 0.901632653061])
    assert_allclose(at.std_error, [0.0672837087175, 0.0417586198957])
    assert_allclose(curve.rmst(12), [8.948370286638, 0.462841986155])


def test_a_curve_that_reaches_zero_is_known_for_ever():
    curve = kaplan_meier([1, 2, 3, 4], [0, 1, 1, 1])
    at = curve.at([0.5, 1, 99])
    assert_array_equal(at.survival, [1, 1, 0])
    assert_array_equal(at.lower, [1, 1, np.nan])
    assert_allclose(curve.rmst(6), [3, np.sqrt(2) / 3])
    assert_array_equal([curve.median, curve.median_lower, curve.median_upper], [3, 2, np.nan])


def test_nothing_is_claimed_outside_follow_up():
    curve = kaplan_meier([8, 9, 10], [1, 0, 0], entry=[6, 6, 7])
    assert_allclose(curve.at([3, 6, 7, 10 + 1e-9, 10.1]).survival, [np.nan, np.nan, 1, 2 / 3, np.nan])
    assert np.isnan([curve.median, *curve.rmst(11)]).all()


@pytest.mark.parametrize(("event", "median"), [([1, 1, 1, 1], 2.5), ([1, 1, 0, 1], 3), ([1, 1, 0, 0], 2)])
def test_a_rest_at_one_half_gives_the_midpoint_only_if_the_curve_drops_later(event, median):
    assert kaplan_meier([1, 2, 3, 4], event).median == median


def test_churn_at_time_zero_counts_and_the_curve_is_level_across_a_gap():
    curve = kaplan_meier([0, 2, 7, 8], [1, 0, 1, 0], entry=[-np.inf, -np.inf, 5, 5])
    assert_array_equal(curve.n_risk, [2, 1, 2, 1])
    assert_allclose(curve.at([0, 4, 7]).survival, [0.5, 0.5, 0.25])
    assert_allclose(curve.rmst(8)[0], 3.75)


def test_no_churn():
    curve = kaplan_meier([1, 2], [0, 0])
    assert curve.at(2).survival == 1
    assert curve.rmst(2) == (2, 0)
    assert np.isnan(curve.median)


def test_the_result_is_frozen():
    with pytest.raises(FrozenInstanceError):
        kaplan_meier([1], [1]).median = 0


@pytest.mark.parametrize("seed", range(3))
def test_many_groups_at_once_equal_each_alone(seed):
    duration, event, entry = random_rows(seed)
    group, times = np.random.default_rng(seed).integers(0, 30, len(duration)), np.array([0.0, 5, 12.5, 24])
    curves, at_risk = Curves.fit(duration, event, entry, group), numbers_at_risk(times, duration, entry, group, 30)
    for place, level in enumerate(curves.groups):
        rows = group == level
        alone = kaplan_meier(duration[rows], event[rows], entry=entry[rows])
        assert_allclose(curves.at(times).upper[place], alone.at(times).upper)
        assert_allclose(curves.medians()[0][place], alone.median)
        assert_allclose([each[place] for each in curves.restricted_means(15)], alone.rmst(15))
        expected = [np.sum(rows & ((entry < time) | (entry <= 0)) & (time <= duration)) for time in times]
        assert_array_equal(at_risk[level], expected)


def weighted(entry, group, customer):
    columns = TABLE.tenure.to_numpy(), TABLE.churn.to_numpy()
    return weighted_retention(*columns, entry, group, TABLE.revenue.to_numpy(), customer, np.array([5.0, 9]))[1]


def test_weighted_curves_match_r():
    at = weighted(None, np.arange(60) % 3, np.arange(60))
    assert_allclose(at.survival[:, 1], [0.343581746077, 0.553392163212, 0.687214067861])
    assert_allclose(at.std_error[:, 0], [0.1167760132347, 0.0862516113749, 0.0207088711919])
    assert_allclose(at.lower[:, 1], [0.119654948079, 0.275025673110, 0.396644606723])


def test_weighted_curve_matches_r_with_entry_and_clusters():
    at = weighted(TABLE.entry.to_numpy(), np.zeros(60, dtype=int), TABLE.account.to_numpy())
    assert_allclose(at.survival, [[0.833927215087, 0.527283009281]])
    assert_allclose(at.std_error, [[0.0494430975120, 0.0595527867158]])


@pytest.mark.parametrize(
    ("last", "unit", "times"),
    [
        (72, "months", [0, 12, 24, 36, 48, 60, 72]),
        (35.9, "months", [0, 6, 12, 18, 24, 30]),
        (0.7, "months", [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]),
        (40, "years", [0, 5, 10, 15, 20, 25, 30, 35, 40]),
        (0, "days", [0]),
    ],
)
def test_round_times(last, unit, times):
    assert round_times(last, unit, 9).tolist() == times

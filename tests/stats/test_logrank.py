from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from survpipe.stats.core.risk_set import RiskSet
from survpipe.stats.curves import logrank
from survpipe.stats.curves.logrank import holm, logrank_test, pairwise_chi_squares
from tests.stats.curve_cases import random_rows, reference_table

TABLE = reference_table()


def brute_force(duration, event, entry, group, strata):
    member = group[:, None] == np.unique(group)
    excess, variance = 0, 0
    for stratum, time in set(zip(strata[event], duration[event], strict=True)):
        at_risk = (strata == stratum) & (entry < time) & (time <= duration)
        churned = at_risk & event & (duration == time)
        n, d, share = at_risk.sum(), churned.sum(), member[at_risk].mean(axis=0)
        excess += member[churned].sum(axis=0) - d * share
        variance += d * (n - d) / max(n - 1, 1) * (np.diag(share) - np.outer(share, share))
    return excess @ np.linalg.pinv(variance, 1e-10) @ excess, np.linalg.matrix_rank(variance, 1e-10)


def test_matches_r():
    test = logrank_test(TABLE.tenure, TABLE.churn, TABLE.plan)
    assert_allclose([test.chi_square, test.df, test.p_value], [8.5949481827384, 2, 0.0136028752741])
    assert_allclose(test.expected, [8.7470492895697, 12.8860052055767, 21.3669455048536])
    assert list(test.levels) == ["a", "b", "c"]


def test_matches_r_with_strata_and_entry():
    columns = TABLE.tenure, TABLE.churn, TABLE.plan
    assert_allclose(logrank_test(*columns, strata=TABLE.region).chi_square, 5.24232839779)
    # survdiff takes no entry; this is the score test of coxph with exact ties, which is the same statistic.
    assert_allclose(logrank_test(*columns, strata=TABLE.region, entry=TABLE.entry).chi_square, 4.98092823703)


@pytest.mark.parametrize("levels", [2, 7, 60])
def test_matches_a_brute_force_sum_whatever_the_block_size(levels, monkeypatch):
    monkeypatch.setattr(logrank, "_BLOCK_CELLS", 200)
    duration, event, entry = random_rows(levels)
    rng = np.random.default_rng(0)
    group, strata = rng.integers(0, levels, len(duration)), rng.integers(0, 3, len(duration))
    test = logrank_test(duration, event, group, entry=entry, strata=strata)
    assert_allclose([test.chi_square, test.df], brute_force(duration, event, entry, group, strata))


def test_levels_nested_in_strata_are_compared_only_within_them():
    duration, event, _ = random_rows(1, 20_000)
    group = np.arange(20_000) % 6
    test = logrank_test(duration, event, group, strata=group // 2)
    parts = [logrank_test(duration[rows], event[rows], group[rows]) for rows in (group // 2 == k for k in range(3))]
    assert test.df == 3
    assert_allclose(test.chi_square, sum(part.chi_square for part in parts))
    assert logrank_test(duration, event, group, strata=group).df == 0


def test_a_level_never_at_risk_at_a_churn_adds_no_degree_of_freedom():
    test = logrank_test([1, 2, 3, 0.5], [1, 1, 0, 0], ["a", "b", "b", "c"])
    assert_allclose([test.chi_square, test.df], [2, 1])


@pytest.mark.parametrize(("event", "group"), [([1, 0], "aa"), ([0, 0], "ab"), ([1, 1], "ab")])
def test_nothing_to_compare(event, group):
    test = logrank_test([1, 1], event, list(group))
    assert_array_equal([test.chi_square, test.df, test.p_value], [np.nan, 0, np.nan])


def test_each_pair_is_tested_on_its_own_rows():
    duration, event, entry = random_rows(4)
    group = np.arange(len(duration)) % 5
    pairs = [np.isin(group, pair) for pair in combinations([0, 2, 4], 2)]
    alone = [logrank_test(duration[rows], event[rows], group[rows], entry=entry[rows]).chi_square for rows in pairs]
    assert_allclose(pairwise_chi_squares(RiskSet.build(duration, event, entry), group, np.array([0, 2, 4])), alone)


def test_holm_skips_what_was_not_tested():
    assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03, 0.9])), [0.09, np.nan, 0.04, 0.09, 0.9])

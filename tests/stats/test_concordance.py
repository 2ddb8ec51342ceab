import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import kendalltau

from survpipe import concordance
from survpipe.stats.metrics.inversions import greater_before
from tests.stats.cox_cases import patterned, rows_of, simulated, split_at


def every_pair(duration, event, score, entry=-np.inf, strata=0):
    strata, time = np.broadcast_to(strata, len(score)), duration[:, None]
    at_risk = event[:, None] & (strata[:, None] == strata) & (entry < time) & (time <= duration)
    together = at_risk & event & (time == duration)
    compared, sign = at_risk & ~together, np.sign(score[:, None] - score)
    credit = compared * (sign + 1) / 2
    index = credit.sum() / compared.sum()
    pull = (credit - index * compared) / compared.sum()
    counts = [(compared & (sign == value)).sum() for value in (1, -1, 0)]
    ties = [(together & (sign > 0)).sum(), np.triu(together & (sign == 0), 1).sum()]
    return [index, np.linalg.norm(pull.sum(axis=0) + pull.sum(axis=1)), *counts, *ties]


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("strata", [0, 3, 100])
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("column", [0, 2])
def test_matches_a_comparison_of_every_pair(late, strata, whole, column):
    data = simulated(0, 400, late=late, strata=strata, whole=whole)
    data["score"] = data.pop("X")[:, column]
    assert_allclose(list(vars(concordance(**data)).values()), every_pair(**data), rtol=1e-12)


def test_scores_that_differ_in_the_last_digit_are_not_tied():
    data = simulated(1, 400)
    data["score"] = (1 + data.pop("X")[:, 2] * 2.0**-52) * np.resize([1, -1, 0, 1e300, -0.0], 400)
    assert_allclose(list(vars(concordance(**data)).values()), every_pair(**data), rtol=1e-12)


def test_matches_r_with_entry_strata_and_clusters():
    data = patterned()
    found = concordance(score=data.pop("X")[:, 2], **data)
    assert_allclose(list(vars(found).values()), [0.5039447732, 0.04973778253, 170, 166, 171, 11, 2])


def test_splitting_a_customers_row_changes_nothing():
    data = simulated(2)
    data["score"] = data.pop("X")[:, 0]
    pieces, source = split_at(data, 5)
    assert vars(concordance(**pieces, cluster=source)) == pytest.approx(vars(concordance(**data)))


def test_counts_pass_32_bits_and_the_error_can_be_skipped():
    time = np.arange(100_000)
    found = concordance(time, np.ones(100_000), -time, std_error=False)
    assert (found.concordance, found.concordant, found.discordant) == (1, 4_999_950_000, 0)
    assert np.isnan(found.std_error)


@pytest.mark.parametrize(("event", "tied_time"), [([0, 0], 0), ([1, 1], 1)])
def test_without_comparable_pairs_there_is_no_index(event, tied_time):
    found = concordance([3, 3], event, [1, 2])
    assert np.isnan([found.concordance, found.std_error]).all()
    assert found.tied_time == tied_time


def test_many_rows_agree_with_kendalls_tau():
    rng = np.random.default_rng(0)
    time = rng.permutation(300_000)
    score = rng.normal(-time, 100_000)
    assert concordance(time, np.ones(300_000), score).concordance == pytest.approx((1 - kendalltau(time, score)[0]) / 2)


def test_copies_in_strata_multiply_the_pairs_and_shrink_the_error():
    data = simulated(3, late=True)
    data["score"] = data.pop("X")[:, 2]
    copies = rows_of(data, np.tile(np.arange(150), 1600)) | {"strata": np.arange(1600).repeat(150)}
    expected = np.multiply(every_pair(**data), [1, 1 / 40, *[1600] * 5])
    assert_allclose(list(vars(concordance(**copies)).values()), expected, rtol=1e-10)


@pytest.mark.parametrize("largest", [1, 64, 65, 5000, 300_000])
def test_greater_before_counts_at_every_depth(largest):
    rng = np.random.default_rng(largest)
    keys, sign = rng.integers(0, largest, 700), rng.integers(-1, 2, 700)
    expected = np.tril(keys > keys[:, None]) @ sign
    assert greater_before(keys, sign > 0, sign < 0).tolist() == expected.tolist()

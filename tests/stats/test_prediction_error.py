import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sksurv.metrics import brier_score, cumulative_dynamic_auc
from sksurv.util import Surv

from survpipe.stats.curves.kaplan_meier import kaplan_meier
from survpipe.stats.metrics.prediction_error import Outcomes, risk_bins
from tests.stats.curve_cases import random_rows


@pytest.mark.parametrize("horizon", [0.3, 1.0])
def test_matches_scikit_survival(horizon):
    rng = np.random.default_rng(0)
    risk = rng.integers(1, 20, 400) / 20
    churn, seen = rng.exponential(1 / risk), rng.uniform(0, 3, 400)
    duration, event = np.minimum(churn, seen), churn < seen
    y, outcomes = Surv.from_arrays(event, duration), Outcomes.at(horizon, duration, event)
    assert_allclose(outcomes.auc(risk, np.zeros(400, dtype=int)), cumulative_dynamic_auc(y, y, risk, horizon)[0][0])
    assert_allclose(outcomes.brier(risk), brier_score(y, y, 1 - risk, horizon)[1][0])


@pytest.mark.parametrize("horizon", [0, 7, 7.5, 24])
def test_with_ties_the_weights_give_back_kaplan_meier_up_to_the_last_time(horizon):
    duration, event, _ = random_rows(0)
    outcomes = Outcomes.at(horizon, duration, event)
    assert_allclose(outcomes.weight.mean(), 1)
    assert_allclose(np.mean(outcomes.weight * ~outcomes.churned), kaplan_meier(duration, event).at(horizon).survival)


def test_auc_pairs_stay_within_folds():
    outcomes = Outcomes(np.array([True, False, True, False, False]), np.array([2.0, 1, 1, 1, 1]))
    assert_allclose(outcomes.auc(np.array([0.2, 0.1, 0.8, 0.8, 0.9]), np.array([0, 0, 1, 1, 1])), (2 + 0.5) / 4)


def test_auc_needs_a_churner_and_a_stayer():
    assert np.isnan(Outcomes(np.zeros(2, dtype=bool), np.ones(2)).auc(np.array([0.1, 0.2]), np.zeros(2, dtype=int)))


def test_bins_are_equal_and_ignore_a_shift_between_folds():
    fold, risk = np.arange(100) % 2, np.arange(100) / 1000
    assert_array_equal(risk_bins(risk + fold / 2, fold, 10, seed=1), np.arange(100) // 10)

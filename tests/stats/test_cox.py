from math import log, sqrt
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survpipe
from survpipe import NotEstimable, cox_at, fit_cox
from tests.stats.cox_cases import brute_force, patterned, rows_of, simulated, split_at

# R survival 3.8 on `patterned()`: coxph(Surv(entry, duration, event) ~ X + strata(strata) + cluster(cluster)).
FROM_R = {
    "efron": {
        "coef": [0.03103062311, 0.6772303111, 0.007918131449],
        "std_error": [0.1937243609, 0.3429947561, 0.08090166551],
        "log_likelihood": [-104.6271949, -102.6860101],
        "wald_and_score": [4.151176651, 4.283686462],
        "deviance": [1.085646045, -1.262426018, 0.1804714022],
        "dfbeta": [-0.0452021207, 0.0340421576, -0.01397927327],
        "ph": [0.5042431043, 0.2325429752, 0.1269694994, 0.7401993074],
        "hazard": [0.9036485674, 0.5148727845],
        "hazard_error": [0.4098984955, 0.3269891461],
    },
    "breslow": {
        "coef": [0.0325596485, 0.6513700219, 0.003537925156],
        "std_error": [0.1896215268, 0.337174983, 0.07992941162],
        "log_likelihood": [-106.0191396, -104.2048024],
        "wald_and_score": [4.011761147, 3.985711413],
        "deviance": [1.088928331, -1.268203233, 0.166991493],
        "dfbeta": [-0.0454259154, 0.03533372984, -0.01380840899],
        "ph": [0.5947469638, 0.305260669, 0.1064827877, 0.8642162738],
        "hazard": [0.8765380648, 0.5034379252],
        "hazard_error": [0.3999620883, 0.3210164727],
    },
}


def inference(fit):
    ph = survpipe.proportional_hazards_test(fit)
    tests = [*fit.tests.values(), *ph.terms.values(), ph.overall]
    return np.r_[fit.coef, fit.std_error, fit.log_likelihood, [test.statistic for test in tests]]


# Three customers: x = 1 and x = 0 churn together, and another x = 0 stays. With r = exp(coef), Breslow's likelihood is
# r / (r + 2)^2, greatest at r = 2. Efron's is r / ((r + 2)(r + 3) / 2), greatest at r = sqrt(6).
def test_breslow_on_paper():
    fit = fit_cox([1, 1, 2], [1, 1, 0], [1, 0, 0], ties="breslow")
    assert_allclose([fit.coef[0], fit.std_error[0]], [log(2), sqrt(2)], rtol=1e-8)
    assert_allclose([fit.log_likelihood_null, fit.log_likelihood], [log(1 / 9), log(1 / 8)])
    assert fit.tests["score"].statistic == pytest.approx((1 / 3) ** 2 / (4 / 9))
    assert_allclose(survpipe.baseline_hazard(fit).cumulative_hazard, [1 / 2, 1 / 2])
    assert_allclose(survpipe.martingale_residuals(fit), [0, 1 / 2, -1 / 2], atol=1e-12)


def test_efron_on_paper():
    fit, r = fit_cox([1, 1, 2], [1, 1, 0], [1, 0, 0]), sqrt(6)
    information = 2 * r / (r + 2) ** 2 + 3 * r / (r + 3) ** 2
    assert_allclose([fit.coef[0], fit.std_error[0]], [log(r), information**-0.5], rtol=1e-8)
    assert_allclose([fit.log_likelihood_null, fit.log_likelihood], [log(1 / 6), log(2 * r / (r + 2) / (r + 3))])
    hazard, own = 1 / (r + 2) + 2 / (r + 3), 1 / (r + 2) + 1 / (r + 3)
    assert_allclose(survpipe.baseline_hazard(fit).cumulative_hazard, [hazard, hazard])
    assert_allclose(survpipe.martingale_residuals(fit), [1 - r * own, 1 - own, -hazard], atol=1e-12)


@pytest.mark.parametrize("ties", FROM_R)
def test_matches_r_with_ties_entry_strata_and_clusters(ties):
    fit = fit_cox(**patterned(), ties=ties)
    ph = survpipe.proportional_hazards_test(fit)
    error = survpipe.baseline_error(fit, [0, 0, 1], rows=np.array([4, 24]))
    found = {
        "coef": fit.coef,
        "std_error": fit.std_error,
        "log_likelihood": [fit.log_likelihood_null, fit.log_likelihood],
        "wald_and_score": [fit.tests["wald"].statistic, fit.tests["score"].statistic],
        "deviance": survpipe.deviance_residuals(fit)[:3],
        "dfbeta": survpipe.dfbeta(fit)[0],
        "ph": [test.statistic for test in [*ph.terms.values(), ph.overall]],
        "hazard": survpipe.baseline_hazard(fit, [1, 1, 2]).cumulative_hazard[[4, 24]],
        "hazard_error": error.std_error([1, 1, 1], fit.coef, fit.covariance),
    }
    for name, expected in FROM_R[ties].items():
        assert_allclose(found[name], expected, rtol=1e-7, err_msg=name)


def test_the_tutorial_figures():
    table = pd.read_csv(Path(__file__).parents[1] / "data/tutorial.csv")
    X = pd.get_dummies(table[["monthly_charges", "contract_type", "service_plan"]], drop_first=True)
    fit = fit_cox(table["tenure"], table["churn"], X)
    assert fit.names == tuple(X.columns)
    assert (fit.n, fit.events, fit.converged) == (1000, 634, True)
    assert_allclose(fit.coef, [0.00828191791125, 0.490424196066, -0.50469897142, -0.113129516149], rtol=1e-9)
    assert_allclose(fit.std_error, [0.00117043854654, 0.0927885006603, 0.100007638619, 0.0942813598892], rtol=1e-8)
    monthly = [fit.hazard_ratio[1], fit.lower[1], fit.upper[1], fit.p_value[1]]
    assert_allclose(monthly, [1.63300878896, 1.3614660221, 1.95871043532, 1.25431450455e-07], rtol=1e-6)
    assert_allclose([test.statistic for test in fit.tests.values()], [107.606474124, 104.636561225, 106.173985642])
    ph = survpipe.proportional_hazards_test(fit, {"plan": [2, 3]})
    assert_allclose(
        [ph.terms["plan"], ph.overall], [(2.77642938137, 2, 0.249520378272), (3.42629783113, 4, 0.489173036725)]
    )
    pairs = survpipe.concordance(table["tenure"], table["churn"], fit.linear_predictor())
    assert_allclose(list(vars(pairs).values()), [0.618263794726, 0.0119760574329, 250321, 154555, 7, 900, 0])


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("strata", [0, 20])
@pytest.mark.parametrize("whole", [False, True])
def test_the_fit_is_the_maximum_of_the_definition(ties, late, strata, whole):
    data = simulated(1, late=late, strata=strata, whole=whole)
    fit = fit_cox(**data, ties=ties)
    found = brute_force(fit.coef, **data, ties=ties)
    assert_allclose(found.gradient, 0, atol=1e-9)
    assert fit.log_likelihood == pytest.approx(found.value, rel=1e-13)
    assert_allclose(fit.covariance, np.linalg.inv(found.information), rtol=1e-6)
    assert_allclose(survpipe.score_residuals(fit), found.score_residuals, atol=1e-11)
    scaled = survpipe.schoenfeld_residuals(fit, scaled=True)
    assert_allclose(scaled.residuals, fit.coef + fit.events * found.schoenfeld[scaled.rows] @ fit.covariance, atol=1e-9)
    assert scaled.time.tolist() == [step.time for step in found.steps]


@pytest.mark.parametrize("seed", range(3))
def test_shuffling_shifting_scaling_and_splitting_change_nothing(seed):
    data = simulated(seed, late=True, strata=3) | {"cluster": np.arange(150) // 2}
    expected = inference(fit_cox(**data))
    shuffled = rows_of(data, np.random.default_rng(seed).permutation(150))
    for variant in (shuffled, data | {"X": data["X"] + [1e4, -7, 1.7e9]}, split_at(split_at(data, 4)[0], 7.5)[0]):
        assert_allclose(inference(fit_cox(**variant)), expected, rtol=1e-6)
    scale = np.array([1e-9, 1e12, -3])
    rescaled = inference(fit_cox(**data | {"X": data["X"] * scale}))
    assert_allclose(rescaled * np.r_[scale, np.abs(scale), np.ones(8)], expected, rtol=1e-6)


def test_times_that_differ_by_rounding_are_tied():
    data = simulated(2, late=True)
    noise = np.random.default_rng(0).uniform(0, 1e-10, (2, 150))
    noisy = data | {"duration": data["duration"] + noise[0], "entry": data["entry"] + noise[1]}
    assert_allclose(inference(fit_cox(**noisy)), inference(fit_cox(**data)), rtol=1e-9)


def test_the_score_test_of_one_binary_covariate_without_ties_is_the_log_rank_test():
    data = simulated(3, whole=False)
    group = data.pop("X")[:, 1]
    logrank = survpipe.logrank_test(**data, group=group)
    assert_allclose(fit_cox(**data, X=group).tests["score"], (logrank.chi_square, 1, logrank.p_value), rtol=1e-10)


@pytest.mark.parametrize("copies", [1, 3])
def test_95_percent_limits_cover_the_truth(copies):
    """With every customer copied, only the sandwich estimate can get this right."""
    source, ratios, covered = np.arange(300).repeat(copies), np.exp([0.5, -0.5, 0.2]), []
    for seed in range(600):
        fit = fit_cox(**rows_of(simulated(seed, 300, whole=False), source), cluster=source if copies > 1 else None)
        covered.append((fit.lower < ratios) & (ratios < fit.upper))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("start", [[0.5, -0.5, 0.2], [np.nan, 0, 0], [500, -900, 40]])
def test_the_start_does_not_matter(start):
    data = simulated(4)
    assert_allclose(inference(fit_cox(**data, start=start)), inference(fit_cox(**data)), rtol=1e-7)


def test_a_model_is_rebuilt_from_its_coefficients():
    data = simulated(5, late=True, strata=2)
    data["X"] = data["X"][:, [0, 0, 1]]
    fit = fit_cox(**data)
    model = cox_at(**data, coef=fit.coef)
    assert model.status.tolist() == ["ok", "aliased", "ok"]
    assert np.array_equal(model.coef, fit.coef, equal_nan=True)
    assert np.array_equal(survpipe.martingale_residuals(model), survpipe.martingale_residuals(fit))
    assert_allclose(model.model_covariance, fit.covariance, rtol=1e-6)


def test_without_columns_the_baseline_is_nelson_aalen():
    fit = fit_cox([0, 2, 2, 3], [1, 1, 0, 1], np.empty((4, 0)), cluster=[1, 1, 2, 2])
    assert_allclose(survpipe.baseline_hazard(fit).cumulative_hazard, np.cumsum([1 / 4, 1 / 3, 1]))
    assert fit.log_likelihood == fit.log_likelihood_null == pytest.approx(-log(12))
    assert survpipe.dfbeta(fit).shape == (4, 0)
    assert fit.tests["wald"].df == survpipe.proportional_hazards_test(fit).overall.df == 0


@pytest.mark.parametrize("rows", [0, 3])
def test_no_events_is_not_estimable(rows):
    with pytest.raises(NotEstimable, match="no events"):
        fit_cox(np.ones(rows), np.zeros(rows), np.ones((rows, 2)))


def test_identical_rows_get_identical_scores():
    rng = np.random.default_rng(0)
    X, coef = np.tile(rng.normal(size=37), (1003, 1)), rng.normal(size=37)
    assert np.unique(survpipe.linear_predictor(X, coef, origin=np.ones(37))) == pytest.approx([(X[0] - 1) @ coef])


def test_results_do_not_depend_on_threads_or_memory_order(monkeypatch):
    data = simulated(6, 140_000, late=True, strata=3)

    def everything(threads, order):
        monkeypatch.setenv("SURVPIPE_THREADS", threads)
        fit = fit_cox(**data | {"X": np.asarray(data["X"], order=order)})
        pairs = survpipe.concordance(data["duration"], data["event"], fit.linear_predictor())
        return np.r_[inference(fit), survpipe.dfbeta(fit).ravel(), pairs.concordance, pairs.std_error]

    assert np.array_equal(everything("1", "F"), everything("3", "C"))


def test_many_blocks_of_rows_give_what_one_does():
    """A thousand copies of the data, each in its own stratum, multiply the information by a thousand."""
    data = simulated(7, late=True, whole=False)
    copies = rows_of(data, np.tile(np.arange(150), 1000)) | {"strata": np.arange(1000).repeat(150)}
    factor = np.r_[np.ones(3), np.full(3, 1000**-0.5), np.full(8, 1000)]
    assert_allclose(inference(fit_cox(**copies)), inference(fit_cox(**data)) * factor, rtol=1e-6)

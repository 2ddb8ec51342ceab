"""The short cuts for wide and long models, against the plain fits that they stand in for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from survpipe import baseline_hazard, cox_at, dfbeta, fit_cox, fit_penalised_cox, schoenfeld_residuals, score_residuals
from survpipe.stats.core.stretches import Stretches
from survpipe.stats.cox.covariates import SparseCovariates, linear_predictor
from survpipe.stats.cox.neighbours import expected_without, extended


def wide_case(rows=2500):
    """Two numbers and 119 indicators, with ties, late entry and strata."""
    rng = np.random.default_rng(0)
    numbers, level = rng.normal(size=(rows, 2)) + np.array([0, 2000]), rng.integers(120, size=rows)
    X = np.column_stack([numbers, level[:, None] == np.arange(1, 120)])
    duration = np.ceil(rng.exponential(20 * np.exp(-0.5 * numbers[:, 0] - 0.2 * numbers[:, 0] ** 2 - level / 200)))
    entry = np.where(rng.random(rows) < 0.3, np.floor(duration * rng.random(rows)), -np.inf)
    return (duration, rng.random(rows) < 0.8), X, {"entry": entry, "strata": rng.integers(2, size=rows)}


def test_sparse_products_give_the_dense_fit(monkeypatch):
    outcome, X, options = wide_case()
    quick = fit_cox(*outcome, X, **options)
    for module in ("covariates", "information", "newton"):
        monkeypatch.setattr(f"survpipe.stats.cox.{module}.WIDE", 1000)
    plain = fit_cox(*outcome, X, **options)
    assert isinstance(quick.covariates, SparseCovariates)
    assert_allclose([quick.coef, quick.std_error], [plain.coef, plain.std_error], rtol=1e-6, atol=1e-9)
    assert quick.tests["score"].statistic == pytest.approx(plain.tests["score"].statistic)


def test_neighbouring_models_equal_fresh_fits():
    outcome, X, options = wide_case()
    fit = fit_cox(*outcome, X, **options)
    smaller = fit_cox(*outcome, X[:, 1:], **options)
    assert_allclose(expected_without(fit, np.arange(X.shape[1]) == 0), smaller.likelihood.expected, rtol=1e-6)
    assert_allclose(fit.likelihood.information_columns([0, 5]), fit.likelihood.information.matrix[:, [0, 5]], atol=1e-8)

    added = np.column_stack([X[:, 0] ** 2, 2 * X[:, 0] + X[:, 7], np.sin(X[:, 1])])
    found, larger = extended(fit, added), fit_cox(*outcome, np.column_stack([X, added]), **options)
    assert (found.df, found.log_likelihood) == (2, pytest.approx(larger.log_likelihood, abs=1e-7))
    assert_allclose(found.coef, np.nan_to_num(larger.coef[-3:]), atol=1e-7)


@pytest.mark.parametrize("reference", [False, True], ids=["other levels", "the reference"])
def test_neighbours_of_a_model_with_levels_without_churn_equal_fresh_fits(reference, monkeypatch):
    (duration, event), X, options = wide_case()
    outcome = duration, event & (X[:, 2:].any(axis=1) if reference else ~X[:, 5:9].any(axis=1))
    fit = fit_cox(*outcome, X, **options)
    assert (fit.status == "infinite").sum() == (119 if reference else 4)
    if not reference:
        monkeypatch.delattr("survpipe.stats.cox.neighbours.fit_cox")
    for dropped in np.arange(X.shape[1]) == np.array([[0], [5]]):
        smaller = fit_cox(*outcome, X[:, ~dropped], **options)
        assert_allclose(expected_without(fit, dropped), smaller.likelihood.expected, rtol=1e-6, atol=1e-7)

    added = np.column_stack([X[:, 0] ** 2, np.sin(X[:, 1])])
    found, larger = extended(fit, added), fit_cox(*outcome, np.column_stack([X, added]), **options)
    assert (found.df, found.log_likelihood) == (2, pytest.approx(larger.log_likelihood, abs=1e-6))
    assert_allclose(found.coef, larger.coef[-2:], atol=1e-7)


@pytest.mark.parametrize("scale", [1, 400], ids=["plain", "scores in several bands"])
def test_a_sparse_matrix_gives_the_dense_residuals(scale):
    outcome, X, options = wide_case(600)
    X = np.column_stack([X[:, :9], np.zeros(len(X))])
    coef = np.r_[0.5 * scale, 0, np.linspace(-1, 1, 7), np.nan]
    quick, plain = (cox_at(*outcome, each, coef, **options) for each in (sparse.csr_array(X), X))
    assert isinstance(quick.covariates, SparseCovariates)
    assert_allclose(quick.likelihood.information.matrix, plain.likelihood.information.matrix, atol=1e-8)
    assert_allclose(quick.linear_predictor(X[0]), plain.linear_predictor(X[0]), atol=1e-9)
    if scale == 1:
        assert_allclose(dfbeta(quick), score_residuals(plain) @ plain.model_covariance, atol=1e-10)
        scaled = schoenfeld_residuals(plain).residuals @ plain.model_covariance * plain.events + coef
        assert_allclose(schoenfeld_residuals(quick, scaled=True).residuals, scaled, atol=1e-8)
        assert_allclose(*(baseline_hazard(each, X[0]).cumulative_hazard for each in (quick, plain)))


def test_a_sparse_matrix_is_checked_and_can_be_penalised():
    outcome, X, options = wide_case(400)
    fits = [
        fit_penalised_cox(*outcome, each, strength=0.02, path=False)
        for each in (sparse.coo_matrix(X[:, :20]), X[:, :20])
    ]
    assert_allclose(fits[0].coef, fits[1].coef, atol=1e-7)
    X[7, 1] = np.nan
    with pytest.raises(ValueError, match="X column 'x1' is missing or infinite at position 7"):
        fit_cox(*outcome, sparse.csc_array(X), **options)


@pytest.mark.parametrize("kind", [bool, np.uint8, np.float32, float])
def test_cells_stored_twice_count_as_scipy_counts_them_and_stay_as_they_are(kind):
    stored = [2, 0, 2, 1]
    X = sparse.csc_array((np.ones(4, dtype=kind), stored, [0, 3, 4]), shape=(3, 2))
    assert np.array_equal(linear_predictor(X, [1, 10]), X.toarray() @ [1.0, 10.0])
    assert X.indices.tolist() == stored


@pytest.mark.parametrize(("cell", "fault"), [(np.float32("inf"), "missing or infinite"), (1j, "must hold numbers")])
def test_a_sparse_matrix_is_refused_as_a_dense_one_is(cell, fault):
    with pytest.raises(ValueError, match=fault):
        linear_predictor(sparse.csr_array(np.array([[cell]])), [1])


@pytest.mark.parametrize("reverse", [False, True])
def test_quick_running_sums_of_whole_numbers_are_exact(reverse):
    values = np.random.default_rng(1).integers(-9, 99, 170_000).astype(float)
    stretches = Stretches(np.array([0, 32_768, 32_800, 100_003]), len(values))
    assert np.array_equal(*(stretches.cumsum(values, reverse=reverse, quick=quick) for quick in (True, False)))


@pytest.mark.parametrize("rare", [0, 3000], ids=["a level that the pilot lacks", "a pilot that has every level"])
def test_a_pilot_fit_leads_to_the_same_maximum(rare):
    rng = np.random.default_rng(2)
    X = np.column_stack([rng.normal(size=300_000), np.zeros(300_000)])
    X[1:10, 1] = X[:rare, 1] = 1
    outcome = rng.exponential(np.exp(-X.sum(axis=1))), rng.random(len(X)) < 0.5
    quick, plain = fit_cox(*outcome, X), fit_cox(*outcome, X, start=[0, 0])
    assert_allclose([quick.coef, quick.std_error], [plain.coef, plain.std_error], rtol=1e-7)


@pytest.mark.parametrize("twist", [None, "a number", "an outlier"])
def test_levels_without_churn_leave_the_fit_of_the_other_rows(twist):
    (duration, event), X, options = wide_case()
    is_out = X[:, 2:6].any(axis=1)
    event &= ~is_out
    if twist == "a number":  # which also runs away, but is no indicator
        X[:, 2] *= 1 + np.abs(X[:, 0])
    if twist == "an outlier":  # whose level must go much further
        X[is_out.argmax(), 0] = 70
    fit = fit_cox(duration, event, X, **options)
    kept = np.r_[0, 1, 6 : X.shape[1]]
    others = {name: each[~is_out] for name, each in options.items()}
    rest = fit_cox(duration[~is_out], event[~is_out], X[~is_out][:, kept], **others)
    assert np.flatnonzero(fit.status == "infinite").tolist() == [2, 3, 4, 5]
    assert_allclose([fit.coef[kept], fit.std_error[kept]], [rest.coef, rest.std_error], rtol=1e-5, atol=1e-6)
    assert fit.log_likelihood == pytest.approx(rest.log_likelihood, abs=1e-6)

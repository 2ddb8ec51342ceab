"""The short cuts for wide models, against the plain fits that they stand in for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from survpipe import fit_cox
from survpipe.stats.cox.covariates import SparseCovariates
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

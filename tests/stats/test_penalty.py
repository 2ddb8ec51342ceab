import numpy as np
import pytest
from numpy.testing import assert_allclose

from survpipe import NotEstimable, fit_cox, fit_penalised_cox
from tests.stats.cox_cases import brute_force, patterned, rows_of, simulated


def with_noise(data, columns):
    return data | {"X": np.column_stack([data["X"], np.random.default_rng(99).normal(size=(len(data["X"]), columns))])}


def test_matches_glmnet_with_entry_and_strata():
    data = patterned()
    del data["cluster"]
    assert_allclose(fit_penalised_cox(**data, l1_ratio=0.5, strength=0.08).coef, [0, 0.5165367857, 0], rtol=1e-5)


@pytest.mark.parametrize("l1_ratio", [0, 0.3, 1])
@pytest.mark.parametrize(("noise", "ties"), [(4, "efron"), (4, "breslow"), (100, "efron")])
def test_the_solution_meets_the_optimality_conditions(l1_ratio, noise, ties):
    data = with_noise(simulated(0, 60, late=True, strata=2), noise)
    data["X"][:, 3] = data["X"][:, 0]
    fit = fit_penalised_cox(**data, l1_ratio=l1_ratio, strength=0.04, ties=ties, path=False)
    deviation = data["X"].std(axis=0)
    pull = (
        brute_force(fit.coef, **data, ties=ties).gradient / 60 / deviation
        - 0.04 * (1 - l1_ratio) * fit.coef * deviation
    )
    kept = fit.coef != 0
    assert fit.converged
    assert kept.all() if l1_ratio == 0 else kept.sum() < 90
    assert_allclose(pull[kept], 0.04 * l1_ratio * np.sign(fit.coef[kept]), atol=1e-9)
    assert (np.abs(pull[~kept]) <= 0.04 * l1_ratio + 1e-9).all()


def test_the_path_runs_from_nothing_to_the_unpenalised_fit():
    data = simulated(1)
    fit = fit_penalised_cox(**data, strength=0.05)
    assert (np.diff(fit.strengths) < 0).all()
    assert not fit.path[0].any() and fit.path[1].any()
    assert_allclose(fit.path[-1], fit_cox(**data).coef, rtol=1e-2)
    assert_allclose(fit.coef, fit_penalised_cox(**data, strength=0.05, path=False).coef, atol=1e-9)


def test_units_and_constant_columns_do_not_matter():
    data = simulated(2)
    odd = data | {"X": np.column_stack([data["X"] * [1e-9, 1, 1] + [0, 0, 1.7e9], np.full(150, 0.1)])}
    plain, found = (fit_penalised_cox(**case, l1_ratio=0.5, strength=0.01).coef for case in (data, odd))
    assert_allclose(found * [1e-9, 1, 1, 1], [*plain, 0], rtol=1e-6)


def test_the_error_curve_is_the_cross_validated_deviance():
    data, folds = simulated(3, late=True), np.arange(150) % 3
    fit = fit_penalised_cox(**data, strength=0.05, folds=folds, path=False)
    errors = []
    for training in (rows_of(data, folds != fold) for fold in range(3)):
        coef = fit_penalised_cox(**training, strength=0.05, path=False).coef
        added = [brute_force(b, **data).value - brute_force(b, **training).value for b in (coef, 0 * coef)]
        errors.append(-2 * (added[0] - added[1]) / (fit.events / 3))
    assert_allclose(
        [fit.cv_error[0], fit.cv_std_error[0]], [np.mean(errors), np.std(errors, ddof=1) / 3**0.5], rtol=2e-2
    )


def test_cross_validation_finds_the_signal_among_more_columns_than_rows():
    fit = fit_penalised_cox(**with_noise(simulated(4, 200), 300), folds=np.arange(200) % 4)
    assert fit.strength == fit.strengths[fit.cv_error.argmin()]
    assert fit.cv_error.min() < 0 < fit.cv_error[-1]
    assert fit.coef[0] > 0 and np.count_nonzero(fit.coef) < 30


def test_perfect_separation_has_a_finite_penalised_fit():
    fit = fit_penalised_cox([1, 2, 3, 4], [1, 1, 0, 0], [2, 1, 0, 0], strength=1e-4)
    assert fit.converged and 3 < fit.coef[0] < 20


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"strength": 0}, ValueError, "positive number"),
        ({"strength": "auto"}, ValueError, "positive number"),
        ({"strength": 1, "l1_ratio": 2}, ValueError, "between 0"),
        ({}, ValueError, "needs folds"),
        ({"folds": [0, 1, 1]}, NotEstimable, "two folds"),
    ],
)
def test_refusals(options, error, words):
    with pytest.raises(error, match=words):
        fit_penalised_cox([1, 2, 3], [1, 0, 0], [0, 1, 0], **options)

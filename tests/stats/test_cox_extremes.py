"""Coefficients that do not exist, and scores that break a running sum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import survpipe
from survpipe import cox_at, fit_cox
from tests.stats.cox_cases import brute_force, brute_force_ph, patterned, simulated, split_at


def with_columns(data, *columns):
    return data | {"X": np.column_stack([data["X"], *columns])}


def test_infinite_and_aliased_columns_leave_the_rest_as_in_r():
    data = patterned()
    a, b, _ = data["X"].T
    fit = fit_cox(data["duration"], data["event"], np.column_stack([a, np.arange(60) % 8 == 1, b, a + b]))
    assert fit.status.tolist() == ["ok", "infinite", "ok", "aliased"]
    assert_allclose(fit.coef[[0, 2, 3]], [0.01562009662, 0.8583648969, np.nan], rtol=1e-6)
    assert_allclose(fit.std_error, [0.1888704349, np.nan, 0.3360081635, np.nan], rtol=1e-6)
    assert_allclose([fit.tests["wald"][:2], fit.tests["score"][:2]], [(6.594886561, 3), (12.2715506, 3)], rtol=1e-5)
    assert fit.log_likelihood == pytest.approx(-134.2897416)
    ph = survpipe.proportional_hazards_test(fit)
    found = [test[:2] for test in [*ph.terms.values(), ph.overall]]
    expected = [(0.3206195691, 1), (np.nan, 0), (0.02439963282, 1), (np.nan, 0), (0.3435383018, 3)]
    assert_allclose(found, expected, rtol=1e-5)


def test_columns_that_say_nothing_are_aliased():
    data = simulated(0, strata=4)
    data["duration"][0], data["event"][0] = 0.5, False
    never_at_risk = np.arange(150) == 0
    useless = [np.full(150, 0.1), 1e6 * data["strata"] + 0.1, data["X"] @ [0.1, 3, 1e3] + 1e5, never_at_risk]
    fit = fit_cox(**with_columns(data, *useless))
    assert fit.status.tolist() == 3 * ["ok"] + 4 * ["aliased"]
    assert_allclose(fit.coef[:3], fit_cox(**data).coef)


def test_nearly_collinear_columns_are_estimated():
    data = simulated(0)
    noise = np.random.default_rng(9).normal(size=150)
    fit = fit_cox(**with_columns(data, data["X"][:, 0] + 1e-4 * noise))
    assert set(fit.status) == {"ok"}
    assert fit.coef[3] * 1e-4 == pytest.approx(fit_cox(**with_columns(data, noise)).coef[3], rel=1e-6)


@pytest.mark.parametrize("rows", [150, 60_000])
@pytest.mark.parametrize("coding", ["level", "offset", "tiny", "reference", "amount", "interaction", "difference"])
def test_a_group_without_churn_is_infinite_and_drops_out(rows, coding):
    data = simulated(1, rows, late=True)
    rng = np.random.default_rng(1)
    safe, noise = ~data["event"] & (rng.random(rows) < 0.3), rng.normal(size=rows)
    columns, finite_part = {
        "level": ([safe], []),
        "offset": ([safe + 1.7e9], []),
        "tiny": ([safe * 1e-9], []),
        "reference": ([~safe & (noise > 0), ~safe & (noise <= 0)], [noise > 0]),
        "amount": ([safe * np.exp(noise)], []),
        "interaction": ([safe, safe * noise], []),
        "difference": ([noise + safe, noise], [noise]),
    }[coding]
    fit, limit = fit_cox(**with_columns(data, *columns)), fit_cox(**with_columns(data, *finite_part), strata=safe)
    assert fit.status.tolist() == 3 * ["ok"] + len(columns) * ["infinite"]
    assert fit.converged
    assert_allclose([fit.coef[:3], fit.std_error[:3]], [limit.coef[:3], limit.std_error[:3]], rtol=1e-6)
    assert fit.log_likelihood == pytest.approx(limit.log_likelihood, rel=1e-9)
    tests = [survpipe.proportional_hazards_test(model).terms["x0"].statistic for model in (fit, limit)]
    assert tests[0] == pytest.approx(tests[1], rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(("rows", "whole"), [(150, True), (150, False), (5000, True), (5000, False)])
def test_tenure_as_its_own_covariate_is_infinite(rows, whole):
    data = simulated(2, rows, whole=whole)
    fit = fit_cox(**with_columns(data, data["duration"]))
    assert fit.status[3] == "infinite"
    assert np.isfinite(survpipe.martingale_residuals(fit)).all()


@pytest.mark.parametrize("rows", [150, 60_000])
def test_a_level_with_a_single_churner_is_finite(rows):
    data = simulated(3, rows)
    level = ~data["event"]
    level[np.argmax(data["event"])] = True
    assert set(fit_cox(**with_columns(data, level)).status) == {"ok"}


@pytest.mark.parametrize("outlier", [-1e9, -99_999, 99_999, 1e9])
def test_an_outlier_who_stays_is_not_mistaken_for_divergence(outlier):
    data = simulated(4)
    data["X"][np.argmin(data["event"]), 0] = outlier
    fit = fit_cox(**data)
    found = brute_force(fit.coef, **data)
    assert set(fit.status) == {"ok"}
    assert found.gradient @ np.linalg.solve(found.information, found.gradient) < 1e-12
    assert_allclose(fit.std_error, np.sqrt(np.diag(np.linalg.inv(found.information))), rtol=1e-5)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("score", [15, 40, 250, 5000])
@pytest.mark.parametrize("strata", [0, 12])
def test_a_late_entrant_with_an_extreme_score_matches_brute_force(ties, score, strata):
    data = simulated(5, late=True, strata=strata)
    data["X"][0, 0], data["entry"][0], data["duration"][0], data["event"][0] = 2 * score, 5.2, 5.5, True
    fit = fit_cox(**data, ties=ties)
    found = brute_force(fit.coef, **data, ties=ties)
    assert set(fit.status) == {"ok"}
    assert fit.linear_predictor()[0] > score / 2
    assert_allclose(found.gradient, 0, atol=1e-8)
    assert_allclose(fit.covariance, np.linalg.inv(found.information), rtol=1e-6)
    assert_allclose(survpipe.martingale_residuals(fit), data["event"] - found.expected, atol=1e-9)
    assert_allclose(survpipe.score_residuals(fit), found.score_residuals, atol=1e-8)
    assert survpipe.proportional_hazards_test(fit).overall.statistic == pytest.approx(brute_force_ph(found, **data))
    baseline = survpipe.baseline_hazard(fit)
    expected = [
        sum(np.exp(step.log_hazard) for step in found.steps if step.stratum == stratum and step.time <= time)
        for stratum, time in zip(baseline.stratum, baseline.time, strict=True)
    ]
    assert_allclose(baseline.cumulative_hazard, expected, rtol=1e-9)


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("size", [10, 60, 2000])
def test_scores_of_any_size_within_and_between_strata_match_brute_force(late, size):
    data = simulated(6, late=late, strata=15)
    data["X"][:, 2] = data["strata"]
    coef = size * np.array([1.0, -1, 1])
    model, found = cox_at(**data, coef=coef), brute_force(coef, **data)
    assert model.log_likelihood == pytest.approx(found.value, rel=1e-10)
    assert_allclose(survpipe.martingale_residuals(model), data["event"] - found.expected, atol=1e-9)
    assert_allclose(survpipe.score_residuals(model), found.score_residuals, atol=1e-8)


def test_a_period_with_one_event_time_has_nothing_to_test():
    pieces = simulated(7)
    pieces, _ = split_at(pieces, 1)
    first = pieces["duration"] <= 1
    pieces["X"] = np.column_stack([pieces["X"][:, 0] * first, pieces["X"][:, 0] * ~first])
    ph = survpipe.proportional_hazards_test(fit_cox(**pieces), {"first": [0], "both": [0, 1]})
    assert (ph.terms["first"].df, ph.terms["both"].df, ph.overall.df) == (0, 1, 1)


def test_tiny_data_of_every_kind_gives_an_answer_or_a_status():
    rng = np.random.default_rng(0)
    for _ in range(150):
        rows = rng.integers(1, 9)
        data = {"duration": rng.integers(0, 4, rows), "event": np.r_[True, rng.random(rows - 1) < 0.6]}
        data["X"] = rng.integers(0, 3, (rows, rng.integers(1, 4)))
        fit = fit_cox(**data)
        ok = fit.status == "ok"
        assert fit.converged
        assert (np.abs(fit.coef[ok]) < 10).all() and (fit.std_error[ok] < 30).all()
        assert_allclose(brute_force(np.nan_to_num(fit.coef), **data).gradient, 0, atol=1e-6)
        assert np.isfinite(survpipe.deviance_residuals(fit)).all()
        assert survpipe.proportional_hazards_test(fit).overall.df <= (fit.status != "aliased").sum()


@pytest.mark.parametrize("levels", [0, 110], ids=["narrow", "wide"])
def test_one_early_churner_with_a_level_of_their_own_does_not_derail_the_search(levels):
    rng = np.random.default_rng(0)
    x, level = rng.normal(size=4000), rng.integers(levels + 1, size=4000)
    duration = rng.exponential(np.exp(-x))
    X = np.column_stack([np.arange(4000) == np.argsort(duration)[11], x, level[:, None] == np.arange(levels)])
    fit = fit_cox(duration, np.ones(4000), X)
    assert fit.converged and set(fit.status) == {"ok"}
    # At the maximum, that customer's expected churn is the one that happened.
    assert fit.likelihood.expected[X[:, 0] == 1] == pytest.approx(1)
    assert fit.coef[1] == pytest.approx(1, abs=0.1)

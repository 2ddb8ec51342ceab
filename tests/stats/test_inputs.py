import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import chdtrc, ndtr

import survpipe
from survpipe.stats.core.distributions import Z_95, chi_square_tail, normal_p_value
from survpipe.stats.core.inputs import as_matrix
from survpipe.stats.core.threads import in_parallel, thread_count
from tests.stats.cox_cases import simulated

GOOD = {"duration": [1, 2, 3], "event": [1, 0, 1], "X": [0.0, 1, 2]}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"duration": [1, np.nan, 3]}, "duration is missing or infinite at position 1"),
        ({"duration": pd.Series([1, None, 3], dtype="Int64")}, "duration is missing"),
        ({"duration": np.ma.masked_equal([1, 2, 3], 2)}, "duration is missing"),
        ({"duration": [1, -2, -3]}, "duration is negative at positions 1, 2"),
        ({"duration": pd.to_timedelta([1, 2, 3], unit="D")}, "duration must hold numbers"),
        ({"event": [1, 2, 1]}, "event is neither 0 nor 1"),
        ({"event": pd.Series([True, None, False], dtype="boolean")}, "event is neither 0 nor 1"),
        ({"event": pd.Series(["Yes", "No", "No"])}, "event must hold numbers"),
        ({"event": [1, 0]}, "event has 2 rows, but duration has 3"),
        ({"entry": [0, 2, 0]}, "entry is not before duration at position 1"),
        ({"entry": [0, None, 0]}, "entry is missing"),
        ({"strata": ["a", None, "b"]}, "strata is missing"),
        ({"strata": ["a", np.nan, "b"]}, "strata is missing"),
        ({"strata": np.ones((3, 2))}, "one value for each row"),
        ({"cluster": [1, np.nan, 2]}, "cluster is missing"),
        ({"X": np.ones((2, 3))}, "X has 2 rows"),
        ({"X": pd.DataFrame({"fee": [1, np.inf, 2]})}, "'fee' is missing or infinite at position 1"),
        ({"X": pd.DataFrame({"fee": pd.array([1, None, 2], dtype="Int64")})}, "'fee' is missing"),
        ({"X": pd.DataFrame({"plan": ["a", "b", "a"], "code": pd.Categorical([1, 2, 3])})}, "plan, code.*get_dummies"),
        ({"X": [1e200, 0, 1]}, "too large"),
        ({"X": pd.Series([0, 1, 2], index=[2, 1, 0]), "event": pd.Series([1, 0, 1])}, "different order"),
        ({"ties": "exact"}, "'efron' or 'breslow'"),
        ({"start": [0, 0]}, "start has 2 values"),
    ],
)
def test_bad_input_is_named(change, words):
    with pytest.raises(ValueError, match=words):
        survpipe.fit_cox(**GOOD | change)


def test_pandas_objects_and_text_strata_give_what_arrays_do():
    data = simulated(0, strata=3)
    frame = pd.DataFrame(data["X"], columns=["fee", "annual", "calls"]).astype({"annual": bool, "calls": "Int8"})
    region = pd.Series(np.array(["north", "east", "west"])[data["strata"]])
    fit = survpipe.fit_cox(pd.Series(data["duration"]), list(data["event"]), frame, strata=region)
    assert fit.names == ("fee", "annual", "calls")
    assert_allclose(fit.coef, survpipe.fit_cox(**data).coef)
    assert list(dict.fromkeys(survpipe.baseline_hazard(fit).stratum)) == ["east", "north", "west"]


def test_float64_columns_are_not_copied():
    X = np.ones((5, 3), order="F")
    assert as_matrix(X)[0] is X


def test_a_bad_thread_count_is_named(monkeypatch):
    monkeypatch.setenv("SURVPIPE_THREADS", "0")
    with pytest.raises(ValueError, match="SURVPIPE_THREADS"):
        thread_count()


def test_importing_the_package_loads_nothing_and_the_fit_needs_only_numpy():
    code = (
        "import sys, survpipe; assert 'numpy' not in sys.modules; survpipe.fit_cox([1, 2, 3], [1, 1, 0], [0, 1, 0]);"
        "assert not {'pandas', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("df", [1, 2, 5, 40, 999])
def test_chi_square_tails_match_scipy_far_out(df):
    statistics = np.array([0, 1e-8, 0.5, df, 3 * df, 1200, np.inf])
    assert_allclose([chi_square_tail(value, df) for value in statistics], chdtrc(df, statistics), rtol=1e-10)


def test_normal_p_values_match_scipy_far_out():
    z = np.array([0, -1, 30, np.nan])
    assert_allclose(normal_p_value(z), 2 * ndtr(-np.abs(z)), rtol=1e-12)
    assert normal_p_value(Z_95) == pytest.approx(0.05, rel=1e-14)


def test_parallel_work_keeps_its_order_nests_and_passes_errors_on(monkeypatch):
    monkeypatch.setenv("SURVPIPE_THREADS", "3")
    nested = in_parallel(lambda i: in_parallel(lambda j: i * j, range(9), rows=10**6), range(9), rows=10**6)
    assert nested == np.outer(range(9), range(9)).tolist()
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda i: 1 / i, range(-20, 20), rows=10**6)

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from survpipe.data.units import tenure_between
from survpipe.stats.curves.hazard import Bins, find_spikes, poisson_rates, pool_thin_tail
from tests.stats.curve_cases import random_rows


def binned(duration, event, unit="months", entry=None, from_dates=False):
    bins = Bins.choose(duration, event, unit, from_dates=from_dates)
    return bins.edges, *bins.count(duration, event, entry)


def draw(chances, size, seed=0):
    """Whole tenures from 1, with the given chance of churn at each; censored after the last."""
    churns = np.random.default_rng(seed).random((size, len(chances))) < chances
    event = churns.any(axis=1)
    return np.where(event, churns.argmax(axis=1) + 1.0, len(chances)), event


def test_limits_match_r():
    rates = poisson_rates(np.array([7, 0, 0]), np.array([20.0, 1, 0]))
    assert_allclose(np.transpose(rates), [[0.35, 0.140718152576, 0.721133768085], [0, 0, 3.688879454], [np.nan] * 3])


def test_counts_equal_a_sum_over_whole_tenures():
    duration, event, entry = random_rows(0)
    edges, events, exposure = binned(duration, event, entry=entry)
    for place, end in enumerate(edges[1:]):
        tenures = np.arange(edges[place] + 1 if place else 0, end + 1)
        assert events[place] == np.sum(event & np.isin(duration, tenures))
        assert exposure[place] == sum(np.sum((entry < tenure) & (tenure <= duration)) for tenure in tenures)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, -1), (7, 0), (0.1, 0)])
def test_a_level_hazard_stays_level_on_any_lattice(scale, shift):
    duration, event = draw(np.full(40, 0.02), 40_000)
    _, events, exposure = binned((duration + shift) * scale, event, "days")
    assert_allclose(events / exposure, 0.02 / scale, rtol=0.18)


def test_a_thin_tail_is_pooled():
    pooled = pool_thin_tail(np.arange(5.0), np.array([8, 1, 1, 0]), np.array([80.0, 12, 6, 2]))
    assert [values.tolist() for values in pooled] == [[0, 1, 4], [8, 2], [80, 20]]


def test_renewal_cliffs_are_named():
    chances = np.where(np.isin(np.arange(1, 37), [12, 24]), 0.1, 0.02)
    edges, events, exposure = binned(*draw(chances, 3000))
    assert edges[1:][find_spikes(events, exposure)[0]].tolist() == [12, 24]


def test_each_monthly_anniversary_falls_in_its_own_bin():
    start = pd.date_range("2019-01-01", "2020-12-31")
    ends = [start + pd.DateOffset(months=k) - pd.Timedelta(days=k % 2) for k in range(1, 31)]
    months = np.concatenate([tenure_between(start, end, "months") for end in ends])
    edges, events, _ = binned(months, np.ones(len(months), dtype=bool), from_dates=True)
    assert_array_equal(edges, np.arange(31))
    assert_array_equal(events, len(start))


def test_a_steep_steady_fall_is_no_spike():
    events = np.round(1e6 * 0.5 ** np.arange(12)).astype(int)
    assert not find_spikes(events, np.full(12, 1e7))[0].any()


def test_noise_is_seldom_a_spike():
    draws = np.random.default_rng(0).poisson(8, (300, 72))
    assert np.mean([find_spikes(events, np.full(72, 400.0))[0].any() for events in draws]) <= 0.05


@pytest.mark.parametrize("duration", [[0.0, 0], [5.0, 5], [1.0, 1e9], [1e-7, 3e-7]])
@pytest.mark.parametrize("event", [[True, False], [False, False]])
def test_odd_tenures_lose_no_churn(duration, event):
    edges, events, exposure = binned(np.array(duration), np.array(event))
    assert events.sum() == sum(event)
    assert edges[-1] >= max(duration)
    assert len(events) <= 150
    assert not find_spikes(events, exposure)[0].any()

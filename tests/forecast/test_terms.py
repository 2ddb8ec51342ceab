"""A contract is claimed only where the churn shows one."""

import numpy as np
import pandas as pd
import pytest

from survpipe.forecast.flexible.inputs import learn_input
from survpipe.forecast.flexible.pieces import Period
from survpipe.forecast.flexible.shapes import last_known_bin
from survpipe.forecast.flexible.terms import EVERYONE, Tally, Terms
from survpipe.forecast.path import renewal_table
from survpipe.forecast.renewals import INTERVAL
from tests.forecast.cases import flexible_forecast


def term_of(churners, exposure):
    """From each month's counts. Bin 0 is the moment of joining."""
    tally = Tally(EVERYONE, *(np.r_[0.0, each][None] for each in (churners, exposure)))
    return Terms.find([tally], [], Period("month", 1.0)).length[0]


def term_of_rates(rates):
    exposure = np.linspace(9000, 3000, len(rates))
    return term_of(np.round(exposure * rates), exposure)


def test_the_end_of_follow_up_is_no_renewal_but_a_cliff_there_is():
    exposure = 80.0 * np.arange(36, 0, -1) - 50  # as many leave in each month, until nobody is left
    assert term_of(np.full(36, 45), exposure) == 0
    assert term_of_rates(np.r_[[0.005] * 11, 0.25]) == 12


@pytest.mark.parametrize(
    ("rates", "term"),
    [
        ([0.12, 0.14, 0.22, 0, 0], 0),
        ([0.01] * 17 + [0.03] + [0.01] * 6, 0),
        (([0.01] * 11 + [0.03]) * 2 + [0.01] * 3, 12),
        ([0.005] * 11 + [0.25, 0.03, 0.005], 12),
        ([0.01, 0.01, 0.2] * 2 + [0.01] * 5 + [0.5, 0.01], 0),
        ([0.01] * 5 + [0.1] + [0.01] * 5 + [0.2] + [0.01] * 11 + [0.2, 0.01], 12),
        ([0.001, 0.001, 0.13, 0.007, 0.008, 0.33, 0.04, 0.12, 0.023, 0.01, 0.01, 0.6, 0.08, 0.09, 0.03], 0),
    ],
    ids=["churn that stops", "a modest peak", "one that repeats", "a cliff", "mixed terms", "a discount", "odd terms"],
)
def test_one_peak_is_a_term_only_if_it_is_a_cliff(rates, term):
    assert term_of_rates(np.array(rates)) == term


def test_a_daily_bill_is_no_term_of_three_months():
    interval, _ = learn_input(INTERVAL, pd.Categorical(["0.03 months", "12 months"] * 50), reads_blanks=True)
    tally = Tally(0, np.ones((3, 6)), np.full((3, 6), 50.0))
    assert Terms.find([tally], [interval], Period("month", 1.0)).length.tolist() == [0, 12, 0]


def test_a_steady_hazard_seldom_seems_to_stop_as_follow_up_thins_out():
    exposure = np.r_[0, np.linspace(4000, 60, 53)][None]
    draws = (
        Tally(EVERYONE, each, exposure) for each in np.random.default_rng(0).poisson(0.02 * exposure, (1000, 1, 54))
    )
    lulls = [tally.last_before_a_lull(last_known_bin(tally), np.zeros(0, dtype=int)) for tally in draws]
    assert np.mean([last is not None for last in lulls]) < 0.01


@pytest.mark.parametrize(("reached", "terms"), [(5.0, [0, 12, 24, 0]), (500.0, [0, 0, 0, 0])])
def test_a_name_is_believed_only_until_another_has_passed_without_a_peak(reached, terms):
    contract, _ = learn_input("contract", pd.Categorical(["Monthly", "One year", "Two year"] * 50), reads_blanks=True)
    exposure = np.full((4, 16), 500.0)
    exposure[1, 11:] = reached
    tally = Tally(0, np.round(exposure * [[0.05], [0.004], [0.002], [0]]), exposure)
    assert Terms.find([tally], [contract], Period("month", 1.0)).length.tolist() == terms


@pytest.mark.parametrize(
    ("terms", "early", "size", "months"),
    [
        ({"One year": 12, "Two year": 24}, 0.002, 6000, 18),
        ({"One year": 12, "Two year": 24}, 0.01, 6000, 18),
        ({"One year": 12, "Two year": 24}, 0.005, 600, 25),
        ({"Monthly": 0, "One year": 12, "Two year": 24}, 0.01, 6000, 18),
        ({"One year": 12, "Two year": 12}, 0.005, 6000, 18),
    ],
    ids=["few leave early", "many do", "few have renewed", "beside monthly", "a misleading name"],
)
def test_each_contract_gets_its_own_term(terms, early, size, months):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        contract, age = rng.choice(list(terms), size), rng.integers(1, months + 1, size)
        term = pd.Series(contract).map(terms).to_numpy()
        life = np.where(term > 0, term * rng.geometric(0.3, size), 99)
        life = np.minimum(life, rng.geometric(np.where(term > 0, early, 0.04)))
        frame = pd.DataFrame({"id": range(size), "tenure": np.minimum(age, life), "churn": (life <= age).astype(int)})
        forecast = flexible_forecast(frame.assign(price=10.0, contract=contract, region="North"), horizon=12.0)
        active = forecast.active
        renews = (active.labels["contract"] == "Two year") & (active.duration >= 12) & (active.duration < 24)
        truth = 1 - 0.7 * (1 - early) ** 12
        assert forecast.probability[renews].mean() == pytest.approx(truth, abs=5 / np.sqrt(size))


@pytest.mark.parametrize(
    ("rates", "found"),
    [
        ([0.002] * 9 + [0.05] * 3 + [0.002] * 6, (12, 2)),
        (([0.01] * 10 + [0.03] * 2) * 2 + [0.01] * 3, (12, 1)),
        ([0.005] * 10 + [0.03, 0.25] + [0.005] * 4, (12, 0)),
        ([0.002] * 8 + [0.02, 0.08, 0.03, 0.05] + [0.002] * 6, (12, 3)),
        ([0.002] * 9 + [0.05] * 9, (0, 0)),
        ([0.002] * 9 + [0.05] * 3, (0, 0)),
        ([0.002] * 9 + [0.05] * 3 + [0.002] * 15, (0, 0)),
    ],
    ids=[
        "three months",
        "two that repeat",
        "a cliff",
        "90 days",
        "a rise",
        "the data run out",
        "no repeat",
    ],
)
def test_churn_in_the_last_months_of_a_term_is_its_notice(rates, found):
    exposure = np.r_[0, np.linspace(9000, 3000, len(rates))][None]
    terms = Terms.find([Tally(EVERYONE, np.round(exposure * np.r_[0, rates]), exposure)], [], Period("month", 1.0))
    assert (terms.length[0], terms.notices[0]) == found


def test_a_slight_bump_and_a_pile_at_twice_its_tenure_are_no_term():
    assert term_of([2] * 34 + [7, 7] + [2] * 35 + [25], np.full(72, 150.0)) == 0


def test_notice_before_a_second_renewal_is_forecast_although_none_was_seen():
    rng = np.random.default_rng(0)
    age, life = rng.integers(1, 21, 3000), np.where(rng.random(3000) < 0.15, rng.integers(10, 13, 3000), 99)
    frame = pd.DataFrame({"id": range(3000), "tenure": np.minimum(age, life), "churn": (life <= age).astype(int)})
    forecast = flexible_forecast(frame.assign(price=10.0, contract="A", region="North"), horizon=12.0)
    renewed = forecast.active.duration > 12
    assert forecast.probability[renewed].mean() == pytest.approx(0.15, abs=0.04)
    assert renewal_table(forecast)["expected_churners"].sum() == pytest.approx(forecast.probability.sum(), rel=0.15)


@pytest.fixture(scope="module")
def with_notice():
    """Three in ten leave in the last three months of their term. Nobody has come near the end of a second year."""
    rng = np.random.default_rng(0)
    is_long, age = rng.random(6000) < 0.3, rng.integers(1, 19, 6000)
    life = np.where(rng.random(6000) < 0.3, np.where(is_long, 24, 12) - rng.integers(0, 3, 6000), 99)
    life = np.minimum(life, rng.geometric(np.where(is_long, 0.0005, 0.002)))
    frame = pd.DataFrame({"id": range(6000), "tenure": np.minimum(age, life), "churn": (life <= age).astype(int)})
    contract = np.where(is_long, "Two year", "One year")
    return flexible_forecast(frame.assign(price=10.0, contract=contract, region="North"), horizon=12.0)


def test_an_unseen_renewal_loses_as_many_as_another_does_over_its_whole_notice(with_notice):
    renews = (with_notice.active.labels["contract"] == "Two year") & (with_notice.active.duration > 12)
    assert with_notice.probability[renews].mean() == pytest.approx(0.3, abs=0.04)


def test_the_reason_for_leaving_in_the_months_of_notice_is_the_renewal(with_notice):
    active = with_notice.active
    reasons = pd.Series(with_notice.forecaster.reasons(active, 1.0)[0])
    due = reasons[(active.labels["contract"] == "One year") & (active.duration == 9)]
    assert len(due) and due.str.contains("renews at a tenure of 12").all()


def test_a_handful_of_leavers_at_the_longest_tenure_is_no_spike_for_everyone():
    rng = np.random.default_rng(1)
    age, life = np.r_[rng.integers(1, 15, 4000), [15] * 30], rng.geometric(0.02, 4030)
    life[-7:] = 15
    frame = pd.DataFrame({"id": range(4030), "tenure": np.minimum(age, life), "churn": (life <= age).astype(int)})
    forecast = flexible_forecast(frame.assign(price=10.0, contract="A", region="North"), horizon=1.0)
    assert forecast.probability[forecast.active.duration == 14].mean() < 0.05

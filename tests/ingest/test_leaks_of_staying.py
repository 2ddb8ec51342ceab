"""Levels that only those who stayed could have, and contracts that look like them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from survpipe.ingest.checks.leaks import find_leaks
from tests.forecast.businesses import Business, steady
from tests.forecast.trial import case_of


def evidence(customers, values):
    is_text = np.asarray(values).dtype.kind in "UO"
    columns = {"labels": {"x": pd.Categorical(values)}} if is_text else {"numbers": {"x": values * 1.0}}
    return find_leaks(replace(customers, **columns), ["x"], seed=1).get("x", "")


@pytest.mark.parametrize("seed", range(3))
def test_a_mailing_to_those_who_had_stayed_is_found(seed):
    customers = case_of("steady", seed, customers=3000).customers
    chosen, day = np.random.default_rng(99 + seed).random(3000) < 0.4, np.datetime64("2024-09-01")
    was_there = (customers.start_date < day) & (customers.date_at(customers.duration) > day)
    assert "nobody churned before 2024-09" in evidence(customers, chosen & was_there)
    assert "nobody churned before 2024-09" in evidence(customers, np.where(chosen & was_there, "sent", "no"))
    undated = replace(customers, start_date=None)
    assert evidence(undated, np.where(chosen & (customers.duration > 5), "gift", "no"))
    assert "nobody churned" in evidence(undated, np.where(chosen & ~customers.event, "on", "off"))


@pytest.mark.parametrize(("months_old", "names"), [(10, ["annual", "2 years"]), (10, [12, 24]), (40, ["B", "C"])])
def test_a_contract_that_nobody_can_leave_within_its_term_passes(months_old, names):
    def locked(b):
        term = np.select([b.contract == "annual", b.contract == "two-year"], [12, 24], 1)
        return np.where(term == 1, steady(b), 0.3 * (b.number % term == 0))

    customers = case_of(Business(locked, contracts=(0.4, 0.4, 0.2)), customers=5000, months_old=months_old).customers
    monthly = 1 if names[0] == 12 else "A"
    assert not evidence(customers, np.array([names[0], monthly, names[1]])[customers.labels["contract"].codes])


@pytest.mark.parametrize("seed", range(5))
def test_a_minimum_term_a_low_risk_and_a_new_plan_pass(seed):
    def hazard(b):
        return steady(b) * np.where(b.plan == "team", b.number > 7, 1) * np.where(b.channel == "referral", 0.04, 1)

    customers = case_of(Business(hazard), seed, customers=4000).customers
    is_new = (customers.start_date > np.datetime64("2025-01-01")) & (customers.labels["region"] == "north")
    assert not evidence(customers, is_new)
    assert not find_leaks(customers, ["plan", "channel"], seed=1)


def without_churn(customers, due):
    """Stayers, among whom about so many should have left."""
    size = due * customers.duration.sum() / customers.event.sum() / customers.duration[~customers.event].mean()
    return ~customers.event & (np.cumsum(~customers.event) <= size)


def test_small_levels_without_churn_are_judged_together():
    customers = case_of("steady", 0, customers=3000).customers
    upgraded = np.where(without_churn(customers, 22), np.resize(["Pro", "Max"], 3000), "NULL")
    assert "where it is filled in, nobody churned" in evidence(customers, upgraded)


def test_the_safe_end_of_a_scale_passes():
    customers = case_of("steady", 0, customers=3000).customers
    is_young = without_churn(customers, 35)
    assert evidence(customers, is_young)
    assert not evidence(customers, np.where(is_young, 15, np.resize([25, 30, 45, 55], 3000)))
    is_old = np.arange(3000) > np.where(customers.event, 2980, 2500)
    assert not evidence(customers, np.select([is_young, is_old], ["young", "old"], "between"))

"""The flexible forecaster on businesses whose true chances are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from survpipe.data.units import tenure_between
from survpipe.forecast.lifetime import lifetime_table
from survpipe.forecast.path import renewal_table, term_table
from survpipe.forecast.totals import churner_limits
from tests.forecast.businesses import AS_OF, Business, steady
from tests.forecast.trial import case_of

HARD = [
    "young",
    "young_annual",
    "all_at_once",
    "improving",
    "usage",
    "wiped",
    "worse_cohorts",
    "plan_rise",
    "bad_month",
]


def scores(case, forecast=None):
    forecast = forecast or case.forecast()
    return case.scores(forecast.active.id, forecast.probability)


@pytest.mark.parametrize("name", HARD)
def test_the_list_is_close_to_the_true_chances(name):
    found = scores(case_of(name, customers=15_000))
    assert found["skill"] > 0.95 and found["caught"] > 0.96 and abs(found["total_error"]) < 0.08


def test_terms_are_found_whatever_their_names_and_give_the_renewals():
    case = case_of("renewals", customers=5000)
    contract = case.customers.labels["contract"].rename_categories({"annual": "B", "monthly": "A", "two-year": "C"})
    case = replace(case, customers=replace(case.customers, labels={**case.customers.labels, "contract": contract}))
    forecast = case.forecast()
    assert term_table(forecast)[["variable", "level", "term", "reached"]].to_numpy().tolist() == [
        ["contract", "B", 12, True],
        ["contract", "C", 24, True],
    ]
    start, kind = forecast.active.start_date.astype("datetime64[M]").astype(int), forecast.active.labels["contract"]
    january = np.datetime64("2026-01").astype(int) - start
    due = ((kind == "B") & (january % 12 == 0)) | ((kind == "C") & (january % 24 == 0))
    assert renewal_table(forecast).set_index("date_text")["renewals"]["2026-01-31"] == due.sum()


@pytest.mark.parametrize("name", ["steady", "promotion"])
def test_no_term_is_found_where_there_is_none(name):
    assert term_table(case_of(name, customers=6000).forecast()).empty


def test_a_term_that_nobody_has_reached_is_taken_from_its_name():
    case = case_of("renewals", customers=6000, months_old=20, horizon=12)
    forecast = case.forecast()
    nearing = (forecast.active.labels["contract"] == "two-year") & (forecast.active.duration > 12)
    assert forecast.probability[nearing].mean() == pytest.approx(
        case.truth["chance"][forecast.active.id[nearing]].mean(), rel=0.3
    )


def test_scheduled_ends_are_certain_and_leave_the_total_as_it_was():
    told, untold = (case_of(name, customers=5000).forecast() for name in ("notice", "steady"))
    ends = told.active.scheduled_end
    for days in (10, 40):
        horizon = told.active.tenure_on(AS_OF + days) - told.active.duration
        chances = told.forecaster.chances(told.active, horizon).probability
        assert (chances[~np.isnat(ends)] == (ends <= AS_OF + days)[~np.isnat(ends)]).all()
    assert told.probability.sum() == pytest.approx(untold.probability.sum(), rel=0.01)


def test_one_huge_account_counts_as_a_large_one():
    case = case_of("steady", customers=500)
    whale, mrr = np.flatnonzero(case.customers.is_active())[0], case.customers.revenue.copy()
    mrr[whale] = 48_213
    case = replace(case, customers=replace(case.customers, revenue=mrr, numbers={"mrr": mrr}))
    forecast = case.forecast()
    assert forecast.probability[forecast.revenue.argmax()] < 2 * forecast.probability.mean()


def test_a_few_old_churners_do_not_reorder_the_list():
    case = case_of("steady", customers=2000)
    customers = case.customers
    active = np.flatnonzero(customers.is_active())
    unlucky = active[np.argsort(customers.duration[active])[-20:-8:4]]
    event, duration = customers.event.copy(), customers.duration.copy()
    event[unlucky], duration[unlucky] = True, np.floor(duration[unlucky])
    forecast = replace(case, customers=replace(customers, event=event, duration=duration)).forecast()
    assert (forecast.decile[forecast.active.duration > 48] > 1).all()


def test_blanks_that_go_with_leaving_say_nothing_and_honest_ones_do():
    wiped = case_of("wiped", customers=4000).forecast()
    blank = np.isnan(wiped.active.numbers["rating"])
    assert wiped.probability[blank].mean() == pytest.approx(wiped.probability.mean(), rel=0.12)

    def referrer(export, rng):
        return export.drop(columns="channel").assign(campaign=export["channel"].where(export["channel"] == "ads"))

    honest = case_of(Business(steady, spoil=referrer), customers=6000).forecast()
    blank = pd.isna(honest.active.labels["campaign"])
    assert honest.probability[~blank].mean() / honest.probability[blank].mean() == pytest.approx(1.45, rel=0.12)


@pytest.mark.parametrize("unit", ["days", "weeks", "years"])
def test_the_time_unit_hardly_matters(unit):
    case = case_of("renewals", customers=6000)
    customers = case.customers
    horizon = float(tenure_between(AS_OF, np.datetime64("2026-02-28"), unit) if unit != "years" else 0.25)
    duration = tenure_between(customers.start_date, customers.date_at(customers.duration), unit)
    facts = replace(customers.facts, time_unit=unit, forecast_horizon=horizon)
    assert scores(replace(case, customers=replace(customers, duration=duration, facts=facts)))["skill"] > 0.93


def test_limits_are_wider_where_months_differ():
    def half_width(name):
        forecast = case_of(name, customers=8000).forecast()
        expected, lower, upper = churner_limits(forecast.forecaster, forecast.active, 3)
        return (upper - lower) / 2 / expected

    assert half_width("steady") < 0.15 < half_width("shocks") < 0.35


def test_lifetime_value_is_that_of_the_true_hazard():
    case = case_of(Business(lambda b: 0.04 * (1 + (b.plan == "basic")) + 0 * b.number), customers=8000)
    table = lifetime_table(case.forecast(), case.customers).set_index("level")
    for plan, hazard in (("basic", 0.08), ("team", 0.04)):
        staying, row = np.exp(-hazard * np.arange(12)), table.loc[plan]
        assert_allclose([row["expected_lifetime"], row["retained"]], [staying.sum(), np.exp(-12 * hazard)], rtol=0.06)
        value = row["mean_revenue"] * (staying * 1.1 ** -((np.arange(12) + 0.5) / 12)).sum()
        assert row["value_lower"] * 0.99 < value < row["value_upper"] * 1.01


def test_many_customers_are_learnt_from_a_sample_and_all_scored(monkeypatch):
    monkeypatch.setattr("survpipe.forecast.flexible.training.MOST_ROWS", 3000)
    found = scores(case_of("steady", customers=15_000, months_old=24))
    assert found["skill"] > 0.95 and abs(found["total_error"]) < 0.08


def test_the_notices_on_file_do_not_make_a_new_customer_last_longer():
    case = case_of("notice", customers=6000)
    unannounced = replace(case, customers=replace(case.customers, scheduled_end=None, notice_date=None))
    assert case.forecast().forecaster.known_ends
    found, expected = (lifetime_table(each.forecast(), each.customers).iloc[0] for each in (case, unannounced))
    assert found["expected_lifetime"] == pytest.approx(expected["expected_lifetime"], rel=1e-3)

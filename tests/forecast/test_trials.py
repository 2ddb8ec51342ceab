"""Backtests and cross-validation, and what is chosen by them."""

from dataclasses import replace

import numpy as np
import pytest

from survpipe.data.rewind import rewound
from survpipe.forecast.choice import chosen_method, widening
from survpipe.forecast.fitting import fit_forecaster
from survpipe.forecast.flexible.calendar import Calendar
from survpipe.forecast.flexible.pieces import Period
from survpipe.forecast.totals import churner_limits
from survpipe.forecast.trials import Trial, method_table, trial_table
from tests.forecast.businesses import Business, steady
from tests.forecast.cases import cox_forecast, subscribers
from tests.forecast.trial import case_of


def test_a_backtest_is_the_forecast_of_that_day_against_what_followed():
    case = case_of("renewals", customers=1500)
    forecaster, trials = fit_forecaster(case.customers, case.config, None)
    table = trial_table(trials, forecaster.method)
    assert len(table) == 18 and table["origin_text"].iloc[-1] == "2025-08-31"
    assert method_table(table).set_index("method")["brier"].idxmin() == forecaster.method == "flexible"
    row = table.set_index(["origin_text", "method"]).loc["2025-05-31", "flexible"]
    then = replace(case, customers=rewound(case.customers, "2025-05-31")).forecast()
    assert (row["predicted"], row["lower"], row["upper"]) == pytest.approx(
        churner_limits(then.forecaster, then.active, 3)
    )
    customers = case.customers
    end = customers.date_at(customers.duration).astype("datetime64[M]").astype(str)
    left = customers.event & np.isin(end, ["2025-06", "2025-07", "2025-08"])
    assert row["actual"] == (left & (customers.start_date <= np.datetime64("2025-05-31"))).sum()


def test_cross_validation_weights_for_censoring():
    """With one constant hazard, the share who leave within the horizon is known at any tenure."""
    forecast = cox_forecast(subscribers(8000, effect=0), horizon=10)
    trials = fit_forecaster(forecast.customers, forecast.config, None)[1]
    table = trial_table(trials, "flexible").groupby("method")[["customers", "predicted", "actual"]].sum()
    assert (table["actual"] / table["customers"]).tolist() == pytest.approx([1 - np.exp(-0.25)] * 2, rel=0.06)
    assert table["predicted"].tolist() == pytest.approx(table["actual"].tolist(), rel=0.05)


def trials_of(chances, level=(1,) * 6):
    """The true chance is 0.1 or 0.3, times the origin's level."""
    rng, trials = np.random.default_rng(0), []
    for origin, factor in enumerate(level):
        left = rng.random(2000) < np.tile([0.1, 0.3], 1000) * factor
        for method, pair in chances.items():
            p = np.tile(pair, 1000)
            trials.append(Trial(method, f"day {origin}", None, 1, p, left, np.ones(2000), p @ (1 - p)))
    return trials


def test_a_rival_is_chosen_only_if_it_is_clearly_better():
    rivals = {"cox": [0.1, 0.3], "trailing": [0.2, 0.2]}
    assert chosen_method(trials_of({"flexible": [0.17, 0.23], **rivals}), rivals) == "cox"
    assert chosen_method(trials_of({"flexible": [0.103, 0.297], **rivals}), rivals) == "flexible"
    assert chosen_method([], rivals) == "flexible"


def test_limits_widen_by_as_much_as_the_backtests_missed():
    right = {"cox": [0.1, 0.3]}
    assert widening(trials_of(right)) == 0
    assert widening(trials_of(right, np.exp([0.2, -0.2] * 3))) == pytest.approx(0.2, abs=0.04)
    for forecast in (cox_forecast(subscribers(), {}), case_of("steady", customers=1500).forecast()):
        expected, lower, upper = churner_limits(replace(forecast.forecaster, widening=0.3), forecast.active, 3)
        assert (upper - lower) / 2 / expected == pytest.approx(1.96 * 0.3, rel=0.12)


def test_one_missed_backtest_does_not_widen_the_limits():
    assert widening(trials_of({"cox": [0.1, 0.3]}, [1, 1, 1, 1, 1, 2.0])) == 0


def test_one_plans_bad_month_is_not_carried_forward():
    case = case_of(
        Business(lambda b: steady(b) * np.where((b.month == -1) & (b.plan == "basic"), 4, 1)), customers=3000
    )
    forecast = case.forecast()
    scores = case.scores(forecast.active.id, forecast.probability)
    assert abs(scores["total_error"]) < 0.1 and scores["skill"] > 0.9


@pytest.mark.parametrize("sliver", [[], [0.5]])
def test_a_tripled_month_leaves_the_next_limits_narrow(sliver):
    churners = np.r_[sliver, 90, np.full(24, 30)]
    calendar = Calendar.learn("2026-06-30", Period("month", 1.0), np.log(3) * (churners == 90), churners)
    assert abs(calendar.level[0]) < 0.1 and calendar.covariance[0, 0] < 0.25**2


def test_a_backtest_in_which_nobody_left_counts_as_a_miss():
    left = np.arange(100) < np.array([[8], [0]])
    trials = [Trial("flexible", "2024-01-31", None, 1.0, np.full(100, 0.06), each, np.ones(100)) for each in left]
    assert method_table(trial_table(trials, "flexible"))["mean_error"].item() == pytest.approx((2 / 8 + 6 / 4) / 2)


def test_folds_are_judged_by_their_sum():
    left = np.arange(100) < np.array([[4], [6], [10]])
    folds = [Trial("flexible", "", 1, 1.0, np.full(100, 0.07), each, np.ones(100)) for each in left]
    assert method_table(trial_table(folds, "flexible"))["mean_error"].item() == pytest.approx(21 / 20 - 1)

"""Scheduled runs on a log of payments, where a missed payment is churn only 30 days later."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from survpipe.changes.experiment import experiment_table
from survpipe.config.monitoring import Experiment
from tests.changes.exports import compared, finished_run


def gym(size=1500):
    """Each payment and each spell's end. Members of `flex` miss five times as many of the payments due in May."""
    rng = np.random.default_rng(0)
    plan = rng.choice(["flex", "classic"], size)
    due = (np.datetime64("2025-01") + rng.integers(0, 18, size)[:, None] + np.arange(19)).astype("M8[D]")
    due += rng.integers(0, 28, size)[:, None]
    risk = np.where((due.astype("M8[M]") == np.datetime64("2026-05")) & (plan == "flex")[:, None], 0.2, 0.04)
    misses = (rng.random(due.shape) < risk) & (np.arange(19) > 0)
    member, month = np.nonzero(misses.cumsum(axis=1) == 0)
    ends = np.where(misses.any(axis=1), due[np.arange(size), misses.argmax(axis=1)], np.datetime64("NaT"))
    return pd.DataFrame({"id": member, "paid_on": due[member, month], "plan": plan[member]}), ends


PAYMENTS, ENDS = gym()


def run_on(day, folder, opening="2025", **keys):
    data = {"rows": "payments", "date": "paid_on", "duration": None, "event": None, "as_of": day}
    log = PAYMENTS[PAYMENTS["paid_on"].between(opening, str(day))]
    return finished_run(log, folder / str(day), data, model=None, groups=["plan"], **keys)


def changes_between(first, second, folder, **keys):
    return compared(run_on(first, folder, **keys), run_on(second, folder, **keys))


def test_a_month_is_checked_from_where_the_last_estimates_stopped(tmp_path):
    changes = changes_between(date(2026, 5, 31), date(2026, 6, 30), tmp_path, forecast={"control_share": 0.2})
    total, alert = changes.first("forecast_check_summary"), changes.first("alerts")
    assert (total.since_text, total.until_text) == ("2026-05-01", "2026-05-31")
    assert (total.elapsed, changes.first("experiment").elapsed) == pytest.approx((1, 1), abs=0.04)
    assert total.actual_churners == pytest.approx(pd.Series(ENDS).between("2026-05-02", "2026-05-31").sum())
    assert total.auc < 0.7
    assert alert.alert == "churn_up" and "Where plan is flex" in alert.message_text


def test_a_quiet_week_is_checked_too(tmp_path):
    changes = changes_between(date(2026, 4, 7), date(2026, 4, 14), tmp_path)
    total = changes.first("forecast_check_summary")
    assert (total.since_text, total.until_text, total.verdict) == ("2026-03-08", "2026-03-15", "as_predicted")
    assert "alerts" not in changes


def test_a_log_that_is_cut_shorter_moves_no_estimate_and_still_checks_the_forecast(tmp_path):
    changes = compared(run_on(date(2026, 3, 31), tmp_path), run_on(date(2026, 4, 30), tmp_path, "2025-09"))
    assert list(changes.skipped) == ["retention"] and "forecast_check" in changes


def test_an_experiment_leaves_out_those_whose_paid_time_had_ended(tmp_path):
    start = np.datetime64("2026-03-01")
    settings = Experiment(arm="plan", control="classic", start=start.item())
    table = experiment_table(run_on(date(2026, 5, 31), tmp_path).customers, settings)
    has_joined = PAYMENTS.groupby("id")["paid_on"].min() <= start
    assert table["customers"].sum() == (has_joined & ~(start >= ENDS)).sum()

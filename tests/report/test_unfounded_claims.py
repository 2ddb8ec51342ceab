"""The page drops a claim that the data cannot bear, and keeps it where they can."""

import numpy as np
import pandas as pd
import pytest

from survpipe.config.source import Data
from survpipe.ingest.histories.times import default_ahead
from survpipe.report.findings import advice, footing, reasons, timing
from survpipe.report.measures import Measures
from survpipe.report.selection import charted_months
from survpipe.stats.curves.hazard import find_spikes
from tests.pipeline import FORECAST_STEPS, config_of, run_steps

MONTHS = Measures("months", "", False)
LOG = {"duration": None, "event": None, "id": "id", "date": "date"}


def run(frame, folder, data=None, steps=(), **keys):
    config = config_of(frame, folder, data, **keys)
    return run_steps(config, folder, "read_data", "estimate_curves", "time_churn", *steps)


def test_a_flag_of_one_month_gets_no_lifetime_value_and_no_share_that_remains(tmp_path):
    rng, rows = np.random.default_rng(1), []
    for customer in range(600):
        plan = "Rare" if customer < 20 else "Plus" if customer % 2 else "Basic"
        for month in np.arange(np.datetime64("2023-01") + rng.integers(12), np.datetime64("2024-07")):
            failed = rng.random() < 0.2
            rows.append((customer, f"{month}-01", plan, "yes" if failed else "no"))
            if rng.random() < (0.04 if failed else 0.02) * (3 if plan == "Basic" else 1):
                break
    frame = pd.DataFrame(rows, columns=["id", "date", "plan", "failed"])
    data = LOG | {"rows": "snapshots", "as_of": "2024-06-01"}
    job = run(frame, tmp_path, data, FORECAST_STEPS[:3], groups=["plan", "failed"])
    assert job.table("lifetime_value")["level"].tolist() == ["", "Basic", "Plus"]
    tables = job.tables()
    assert (
        reasons.group(tables, "failed", MONTHS) == "Customers leave faster while failed is “yes” than while it is “no”."
    )
    assert "remain for" in reasons.group(tables, "plan", MONTHS)


def test_a_log_of_visits_has_no_terms_and_no_spike_at_its_threshold(tmp_path):
    rng = np.random.default_rng(2)
    start, last = rng.integers(500, size=500), rng.choice([10, 320], 500)
    visits = [(user, start[user] + day) for user in range(500) for day in range(0, last[user] + 1, 10)]
    frame = pd.DataFrame(visits, columns=["id", "date"]).query("date <= 600")
    frame["date"] = np.datetime64("2023-01-01") + frame["date"].to_numpy()
    job = run(frame, tmp_path, LOG | {"rows": "activity", "grace_days": 30, "as_of": "2024-08-23"}, FORECAST_STEPS)
    assert not job.has("tables/forecast_terms.csv")
    assert not job.table("hazard_by_tenure")["spike"][:2].any()


@pytest.mark.parametrize(("is_real", "mistyped"), [(False, 0), (False, 20), (True, 0)])
def test_a_late_rise_is_named_only_if_the_share_who_churned_bears_it_out(tmp_path, is_real, mistyped):
    rng = np.random.default_rng(3)
    tenure, senior = rng.integers(1, 73, 4000), rng.random(4000) < 0.3
    churn = rng.random(4000) < 0.15 + 0.15 * senior + 0.4 * is_real * (tenure > 50)
    tenure[:mistyped] *= 10
    frame = pd.DataFrame({"tenure": tenure, "churn": churn.astype(int), "senior": np.where(senior, "yes", "no")})
    tables = run(frame, tmp_path, steps=FORECAST_STEPS, groups=["senior"]).tables()
    assert timing.tenure(tables, MONTHS).startswith("Churn rises" if is_real else "Churn averages")
    assert ("the data run out" in timing.tenure_caption(tables, MONTHS)) != is_real
    assert bool(footing.one_period(tables, MONTHS, Data())) != is_real
    assert advice.when(tables.first("recommendations"), MONTHS).startswith("First to" if is_real else "Now, whatever")


def test_the_top_of_a_hump_is_no_spike():
    exposure = np.full(7, 1000.0)
    assert not find_spikes(np.array([0, 0, 30, 40, 30, 0, 0]), exposure)[0].any()
    assert np.flatnonzero(find_spikes(np.array([10, 10, 10, 40, 10, 10, 10]), exposure)[0]).tolist() == [3]


def test_the_default_horizon_is_a_billing_month_where_the_history_allows():
    assert [default_ahead(horizons, "days") for horizons in ([1, 7], [1, 7, 30], [90, 180])] == [7, 30, 90]


def test_unread_columns_are_named_and_tiny_levels_are_not_compared(tmp_path):
    rng = np.random.default_rng(4)
    frame = pd.DataFrame({"tenure": rng.integers(1, 30, 200), "churn": rng.integers(2, size=200)})
    frame = frame.assign(sex=["F"] * 2 + ["Female", "Male"] * 99, CustomerID=range(200), calls=1, mood=2, paid=3)
    frame = frame.assign(churn_yn=frame["churn"], is_active=1 - frame["churn"])
    tables = run(frame, tmp_path, groups=["sex"]).tables()
    assert reasons.unread(tables) == "In the export, but not analysed: calls, mood and paid."
    pairs = reasons.pairs(tables, "logrank_pairwise", "sex")
    assert [{row.level, row.other_level} for row in pairs] == [{"Female", "Male"}]


def test_the_months_of_a_path_in_years_have_labels_of_their_own():
    years = Measures("years", "", False)
    assert [years.months_ahead(month / 12) for month in (14, 15)] == ["14 months", "15 months"]


def test_many_unpaid_rows_are_told_beside_the_key_figures(tmp_path):
    frame = pd.DataFrame({"tenure": np.arange(200) % 30 + 1, "churn": [0, 1] * 100})
    frame["plan"] = ["Free"] * 118 + ["Test"] * 2 + ["Pro"] * 80
    many, few = (run(frame, tmp_path / plan, {"ignore": {"plan": [plan]}}).tables() for plan in ("Free", "Test"))
    assert footing.unpaid(many) == "These figures leave out 118 rows (59%) as unpaid or one-off."
    assert footing.unpaid(few) == ""


@pytest.mark.parametrize(("as_of", "last"), [("2024-03-01", "2024-02"), ("2024-03-20", "2024-03")])
def test_a_month_that_has_just_begun_is_not_charted_and_a_dates_parts_count_as_read(tmp_path, as_of, last):
    rng = np.random.default_rng(5)
    start = np.datetime64("2023-01") + rng.integers(12, size=300)
    end = (start + rng.geometric(0.1, 300)).astype("datetime64[D]")
    frame = pd.DataFrame({"y": 2023, "m": start.astype(int) % 12 + 1, "d": 1, "end": end, "sub_id": range(300)})
    frame["end"] = frame["end"].where(frame["end"] <= as_of)
    data = {"duration": None, "event": None, "start_date": "date(y, m, d)", "end_date": "end", "as_of": as_of}
    tables = run(frame, tmp_path, data).tables()
    assert charted_months(tables)["month_text"].iloc[-1] == last
    assert reasons.unread(tables) == ""


@pytest.mark.parametrize("joins_for", [365, 600])
def test_a_forecast_far_below_recent_churn_is_explained_and_stopped_sign_ups_are_told(tmp_path, joins_for):
    rng, as_of = np.random.default_rng(6), np.datetime64("2023-01-01") + 600
    start = np.datetime64("2023-01-01") + np.r_[0, joins_for, rng.integers(joins_for, size=1500)]
    end = np.where(rng.random(len(start)) < 0.5, start + rng.integers(1, 235, len(start)), as_of + 1)
    frame = pd.DataFrame({"start": start, "end": pd.Series(end).where(end <= as_of)})
    data = {"duration": None, "event": None, "start_date": "start", "end_date": "end", "as_of": str(as_of)}
    job = run(frame, tmp_path, data, FORECAST_STEPS[:3], forecast={"horizon": 6})
    notes = footing.notes(job.tables(), Measures.of(job.config), job.config.data)
    left = frame["end"].between("2024-02-24", "2024-08-23").sum()
    assert job.tables().first("data_summary").recent_events == left
    if joins_for == 600:
        assert notes == []
    else:
        assert notes[0].startswith("The forecast is far below the") and "typically left after" in notes[0]
        assert notes[1].startswith("Nobody in the export signed up after 1 January 2024.")


@pytest.mark.parametrize("knows_price", [False, True])
def test_revenue_at_risk_is_doubted_where_the_forecast_cannot_tell_large_accounts_from_small(tmp_path, knows_price):
    rng, as_of = np.random.default_rng(7), np.datetime64("2024-12-31")
    start, price = as_of - rng.integers(700, size=1500), rng.choice([50, 2000], 1500, p=[0.8, 0.2])
    end = start + 1 + rng.exponential(np.where(price > 50, 3000, 200)).astype(int)
    frame = pd.DataFrame({"start": start, "end": pd.Series(end).where(end <= as_of), "price": price})
    data = {"duration": None, "event": None, "start_date": "start", "end_date": "end", "as_of": str(as_of)}
    forecast = {"horizon": 3, "covariates": ["price"] * knows_price}
    job = run(frame, tmp_path, data | {"revenue": "price"}, FORECAST_STEPS[:3], forecast=forecast)
    paid = frame["price"][frame["end"] > "2024-09-30"].mean()
    assert job.tables().first("data_summary").recent_revenue == pytest.approx(paid)
    assert bool(footing.other_payers(job.tables(), Measures.of(job.config))) is not knows_price


def test_customers_who_are_older_than_the_log_are_told_beside_the_key_figures(tmp_path):
    first = np.r_[np.zeros(150, int), np.arange(200) % 20 + 3]
    months = [(who, at) for who, start in enumerate(first) for at in range(start, min(start + 2 + who % 19, 24))]
    frame = pd.DataFrame([(who, f"{np.datetime64('2022-01') + at}-05") for who, at in months], columns=["id", "date"])
    tables = run(frame, tmp_path, LOG | {"rows": "payments", "as_of": "2023-12-20"}).tables()
    assert "leaves out the 150 customers" in footing.older_than_log(tables)

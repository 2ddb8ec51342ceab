"""What only billing data show: a move to another contract, and a payment that is overdue."""

import numpy as np
import pandas as pd
import pytest

from tests.forecast.businesses import AS_OF, add_months
from tests.forecast.test_from_files import listed, run


def test_a_contract_renews_on_the_anniversary_of_the_move_to_it(tmp_path):
    rng, n = np.random.default_rng(0), 1500
    start, monthly = AS_OF - rng.integers(300, 1400, n), rng.integers(1, 9, n)
    moved, years = add_months(start, monthly), rng.geometric(0.3, n)
    end, ids = add_months(moved, 12 * years), [f"c{number}" for number in range(n)]
    first = pd.DataFrame({"id": ids, "start": start, "end": moved, "billed": "month"})
    second = pd.DataFrame({"id": ids, "start": moved, "end": np.where(end > AS_OF, None, end), "billed": "year"})
    config = "data: {path: s.csv, id: id, start_date: start, end_date: end, as_of: 2025-11-30, interval: billed}"
    table = listed(run(tmp_path, {"s.csv": pd.concat([first, second])}, config + "\nforecast: {horizon: 2}"))
    renewals = add_months(moved[:, None], 12 * np.arange(1, 6))
    coming = pd.Series(renewals[np.arange(n), (renewals > AS_OF).argmax(axis=1)], ids)[table["id"]].to_numpy()
    assert (pd.to_datetime(table["next_renewal"]) == coming).all()
    is_due = coming <= np.datetime64("2026-01-29")
    assert table["churn_probability"][is_due].mean() == pytest.approx(0.3, abs=0.05)
    assert table["churn_probability"][coming > np.datetime64("2026-02-02")].max() < 0.02


def test_a_young_business_that_bills_yearly_expects_churn_at_the_first_renewals(tmp_path):
    start = AS_OF - np.random.default_rng(0).integers(0, 330, 400)
    end = np.where(np.arange(400) < 8, np.minimum(start + 20, AS_OF), None)
    export = pd.DataFrame({"id": np.arange(400), "start": start, "end": end, "billed": "year"})
    config = "data: {path: s.csv, id: id, start_date: start, end_date: end, as_of: 2025-11-30, interval: billed}"
    table = listed(run(tmp_path, {"s.csv": export}, config + "\nforecast: {horizon: 3}"))
    assert table["next_renewal"].all()
    chances = table["churn_probability"]
    assert chances[table["tenure"] >= 9].min() > 0.15 > 0.05 > chances[table["tenure"] < 9].max()


def test_an_overdue_payment_is_likely_to_be_the_last(tmp_path):
    """5% leave at each bill, and 5% of the other bills are paid 20 days late."""
    rng, n = np.random.default_rng(1), 4000
    start, bills = AS_OF - rng.integers(0, 700, n), rng.geometric(0.05, n)
    who, number = np.nonzero(np.arange(30) < bills[:, None])
    due = add_months(start[who], number)
    paid = due + 20 * ((rng.random(len(due)) < 0.05) & (number > 0))
    payments = pd.DataFrame({"id": who, "from": due, "to": add_months(start[who], number + 1)})[paid <= AS_OF]
    config = "data: {path: p.csv, rows: payments, id: id, date: from, end_date: to, as_of: 2025-11-30}"
    table = listed(run(tmp_path, {"p.csv": payments}, config + "\nforecast: {horizon: 1}"))
    table["gone"] = (add_months(start, bills) <= np.datetime64("2025-12-31"))[table["id"].astype(int)]
    means = table.groupby(table["risk_factors_text"].str.contains("overdue"))[["churn_probability", "gone"]].mean()
    assert means["churn_probability"].tolist() == pytest.approx(means["gone"].tolist(), rel=0.2)
    assert means["churn_probability"][True] > 0.5


def test_the_longer_a_payment_is_overdue_the_likelier_it_was_the_last(tmp_path):
    """4% leave at each weekly bill, and 10% of weeks are skipped. Those due on the last day have not paid yet."""
    rng, n = np.random.default_rng(2), 2500
    who, week = np.nonzero(np.arange(60) < rng.geometric(0.04, n)[:, None])
    paid = (AS_OF - rng.integers(1, 400, n))[who] + 7 * week
    payments = pd.DataFrame({"id": who, "day": paid})[(paid < AS_OF) & ((rng.random(len(who)) > 0.1) | (week == 0))]
    config = "data: {path: p.csv, rows: payments, id: id, date: day, revenue_per: week, time_unit: days, as_of: %s}"
    table = listed(run(tmp_path, {"p.csv": payments}, config % AS_OF + "\nforecast: {horizon: 0.01}"))
    due = table["id"].astype(int).map(payments.groupby("id")["day"].max()) + pd.Timedelta(days=7)
    late, chance = (pd.Timestamp(AS_OF) - due).dt.days, table["churn_probability"]
    for first, last, skips in [(0, 0, 0), (1, 6, 1), (7, 13, 2), (21, 27, 4)]:
        gone = 0.04 * sum(0.096**each for each in range(max(skips, 1)))
        assert chance[late.between(first, last)].mean() == pytest.approx(gone / (gone + 0.096**skips), abs=0.05)
    since = table["risk_factors_text"].str.extract(r"overdue since ([^;]*)")[0]
    assert (since.notna() == (late > 0)).all() and (pd.to_datetime(since) == due)[late > 0].all()


def test_everyone_whose_risk_is_their_renewal_is_told_its_day(tmp_path):
    rng, n = np.random.default_rng(3), 1500
    start, term = AS_OF - rng.integers(0, 1200, n), rng.choice([6, 12], n)
    end = add_months(start, term * rng.geometric(0.2, n))
    export = pd.DataFrame({"id": np.arange(n), "start": start, "end": np.where(end > AS_OF, None, end), "term": term})
    config = "data: {path: s.csv, id: id, start_date: start, end_date: end, as_of: 2025-11-30}\ngroups: [term]"
    table = listed(run(tmp_path, {"s.csv": export}, config + "\nforecast: {horizon: 6}"))
    renews = table["risk_factors_text"].str.startswith("Linked to higher churn: renews on")
    assert renews[table["next_renewal"] < "2026-05-29"].all() and not renews[table["next_renewal"] > "2026-06"].any()


def test_churn_at_months_ends_is_not_missed_because_the_last_month_holds_none(tmp_path):
    """Customers join on any day, and 5% leave at each month's end. The last five days are not yet decided."""
    rng, n, day = np.random.default_rng(3), 1200, np.datetime64("2025-11-03")
    start, bills = day - rng.integers(0, 600, n), rng.geometric(0.05, n)
    who, number = np.nonzero(np.arange(30) < bills[:, None])
    month = start[who].astype("datetime64[M]") + number
    due = np.maximum(month.astype("datetime64[D]"), start[who])
    payments = pd.DataFrame({"id": who, "from": due, "to": (month + 1).astype("datetime64[D]")})[due <= day]
    data = f"path: p.csv, rows: payments, id: id, date: from, end_date: to, grace_days: 5, as_of: {day}"
    table = listed(run(tmp_path, {"p.csv": payments}, f"data: {{{data}}}\nforecast: {{horizon: 3}}"))
    is_overdue = table["risk_factors_text"].str.contains("overdue")
    assert table["churn_probability"][~is_overdue].mean() == pytest.approx(1 - 0.95**3, rel=0.15)
    assert (table["churn_probability"][is_overdue] > 0.9).all()


def test_a_last_bill_for_part_of_a_month_does_not_make_everyone_else_look_safe(tmp_path):
    """4% leave in a month, on any day, and are billed up to that day."""
    rng, n = np.random.default_rng(4), 1000
    first = AS_OF.astype("datetime64[M]") - rng.integers(0, 20, n)
    end = first.astype("datetime64[D]") + 1 + rng.exponential(30.44 / 0.04, n).astype(int)
    who, number = np.nonzero(np.ones((n, 20)))
    due, to = ((first[who] + number + later).astype("datetime64[D]") for later in (0, 1))
    payments = pd.DataFrame({"id": who, "from": due, "to": np.minimum(to, end[who])})[(due < end[who]) & (due <= AS_OF)]
    config = "data: {path: p.csv, rows: payments, id: id, date: from, end_date: to, grace_days: 3, as_of: 2025-11-30}"
    table = listed(run(tmp_path, {"p.csv": payments}, config + "\nforecast: {horizon: 3}"))
    assert table["churn_probability"].median() == pytest.approx(1 - np.exp(-0.12), rel=0.2)
    assert not table["risk_factors_text"].str.contains("interval").any()

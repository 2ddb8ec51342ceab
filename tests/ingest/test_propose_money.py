"""Which amount is revenue, and what it covers."""

import numpy as np
import pandas as pd
import pytest

from survpipe.ingest import read_customers
from tests.ingest.proposals import (
    BILLS,
    DAY,
    GONE,
    ROWS,
    found,
    keys,
    read_as_proposed,
    true_totals,
)


def test_money_that_may_not_be_monthly_revenue_is_only_offered(tmp_path):
    rows = pd.DataFrame({"tenure_months": 1 + ROWS.index % 30, "churn": GONE})
    periods = np.where(ROWS.index % 2, "Monthly", "Yearly")
    assert keys(tmp_path, rows.assign(price=ROWS.mrr, contract=periods))["revenue_per"] == "month"
    assert "revenue" not in keys(tmp_path, rows.assign(price=ROWS.mrr, contact_frequency=periods))
    assert "revenue" not in keys(tmp_path, rows.assign(premium_amount=ROWS.mrr, payment_frequency=periods))
    assert "revenue" not in keys(tmp_path, rows.assign(monthly_spend=ROWS.mrr, credit_limit=500))
    assert (
        np.nansum(read_as_proposed(tmp_path, rows.assign(mrr=np.where(ROWS.index % 5, 10, -10)))[1].revenue) == 10 * 240
    )


def test_a_plan_that_pays_only_commission_is_paid_for(tmp_path):
    frame = ROWS.assign(mrr=ROWS.mrr.replace(10, 0), commission_rate=0.02)
    assert found(tmp_path, frame)[:2] == true_totals(ROWS)[:2]


def test_a_price_has_no_other_word_in_its_name(tmp_path):
    assert "revenue" not in keys(tmp_path, ROWS.rename(columns={"mrr": "expansion_mrr_usd"}))
    frame = ROWS.rename(columns={"mrr": "premium_monthly"}).assign(coverage_amount=5000 + ROWS.index % 7)
    assert found(tmp_path, frame) == true_totals(ROWS)


def test_a_monthly_fee_that_is_tenfold_for_yearly_payers_is_the_price_of_each_period(tmp_path):
    yearly = ROWS.index % 3 == 0
    frame = ROWS.assign(mrr=ROWS.mrr * np.where(yearly, 10, 1), billing=np.where(yearly, "Annual", "Monthly"))
    assert found(tmp_path, frame) == pytest.approx(
        true_totals(ROWS.assign(mrr=ROWS.mrr * np.where(yearly, 10 / 12, 1)))
    )


def test_a_payment_may_cover_two_months(tmp_path):
    plus = BILLS.plan == "Plus"
    frame = BILLS.assign(
        valid_until=BILLS.end.mask(plus, BILLS.groupby("who").end.shift(-1).fillna(BILLS.start + 61 * DAY)),
        amount=BILLS.amount * (1 + plus),
    )
    frame = frame[~plus | (BILLS.groupby("who").cumcount() % 2 == 0)].drop(columns="end")
    config, customers = read_as_proposed(tmp_path, frame.rename(columns={"start": "payment_date"}))
    assert (config.data.end_date, set(customers.revenue)) == ("valid_until", {10, 25})
    assert customers.is_latest().sum() == len(ROWS)


def test_a_price_that_is_cleared_on_leaving_gives_no_history_of_revenue(tmp_path):
    def past_revenue(frame):
        return read_customers(read_as_proposed(tmp_path, frame)[0]).tables["monthly_totals"].revenue

    assert past_revenue(ROWS.assign(mrr=ROWS.mrr.mask(GONE, 0))).isna().all()
    assert past_revenue(ROWS).iloc[-1] == true_totals(ROWS)[2]

"""Monthly and yearly payments in one log, with no column of periods."""

import numpy as np
import pandas as pd
import pytest

from survpipe.base.errors import Refusal
from survpipe.config.reader import load_config
from survpipe.ingest import read_customers
from tests.ingest.proposals import EXPORTED, bills, business, found, keys, unedited, without_model

MONTHLY = bills(business())[["who", "start", "amount"]].assign(period="month")
JOINED = pd.date_range("2022-01-10", EXPORTED, periods=90).normalize()
YEARLY = pd.DataFrame(
    (f"y{number}", day + pd.DateOffset(years=year), 120, "year")
    for number, day in enumerate(JOINED)
    for year in range(3 if number % 4 else 1)
).set_axis(MONTHLY.columns, axis=1)
LOG = pd.concat([MONTHLY, YEARLY[YEARLY.start <= EXPORTED]], ignore_index=True)
BARE = LOG.drop(columns="period")


def test_prices_or_plans_give_what_a_column_of_periods_would(tmp_path):
    stated = found(tmp_path, LOG)
    planned = BARE.assign(plan=np.where(LOG.period == "year", "Saver", "Flex"))
    assert keys(tmp_path, planned)["intervals"] == {"Flex": "month", "Saver": "year"}
    converted = BARE.assign(amount=(LOG.amount * np.random.default_rng(0).uniform(0.9, 1.1, len(LOG))).round(2))
    assert found(tmp_path, converted)[:2] == stated[:2]


def test_a_price_that_nobody_has_paid_twice_is_asked_about(tmp_path):
    recent = LOG[~LOG.who.isin(LOG.who[LOG.start < "2023-07-15"])]
    cheap = recent.assign(amount=recent.amount.replace(120, 45)).drop(columns="period")
    question = keys(tmp_path, cheap)["intervals"]
    assert "after 45 in 'amount'" in question
    assert '{"10": month, "25": month, "45": year}' in question


def test_one_price_for_both_periods_settles_nothing(tmp_path):
    said = keys(tmp_path, BARE.assign(amount=LOG.amount.replace(120, 25)))
    assert "intervals" not in said
    assert "returns about 365 days later" in said["confirmed"]


def test_a_new_price_in_a_later_export_is_refused(tmp_path):
    with without_model():
        config, customers = unedited(tmp_path, BARE)
    assert config.data.intervals == {"10": "month", "25": "month", "120": "year"}
    active = customers.is_active()
    assert set(customers.revenue[active]) == {10, 25}
    BARE.assign(amount=BARE.amount.mask(BARE.index == 4, 60)).to_csv(config.data.path, index=False)
    with pytest.raises(Refusal, match=r"'60' \(data row 5\), far from each price in data.intervals"):
        read_customers(load_config(tmp_path / "elsewhere" / "churn.yaml"))


def test_rare_orders_are_asked_about_counted_in_days_and_kept_while_pending(tmp_path):
    rng = np.random.default_rng(0)
    day = np.datetime64("2019-01-01") + rng.integers(1900, size=2000)
    orders = pd.DataFrame({"customer_id": rng.integers(1000, size=2000), "order_date": day})
    said = keys(tmp_path, orders.assign(status=rng.choice(["pending", "shipped", "cancelled"], 2000)))
    assert said["grace_days"].startswith("CHOOSE")
    assert (said["time_unit"], said["ignore"]) == ("days", {"status": ["cancelled"]})

"""`init` reads the exports of billing systems."""

import numpy as np
import pandas as pd
import pytest

from tests.histories import company
from tests.ingest.proposals import (
    BILLS,
    EXPORTED,
    GONE,
    ROWS,
    SURELY_GONE,
    found,
    keys,
    proposal,
    totals,
    true_totals,
    unedited,
)

TRUTH = true_totals(ROWS)


def billing_rows():
    """With an add-on that was dropped, and trials that were never paid for."""
    rows = ROWS.assign(status=np.where(GONE, "over", "running"), seats=1 + ROWS.index % 3, trial_end=pd.NaT)
    long = rows[rows.end.fillna(EXPORTED) - rows.start > pd.Timedelta(days=100)][:30]
    add_ons = long.assign(plan="Extra", mrr=5, end=long.start + pd.DateOffset(months=2), status="over")
    trials = rows[1:41].assign(who=lambda it: it.who + "t", trial_end=lambda it: it.start + pd.Timedelta(days=14))
    trials = trials.assign(status=np.where(trials.trial_end > EXPORTED, "trial", "over"))
    rows = pd.concat([rows, add_ons, trials.assign(end=trials.trial_end.where(trials.status == "over"))])
    notice = (rows.end - pd.Timedelta(days=5)).where(rows.end.notna())
    return rows.assign(notice=notice, period=EXPORTED - pd.Timedelta(days=9), renewal=EXPORTED + pd.Timedelta(days=21))


SYSTEMS = {
    "Stripe": (
        "who=Customer ID,start=Start Date (UTC),end=Ended At (UTC),notice=Canceled At (UTC),trial_end=Trial End (UTC),"
        "renewal=Current Period End (UTC),mrr=Amount,seats=Quantity,cycle=Interval,status=Status,"
        "leaving=Cancel At Period End",
        ("active", "canceled", "trialing"),
    ),
    "Chargebee": (
        "who=customers.id,start=subscriptions.started_at,end=subscriptions.cancelled_at,"
        "trial_end=subscriptions.trial_end,renewal=subscriptions.current_term_end,mrr=subscriptions.plan_unit_price,"
        "seats=subscriptions.plan_quantity,cycle=subscriptions.billing_period_unit,status=subscriptions.status",
        ("active", "cancelled", "in_trial"),
    ),
    "Recurly": (
        "who=account_code,start=activated_at,end=expires_at,notice=canceled_at,trial_end=trial_ends_at,"
        "period=current_period_started_at,renewal=current_period_ends_at,total=total_recurring_amount,status=state",
        ("active", "expired", "active"),
    ),
    "none": (
        "who=client,start=opened,end=closed,notice=cancel_requested,trial_end=trial_until,renewal=next_renewal,"
        "mrr=unit_price,seats=qty,cycle=billing_cycle,status=status",
        ("Live", "Cancelled", "Trial"),
    ),
}


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_billing_system_s_export(tmp_path, system):
    names, statuses = SYSTEMS[system]
    names = dict(pair.split("=") for pair in names.split(","))
    rows = billing_rows().assign(cycle="month", leaving=False, total=lambda it: it.mrr * it.seats)
    rows["status"] = rows.status.map(dict(zip(["running", "over", "trial"], statuses, strict=True)))
    config, customers = unedited(tmp_path, rows[list(names)].rename(columns=names))
    assert totals(customers) == (*TRUTH[:2], (ROWS.mrr * (1 + ROWS.index % 3))[~GONE].sum())
    assert config.data.as_of == EXPORTED.date()


def test_stripe_s_unpaid_subscriptions_are_asked_about(tmp_path):
    names = dict(pair.split("=") for pair in SYSTEMS["Stripe"][0].split(","))
    status = np.select([GONE, ROWS.index % 5 == 0], ["canceled", "unpaid"], "active")
    frame = ROWS.assign(status=status, renewal=EXPORTED, leaving=False).rename(columns=names)
    assert f"{(status == 'active').sum()} active" in keys(tmp_path, frame)["ignore"]


def test_revenuecat_s_transactions(tmp_path):
    names = {"who": "rc_original_app_user_id", "start": "start_time", "end": "effective_end_time"}
    free = BILLS[:60].assign(who=lambda it: it.who + "t", is_trial_period=True)
    frame = pd.concat([BILLS.assign(is_trial_period=False), free]).assign(product_duration="P1M", is_sandbox=False)
    config, customers = unedited(tmp_path, frame.rename(columns=names | {"amount": "price_in_usd"}))
    assert (config.data.currency, set(customers.revenue), customers.is_latest().sum()) == ("USD", {10, 25}, len(ROWS))
    assert SURELY_GONE <= customers.event.sum() <= TRUTH[0]


def test_prices_are_read_by_their_period_only_where_the_values_say_so(tmp_path):
    yearly = ROWS.index % 3 == 0
    frame = ROWS.drop(columns="mrr").assign(billing=np.where(yearly, "yearly", "monthly"))
    for price, interval in ((ROWS.mrr * np.where(yearly, 12, 1), "billing"), (ROWS.mrr, None)):
        config, customers = unedited(tmp_path, frame.assign(price=price))
        assert (config.data.interval, totals(customers)) == (interval, TRUTH)


def test_revenue_that_is_not_surely_recurring_is_left_out(tmp_path):
    months = (ROWS.end.fillna(EXPORTED) - ROWS.start).dt.days // 30 + 1
    assert "revenue" not in keys(tmp_path, ROWS.drop(columns="mrr").assign(revenue=ROWS.mrr * months))
    assert "revenue" not in keys(tmp_path, ROWS.assign(currency=np.where(ROWS.index % 2, "usd", "jpy")))


def test_stripe_s_amount_is_only_offered_under_the_api_s_names(tmp_path):
    frame = ROWS.rename(columns={"who": "customer", "start": "start_date", "end": "ended_at", "mrr": "amount"})
    frame = frame.assign(
        amount=100 * ROWS.mrr, interval="month", current_period_end=EXPORTED, cancel_at_period_end=False
    )
    assert totals(unedited(tmp_path, frame)[1]) == (*TRUTH[:2], None)
    assert "cents" in proposal(tmp_path, frame)


def test_invoices_that_state_the_period_before_them_are_read_by_their_day(tmp_path):
    before = BILLS.groupby("who").start.shift().fillna(BILLS.start)
    frame = BILLS[["who", "amount"]].assign(period_start=before, period_end=BILLS.start)
    by_day = totals(unedited(tmp_path, BILLS[["who", "amount", "start"]])[1])
    assert totals(unedited(tmp_path, frame)[1]) == by_day
    assert SURELY_GONE <= by_day[0] <= TRUTH[0]


def test_invoices_of_mixed_periods_that_state_the_one_before_need_a_column_that_tells_them(tmp_path):
    paid = company.bills()
    frame = pd.DataFrame({"customer": paid.id, "period_start": paid.groupby("spell").start.shift().fillna(paid.start)})
    frame = frame.assign(period_end=paid.start, amount=paid.amount)
    said = keys(tmp_path, frame.drop(columns="amount"))
    assert "a month for some and a year for others" in said["interval"]
    assert "confirmed" not in said
    customers = unedited(tmp_path, frame.assign(billing=paid.interval))[1]
    ends, day = company.one_row_a_spell(paid).end, company.AS_OF
    assert (ends < day - 32).sum() <= customers.event.sum() <= ends.count()
    assert found(tmp_path, frame) == totals(customers)

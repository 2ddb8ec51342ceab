"""What a customer's several rows are."""

import numpy as np
import pandas as pd

from tests.ingest.proposals import (
    BILLS,
    DAY,
    EXPORTED,
    GONE,
    IS_LAST,
    ROWS,
    business,
    found,
    keys,
    proposal,
    true_totals,
)


def test_rows_that_a_change_of_plan_ended_do_not_run_on(tmp_path):
    rows = ROWS.rename(columns={"who": "account_id", "end": "end_date"}).assign(cancelled_at=ROWS.end - 2 * DAY)
    moved = (rows.end_date.fillna(EXPORTED) - rows.start > 60 * DAY) & (rows.index % 2 == 0)
    first = rows[moved].assign(end_date=rows.start + 50 * DAY, cancelled_at=pd.NaT)
    frame = pd.concat([first, rows.assign(start=rows.start.mask(moved, rows.start + 50 * DAY))])
    assert found(tmp_path, frame) == true_totals(ROWS)
    unexplained = ROWS.assign(expired_on=(ROWS.start + 9 * DAY).where(ROWS.index % 4 == 0))
    assert "Which says when service ended?" in keys(tmp_path, unexplained.rename(columns={"end": "ended"}))["end_date"]


def test_late_renewals_are_no_churn(tmp_path):
    renewed = ROWS.end.fillna(EXPORTED) - ROWS.start > 150 * DAY
    first = ROWS[renewed].assign(end=ROWS.start + 100 * DAY)
    frame = pd.concat([first, ROWS.assign(start=ROWS.start.mask(renewed, ROWS.start + 112 * DAY))])
    assert found(tmp_path, frame.rename(columns={"who": "customer_id"})) == true_totals(ROWS)


def test_a_customer_seen_at_uneven_tenures_is_one_customer(tmp_path):
    months = BILLS.groupby("who").cumcount() + 1
    frame = pd.DataFrame(
        {"user_id": BILLS.who, "tenure_months": months, "churn": IS_LAST & BILLS.who.isin(ROWS.who[GONE])}
    )
    seen = frame[IS_LAST | (np.random.default_rng(0).random(len(frame)) < 0.4)]
    assert found(tmp_path, seen)[:2] == true_totals(ROWS)[:2]
    separate = pd.DataFrame(
        {"user_id": ROWS.index // 2, "tenure_days": (ROWS.end.fillna(EXPORTED) - ROWS.start).dt.days}
    )
    assert "rows" not in keys(tmp_path, separate.assign(churn=GONE))


def test_renewals_that_were_never_closed_do_not_add_up(tmp_path):
    rows = ROWS.rename(columns={"who": "user_id"})
    renews = rows.end.fillna(EXPORTED) - rows.start > 180 * DAY
    first = rows.assign(end=rows.end.mask(renews))
    assert found(tmp_path, pd.concat([first, rows[renews].assign(start=rows.start + 180 * DAY)])) == true_totals(ROWS)
    later = rows[renews].assign(start=rows.start[renews] + pd.to_timedelta(20 + rows.index[renews] % 150, "D"))
    assert "What does the new row do?" in keys(tmp_path, pd.concat([first, later]))["date"]
    add_ons = pd.concat([rows, later.assign(plan="Backup", mrr=1)])
    assert found(tmp_path, add_ons)[2] == true_totals(ROWS)[2] + (renews & ~GONE).sum()


def test_a_trial_s_regular_length_makes_no_payments(tmp_path):
    plans = [ROWS[["who", "start"]], ROWS[["who"]].assign(start=ROWS.start + 7 * DAY)]
    log = pd.concat([*plans, ROWS[GONE][["who"]].assign(start=ROWS.end + 9 * DAY)]).rename(columns={"who": "user_id"})
    assert "What is a row?" in keys(tmp_path, log)["rows"]


def test_whoever_holds_several_subscriptions_is_the_customer(tmp_path):
    frame = ROWS.drop(columns="who").assign(subscription_id=ROWS.index + 900, reader_id=ROWS.index % 240 + 100)
    assert keys(tmp_path, frame)["id"] == "reader_id"
    assert keys(tmp_path, frame.drop(columns="subscription_id"))["id"] == "reader_id"


def test_numbered_months_are_a_tenure_and_those_who_never_converted_no_customers(tmp_path):
    months = BILLS.groupby("who").cumcount() + 1
    converted = BILLS.who.isin(ROWS.who[ROWS.index % 3 > 0])
    frame = pd.DataFrame({"user_id": BILLS.who, "month": months, "converted": converted})
    frame = frame.assign(churned=IS_LAST & converted & BILLS.who.isin(ROWS.who[GONE]))[months <= 12]
    assert found(tmp_path, frame)[:2] == (frame.churned.sum(), 200 - frame.churned.sum())


def test_the_plans_of_customers_with_several_at_once_are_no_driver(tmp_path):
    rows = business(size=600).rename(columns={"who": "subscription_id"})
    text = proposal(tmp_path, rows.assign(customer_id=np.random.default_rng(0).integers(0, 450, 600)))
    assert "- plan: it differs between subscriptions that one customer holds at once" in text


def test_rows_that_an_upgrade_ended_are_joined_although_each_states_a_tenure(tmp_path):
    rows = ROWS.rename(columns={"who": "customer_id"}).assign(status=np.where(GONE, "Churned", "Active"))
    moved = rows.end.fillna(EXPORTED) - rows.start > 200 * DAY
    first = rows[moved].assign(end=rows.start + 150 * DAY, status="Upgraded")
    frame = pd.concat([first, rows.assign(start=rows.start.mask(moved, rows.start + 150 * DAY))])
    frame["duration_months"] = (frame.end.fillna(EXPORTED) - frame.start).dt.days // 30
    assert found(tmp_path, frame) == true_totals(ROWS)

"""Files with a second end, a status or a sheet that tells another story than the first column that fits."""

import numpy as np
import pandas as pd
import pytest

from survpipe.ingest import read_customers
from tests.ingest.proposals import (
    EXPORTED,
    bills,
    business,
    found,
    keys,
    proposal,
    totals,
    true_totals,
    unedited,
    without_model,
)

ROWS = business()
GONE = ROWS.end.notna()
BILLS = bills(ROWS)
IS_LAST = ~BILLS.who.duplicated(keep="last")
DAY = pd.Timedelta(days=1)


def read(folder, content, name="export.csv"):
    with without_model():
        return unedited(folder, content, name=name)


def test_rows_that_a_change_of_plan_ended_do_not_run_on(tmp_path):
    rows = ROWS.rename(columns={"who": "account_id", "end": "end_date"}).assign(cancelled_at=ROWS.end - 2 * DAY)
    moved = (rows.end_date.fillna(EXPORTED) - rows.start > 60 * DAY) & (rows.index % 2 == 0)
    first = rows[moved].assign(end_date=rows.start + 50 * DAY, cancelled_at=pd.NaT)
    frame = pd.concat([first, rows.assign(start=rows.start.mask(moved, rows.start + 50 * DAY))])
    assert found(tmp_path, frame) == true_totals(ROWS)
    unexplained = ROWS.assign(expired_on=(ROWS.start + 9 * DAY).where(ROWS.index % 4 == 0))
    assert "Which says when service ended?" in keys(tmp_path, unexplained.rename(columns={"end": "ended"}))["end_date"]


def test_pending_and_never_activated_rows_are_no_customers(tmp_path):
    never = (ROWS.index % 9 == 1) & ~GONE
    status = np.select([never, GONE], ["pending", "cancelled"], "active")
    assert found(tmp_path, ROWS.assign(status=status)) == true_totals(ROWS[~never])
    frame = ROWS.assign(created_at=ROWS.start - DAY, activated_at=ROWS.start.mask(never)).drop(columns="start")
    assert found(tmp_path, frame) == true_totals(ROWS[~never])


def test_late_renewals_are_no_churn(tmp_path):
    renewed = ROWS.end.fillna(EXPORTED) - ROWS.start > 150 * DAY
    first = ROWS[renewed].assign(end=ROWS.start + 100 * DAY)
    frame = pd.concat([first, ROWS.assign(start=ROWS.start.mask(renewed, ROWS.start + 112 * DAY))])
    assert found(tmp_path, frame.rename(columns={"who": "customer_id"})) == true_totals(ROWS)


@pytest.mark.parametrize("shape", ["payments", "snapshots"])
def test_a_flag_on_the_last_row_says_who_is_leaving(tmp_path, shape):
    day = BILLS.start.dt.to_period("M").dt.start_time if shape == "snapshots" else BILLS.start
    flag = IS_LAST & (BILLS.who.isin(ROWS.who[GONE]) | (BILLS.index % 10 == 0))
    config, customers = read(tmp_path, pd.DataFrame({"customer": BILLS.who, "day": day, "churned": flag}))
    assert config.data.rows == shape
    ends = customers.scheduled_end[~np.isnat(customers.scheduled_end)]
    assert customers.event.sum() + len(ends) == flag.sum() > GONE.sum()
    assert set(ends.astype("datetime64[M]").astype(str)) == {"2024-07"}
    if shape == "snapshots":
        backdated = config.model_copy(update={"data": config.data.model_copy(update={"backdated": True})})
        assert np.isnat(read_customers(backdated).customers.scheduled_end).all()


def test_payments_that_a_status_contradicts_are_asked_about(tmp_path):
    status = np.where(BILLS.who.isin(ROWS.who[GONE & (ROWS.index % 2 == 0)]), "churned", "active")
    assert "but have not left by 'status'" in keys(tmp_path, BILLS.drop(columns="end").assign(status=status))["rows"]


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


def test_reports_hold_nobody_who_left_before_the_first(tmp_path):
    rows = business(size=600)
    reports = [
        rows[(rows.start <= day) & ~(rows.end <= day - pd.offsets.QuarterEnd())].assign(
            day=day, end=rows.end.where(rows.end <= day)
        )
        for day in pd.date_range("2023-09-30", EXPORTED, freq="QE")
    ]
    said = keys(tmp_path, pd.concat(reports).rename(columns={"who": "customer_id"}))
    assert "2023-06-30" <= said["observed_from"] < "2023-07-10"


def test_a_pause_that_most_come_back_from_is_no_churn(tmp_path):
    rng = np.random.default_rng(0)
    gaps = rng.choice([1, 2, 3, 5, 40], (200, 150), p=[0.3, 0.3, 0.2, 0.17, 0.03]).cumsum(axis=1)
    days = pd.Timestamp("2022-01-01") + pd.to_timedelta((gaps + rng.integers(0, 700, (200, 1))).ravel(), "D")
    frame = pd.DataFrame({"user_id": np.arange(200).repeat(150), "seen": days})
    assert keys(tmp_path, frame[frame.seen <= EXPORTED])["grace_days"] == "45"
    assert (
        "after today"
        in keys(tmp_path, frame.assign(seen=days + (pd.Timestamp.today().normalize() - EXPORTED)))["as_of"]
    )


def test_money_that_may_not_be_monthly_revenue_is_only_offered(tmp_path):
    rows = pd.DataFrame({"tenure_months": 1 + ROWS.index % 30, "churn": GONE})
    periods = np.where(ROWS.index % 2, "Monthly", "Yearly")
    assert keys(tmp_path, rows.assign(price=ROWS.mrr, contract=periods))["revenue_per"] == "month"
    assert "revenue" not in keys(tmp_path, rows.assign(price=ROWS.mrr, contact_frequency=periods))
    assert "revenue" not in keys(tmp_path, rows.assign(premium_amount=ROWS.mrr, payment_frequency=periods))
    assert "revenue" not in keys(tmp_path, rows.assign(monthly_spend=ROWS.mrr, credit_limit=500))
    assert np.nansum(read(tmp_path, rows.assign(mrr=np.where(ROWS.index % 5, 10, -10)))[1].revenue) == 10 * 240


def test_the_sheet_of_subscriptions_beats_a_larger_one_of_visits(tmp_path):
    visits = BILLS[["who"]].assign(seen=BILLS.start + pd.to_timedelta(BILLS.index % 23, "D"), clicks=3)
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        visits.to_excel(book, sheet_name="visits", index=False)
        ROWS.to_excel(book, sheet_name="accounts", index=False)
    config, customers = read(tmp_path, (tmp_path / "book.xlsx").read_bytes(), "export.xlsx")
    assert (config.data.sheet, totals(customers)) == ("accounts", true_totals(ROWS))


def test_renewals_that_were_never_closed_do_not_add_up(tmp_path):
    rows = ROWS.rename(columns={"who": "user_id"})
    renews = rows.end.fillna(EXPORTED) - rows.start > 180 * DAY
    first = rows.assign(end=rows.end.mask(renews))
    assert found(tmp_path, pd.concat([first, rows[renews].assign(start=rows.start + 180 * DAY)])) == true_totals(ROWS)
    later = rows[renews].assign(start=rows.start[renews] + pd.to_timedelta(20 + rows.index[renews] % 150, "D"))
    assert "What does the new row do?" in keys(tmp_path, pd.concat([first, later]))["date"]
    add_ons = pd.concat([rows, later.assign(plan="Backup", mrr=1)])
    assert found(tmp_path, add_ons)[2] == true_totals(ROWS)[2] + (renews & ~GONE).sum()


def test_ends_of_active_rows_are_scheduled_however_many_they_are(tmp_path):
    leaving = ~GONE & (ROWS.index % 2 == 0)
    end = ROWS.end.mask(leaving, pd.Series(EXPORTED + pd.to_timedelta(1 + ROWS.index, "D")))
    frame = ROWS.assign(end=end, status=np.where(GONE, "CANCELLED", "ACTIVE")).rename(columns={"end": "cancel_date"})
    assert found(tmp_path, frame) == true_totals(ROWS)


def test_a_trial_s_regular_length_makes_no_payments(tmp_path):
    plans = [ROWS[["who", "start"]], ROWS[["who"]].assign(start=ROWS.start + 7 * DAY)]
    log = pd.concat([*plans, ROWS[GONE][["who"]].assign(start=ROWS.end + 9 * DAY)]).rename(columns={"who": "user_id"})
    assert "What is a row?" in keys(tmp_path, log)["rows"]


def test_a_plan_that_pays_only_commission_is_paid_for(tmp_path):
    frame = ROWS.assign(mrr=ROWS.mrr.replace(10, 0), commission_rate=0.02)
    assert found(tmp_path, frame)[:2] == true_totals(ROWS)[:2]


def test_whoever_holds_several_subscriptions_is_the_customer(tmp_path):
    frame = ROWS.drop(columns="who").assign(subscription_id=ROWS.index + 900, reader_id=ROWS.index % 240 + 100)
    assert keys(tmp_path, frame)["id"] == "reader_id"
    assert keys(tmp_path, frame.drop(columns="subscription_id"))["id"] == "reader_id"


def test_customers_of_one_day_who_were_followed_enter_late(tmp_path):
    rows, day = business(size=900), pd.Timestamp("2023-12-31")
    assert keys(tmp_path, rows[(rows.start <= day) & ~(rows.end <= day)])["observed_from"][:7] in ("2023-12", "2024-01")


def test_numbered_months_are_a_tenure_and_those_who_never_converted_no_customers(tmp_path):
    months = BILLS.groupby("who").cumcount() + 1
    converted = BILLS.who.isin(ROWS.who[ROWS.index % 3 > 0])
    frame = pd.DataFrame({"user_id": BILLS.who, "month": months, "converted": converted})
    frame = frame.assign(churned=IS_LAST & converted & BILLS.who.isin(ROWS.who[GONE]))[months <= 12]
    assert found(tmp_path, frame)[:2] == (frame.churned.sum(), 200 - frame.churned.sum())


def test_a_tenure_beside_the_dates_says_how_long_the_active_were_followed(tmp_path):
    later = EXPORTED + 20 * DAY
    frame = ROWS.assign(tenure_days=(ROWS.end.fillna(later) - ROWS.start).dt.days, churned=GONE)
    assert keys(tmp_path, frame)["as_of"] == str(later.date())
    drawn = pd.Series(np.random.default_rng(0).integers(1, 900, len(ROWS)))
    left = ROWS.index % 2 == 0
    frame = frame.assign(tenure_days=drawn, end=(ROWS.start + drawn * DAY).where(left), churned=left)
    assert read(tmp_path, frame)[1].duration.tolist() == drawn.tolist()


def test_a_tenure_that_is_the_contract_s_length_is_asked_about(tmp_path):
    days = np.where(ROWS.index % 5, np.where(ROWS.index % 2, 30, 360), ROWS.index + 1)
    assert "is 30 or 360 for" in keys(tmp_path, pd.DataFrame({"tenure_days": days, "churn": GONE}))["duration"]


def test_a_price_has_no_other_word_in_its_name(tmp_path):
    assert "revenue" not in keys(tmp_path, ROWS.rename(columns={"mrr": "expansion_mrr_usd"}))
    frame = ROWS.rename(columns={"mrr": "premium_monthly"}).assign(coverage_amount=5000 + ROWS.index % 7)
    assert found(tmp_path, frame) == true_totals(ROWS)


def test_a_tenure_counted_from_the_year_of_joining_does_not_date_churn(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(20, 50, 3000), "join_year": rng.integers(2012, 2024, 3000)})
    said = keys(tmp_path, frame.assign(tenure_years=2024 - frame.join_year, churn=rng.random(3000) < 0.2))
    assert "When did they leave?" in said["duration"]
    assert "id" not in said


def test_the_plans_of_customers_with_several_at_once_are_no_driver(tmp_path):
    rows = business(size=600).rename(columns={"who": "subscription_id"})
    text = proposal(tmp_path, rows.assign(customer_id=np.random.default_rng(0).integers(0, 450, 600)))
    assert "- plan: it differs between subscriptions that one customer holds at once" in text


def test_a_monthly_fee_that_is_tenfold_for_yearly_payers_is_the_price_of_each_period(tmp_path):
    yearly = ROWS.index % 3 == 0
    frame = ROWS.assign(mrr=ROWS.mrr * np.where(yearly, 10, 1), billing=np.where(yearly, "Annual", "Monthly"))
    assert found(tmp_path, frame) == pytest.approx(
        true_totals(ROWS.assign(mrr=ROWS.mrr * np.where(yearly, 10 / 12, 1)))
    )


def test_a_broker_is_no_customer(tmp_path):
    frame = ROWS.rename(columns={"who": "policy_number"})
    assert keys(tmp_path, frame.assign(broker_id=np.random.default_rng(0).integers(0, 99, 300)))["id"] != "broker_id"


def test_what_is_bought_at_a_usual_time_after_joining_is_no_renewal(tmp_path):
    rows = ROWS.rename(columns={"who": "user_id"})
    stay = rows[rows.end.fillna(EXPORTED) - rows.start > 40 * DAY]
    add_ons = stay.assign(start=stay.start + 30 * DAY, plan="Backup", mrr=1)
    assert found(tmp_path, pd.concat([rows, add_ons]))[2] == true_totals(ROWS)[2] + stay.end.isna().sum()
    assert "What does the new" in keys(tmp_path, pd.concat([rows, stay.assign(start=stay.start + 3 * DAY)]))["date"]


def test_returns_and_second_products_are_no_sightings(tmp_path):
    rows = pd.DataFrame({"user_id": ROWS.who, "tenure_months": 30 + ROWS.index % 20, "churn": GONE})
    recent = rows.assign(tenure_months=1 + ROWS.index % 23)
    assert "rows" not in keys(tmp_path, pd.concat([rows, recent[GONE].assign(churn=False)]))
    assert "under one outcome" in keys(tmp_path, pd.concat([rows, recent]))["rows"]


def test_a_tenure_that_a_formula_counts_on_does_not_move_the_export_s_day(tmp_path):
    frame = ROWS.assign(tenure_days=(ROWS.end.fillna(EXPORTED + 400 * DAY) - ROWS.start).dt.days)
    assert keys(tmp_path, frame)["as_of"] == "2024-06-30"


def test_other_prices_and_large_yearly_accounts_leave_the_revenue_as_it_is(tmp_path):
    assert "revenue" not in keys(tmp_path, ROWS.rename(columns={"mrr": "stripe_mrr"}).assign(service_fee=2))
    large = ROWS.index % 4 == 0
    frame = ROWS.assign(mrr=ROWS.mrr.mask(large, 170), billing=np.where(large, "Annual", "Monthly"))
    assert "CHOOSE" in keys(tmp_path, frame)["interval"]
    trial = (ROWS.index % 5 == 0) & ~GONE
    frame = ROWS.assign(mrr=ROWS.mrr.mask(trial, 0), is_trial=trial, price_per_seat=5)
    assert found(tmp_path, frame) == true_totals(ROWS[~trial])


def test_active_rows_without_a_day_of_activation_are_not_called_unpaid(tmp_path):
    frame = ROWS.assign(created_at=ROWS.start, activated_at=ROWS.start.mask(ROWS.index % 12 == 0))
    status = np.where(GONE, "cancelled", "active")
    assert "ignore" not in keys(tmp_path, frame.drop(columns="start").assign(status=status))


def test_tickets_and_staff_do_not_beat_the_payments(tmp_path):
    some = ROWS[:60]
    closed = (some.start + 3 * DAY).mask(some.index % 9 == 0)
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        bills(some).drop(columns="end").to_excel(book, sheet_name="payments", index=False)
        some[["who", "start"]].assign(closed_at=closed).to_excel(book, sheet_name="tickets", index=False)
        some.rename(columns={"who": "employee_id"}).to_excel(book, sheet_name="staff", index=False)
    assert read(tmp_path, (tmp_path / "book.xlsx").read_bytes(), "export.xlsx")[0].data.sheet == "payments"


def test_rows_that_an_upgrade_ended_are_joined_although_each_states_a_tenure(tmp_path):
    rows = ROWS.rename(columns={"who": "customer_id"}).assign(status=np.where(GONE, "Churned", "Active"))
    moved = rows.end.fillna(EXPORTED) - rows.start > 200 * DAY
    first = rows[moved].assign(end=rows.start + 150 * DAY, status="Upgraded")
    frame = pd.concat([first, rows.assign(start=rows.start.mask(moved, rows.start + 150 * DAY))])
    frame["duration_months"] = (frame.end.fillna(EXPORTED) - frame.start).dt.days // 30
    assert found(tmp_path, frame) == true_totals(ROWS)


def test_a_payment_may_cover_two_months(tmp_path):
    plus = BILLS.plan == "Plus"
    frame = BILLS.assign(
        valid_until=BILLS.end.mask(plus, BILLS.groupby("who").end.shift(-1).fillna(BILLS.start + 61 * DAY)),
        amount=BILLS.amount * (1 + plus),
    )
    frame = frame[~plus | (BILLS.groupby("who").cumcount() % 2 == 0)].drop(columns="end")
    config, customers = read(tmp_path, frame.rename(columns={"start": "payment_date"}))
    assert (config.data.end_date, set(customers.revenue)) == ("valid_until", {10, 25})
    assert customers.is_latest().sum() == len(ROWS)


def test_a_price_that_is_cleared_on_leaving_gives_no_history_of_revenue(tmp_path):
    def past_revenue(frame):
        return read_customers(read(tmp_path, frame)[0]).tables["monthly_totals"].revenue

    assert past_revenue(ROWS.assign(mrr=ROWS.mrr.mask(GONE, 0))).isna().all()
    assert past_revenue(ROWS).iloc[-1] == true_totals(ROWS)[2]

"""Files with a second end, a status or a sheet that tells another story than the first column that fits."""

import numpy as np
import pandas as pd
import pytest

from survpipe.ingest import read_customers
from survpipe.ingest.propose import propose_config
from tests.ingest.proposals import (
    BILLS,
    DAY,
    EXPORTED,
    GONE,
    IS_LAST,
    ROWS,
    bills,
    business,
    found,
    keys,
    read_as_proposed,
    totals,
    true_totals,
    unedited,
    without_model,
)


def test_pending_and_never_activated_rows_are_no_customers(tmp_path):
    never = (ROWS.index % 9 == 1) & ~GONE
    status = np.select([never, GONE], ["pending", "cancelled"], "active")
    assert found(tmp_path, ROWS.assign(status=status)) == true_totals(ROWS[~never])
    frame = ROWS.assign(created_at=ROWS.start - DAY, activated_at=ROWS.start.mask(never)).drop(columns="start")
    assert found(tmp_path, frame) == true_totals(ROWS[~never])


def test_a_pending_payment_or_renewal_is_a_customers(tmp_path):
    paid = np.where(ROWS.index % 3, "Paid", "Pending")
    assert found(tmp_path, ROWS.assign(payment_status=paid)) == true_totals(ROWS)
    assert found(tmp_path, ROWS.assign(status=paid)) == true_totals(ROWS)  # for they end after months, like the others
    renewal = np.select([GONE, ROWS.index % 3 > 0], ["Churned", "Renewed"], "Pending")
    assert found(tmp_path, ROWS.assign(renewal_status=renewal)) == true_totals(ROWS)


def test_a_length_that_ignores_the_sign_up_date_is_not_offered_as_the_tenure(tmp_path):
    frame = ROWS.drop(columns="end").rename(columns={"start": "signup_date"}).assign(churned=GONE)
    said = keys(tmp_path, frame.assign(setup_days=ROWS.index % 40))
    assert "no column says when" in said["end_date"]
    lasted = (ROWS.end.fillna(ROWS.start.max()) - ROWS.start).dt.days
    assert "1. 'elapsed_days'" in keys(tmp_path, frame.assign(elapsed_days=lasted))["duration"]


def test_a_tenure_is_offered_where_most_leave_soon(tmp_path):
    rng = np.random.default_rng(0)
    age, life = rng.integers(0, 1800, 1000), rng.geometric(1 / 60, 1000)
    columns = {"signup_date": np.datetime64("2024-06-30") - age, "elapsed_days": np.minimum(age, life)}
    frame = pd.DataFrame(columns | {"churned": life <= age})
    assert "1. 'elapsed_days'" in keys(tmp_path, frame)["duration"]


def test_a_log_is_not_taken_for_churn_unasked_while_another_sheet_dates_departures(tmp_path):
    some, rng = ROWS[:120].rename(columns={"who": "member_id"}), np.random.default_rng(0)
    visits = some.sample(1500, replace=True, random_state=0)
    days = visits.start + (visits.end.fillna(some.start.max()) - visits.start) * rng.random(1500)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        visits[["member_id"]].assign(day=days.dt.floor("D")).to_excel(book, sheet_name="visits", index=False)
        leavers = some.dropna()[["member_id", "end"]].rename(columns={"end": "cancelled_on"})
        leavers.to_excel(book, sheet_name="leavers", index=False)
    with without_model():
        assert "Another sheet has 'cancelled_on'" in propose_config(tmp_path / "book.xlsx")


@pytest.mark.parametrize("shape", ["payments", "snapshots"])
def test_a_flag_on_the_last_row_says_who_is_leaving(tmp_path, shape):
    day = BILLS.start.dt.to_period("M").dt.start_time if shape == "snapshots" else BILLS.start
    flag = IS_LAST & (BILLS.who.isin(ROWS.who[GONE]) | (BILLS.index % 10 == 0))
    config, customers = read_as_proposed(tmp_path, pd.DataFrame({"customer": BILLS.who, "day": day, "churned": flag}))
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


def test_the_sheet_of_subscriptions_beats_a_larger_one_of_visits(tmp_path):
    visits = BILLS[["who"]].assign(seen=BILLS.start + pd.to_timedelta(BILLS.index % 23, "D"), clicks=3)
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        visits.to_excel(book, sheet_name="visits", index=False)
        ROWS.to_excel(book, sheet_name="accounts", index=False)
    config, customers = read_as_proposed(tmp_path, (tmp_path / "book.xlsx").read_bytes(), "export.xlsx")
    assert (config.data.sheet, totals(customers)) == ("accounts", true_totals(ROWS))


def test_ends_of_active_rows_are_scheduled_however_many_they_are(tmp_path):
    leaving = ~GONE & (ROWS.index % 2 == 0)
    end = ROWS.end.mask(leaving, pd.Series(EXPORTED + pd.to_timedelta(1 + ROWS.index, "D")))
    frame = ROWS.assign(end=end, status=np.where(GONE, "CANCELLED", "ACTIVE")).rename(columns={"end": "cancel_date"})
    assert found(tmp_path, frame) == true_totals(ROWS)


def test_leavers_who_end_years_after_the_last_sign_up_are_not_taken_for_scheduled_unasked(tmp_path):
    rows = ROWS[ROWS.start < "2022-10"]
    renews = EXPORTED - DAY * (rows.index % 60)
    frame = rows.assign(status=np.where(rows.end.isna(), "active", "churned"))
    frame["end"] = frame.end.fillna(pd.Series(renews, rows.index).where(rows.index % 3 == 0))
    assert "On which day was the file exported?" in keys(tmp_path, frame)["as_of"]


def test_a_row_that_the_customers_next_has_replaced_is_not_active(tmp_path):
    rows = ROWS.assign(end=ROWS.end.fillna(EXPORTED - DAY * pd.Series(ROWS.index % 400)), churn=GONE * 1)
    rows = rows[rows.end >= rows.start]
    renewed = rows[rows.end > rows.start + 40 * DAY].iloc[::3]
    turn = renewed.start + 30 * DAY
    first, second = renewed.assign(end=turn, churn=0), renewed.assign(start=turn)
    frame = pd.concat([rows.drop(renewed.index), first, second])
    frame["tenure_months"] = (frame.end - frame.start).dt.days // 30
    assert "What is that date?" in keys(tmp_path, frame)["confirmed"]
    assert found(tmp_path, frame, 1)[:2] == (rows.churn.sum(), (rows.churn == 0).sum())


def test_customers_who_came_back_do_not_put_patchy_dates_before_a_tenure(tmp_path):
    back = ROWS[ROWS.end < "2023-10"][:30]
    rows = pd.concat([ROWS, back.assign(start=back.end + 100 * DAY, end=pd.NaT)], ignore_index=True)
    frame = rows.assign(
        churn=rows.end.notna() * 1, tenure_months=(rows.end.fillna(EXPORTED) - rows.start).dt.days // 30
    )
    frame["end"] = frame.end.mask((frame.index % 3 == 0) & ~frame.who.isin(back.who))
    assert keys(tmp_path, frame)["duration"] == "tenure_months"
    assert found(tmp_path, frame)[:2] == (GONE.sum(), (~GONE).sum() + 30)


def test_dates_that_a_spreadsheet_has_swapped_are_named(tmp_path):
    def swapped(days):
        return days.dt.strftime("%d-%m-%Y").where(days.dt.day > 12, days.dt.strftime("%m-%d-%Y"))

    rows = business(size=1000)
    frame = rows.assign(start=swapped(rows.start + 9 * DAY), end=swapped(rows.end + 20 * DAY))
    assert "day and month swapped" in keys(tmp_path, frame)["date_format"]


def test_withdrawals_before_a_start_on_the_1st_are_no_swapped_dates(tmp_path):
    rows = business(size=1500)
    start, withdrew = rows.start.dt.to_period("M").dt.start_time, rows.index.isin(rows.index[rows.end.notna()][:25])
    frame = rows.assign(start=start, end=rows.end.mask(withdrew, start - DAY * (rows.index % 14 + 1)))
    assert found(tmp_path, frame)[0] == rows.end.notna().sum() - 25


def test_leavers_whose_contracts_still_ran_are_asked_about(tmp_path):
    frame = pd.DataFrame({"tenure_years": ROWS.index % 9 + 2, "churn": (ROWS.index % 7 == 0) * 1})
    renews = pd.Series(EXPORTED + DAY * (ROWS.index * 37 % 365))
    assert "customers as lately as the others" in keys(tmp_path, frame.assign(renewal_date=renews))["window"]
    lapsed = renews - frame.churn * DAY * (ROWS.index * 13 % 2000)
    assert "window" not in keys(tmp_path, frame.assign(renewal_date=lapsed))


def test_a_numbered_city_is_no_amount(tmp_path):
    frame = ROWS.assign(city=ROWS.index * 7 % 200, region=ROWS.index % 4)
    model = unedited(tmp_path, frame)[0].model
    assert (model.categorical, "city" in model.covariates) == (["region"], False)


def test_a_history_that_lacks_hundreds_of_ends_is_read_from_where_it_begins(tmp_path):
    rows = business(size=2500)
    rows = rows[~(rows.end < "2023-07-01")]
    assert keys(tmp_path, rows)["observed_from"] == f"{rows.end.min() - pd.Timedelta(days=1):%F}"


def test_customers_of_one_day_who_were_followed_enter_late(tmp_path):
    rows, day = business(size=900), pd.Timestamp("2023-12-31")
    assert keys(tmp_path, rows[(rows.start <= day) & ~(rows.end <= day)])["observed_from"][:7] in ("2023-12", "2024-01")


def test_a_tenure_beside_the_dates_says_how_long_the_active_were_followed(tmp_path):
    later = EXPORTED + 20 * DAY
    frame = ROWS.assign(tenure_days=(ROWS.end.fillna(later) - ROWS.start).dt.days, churned=GONE)
    assert keys(tmp_path, frame)["as_of"] == str(later.date())
    drawn = pd.Series(np.random.default_rng(0).integers(1, 900, len(ROWS)))
    left = ROWS.index % 2 == 0
    frame = frame.assign(tenure_days=drawn, end=(ROWS.start + drawn * DAY).where(left), churned=left)
    assert read_as_proposed(tmp_path, frame)[1].duration.tolist() == drawn.tolist()


def test_a_tenure_that_is_the_contract_s_length_is_asked_about(tmp_path):
    days = np.where(ROWS.index % 5, np.where(ROWS.index % 2, 30, 360), ROWS.index + 1)
    assert "is 30 or 360 for" in keys(tmp_path, pd.DataFrame({"tenure_days": days, "churn": GONE}))["duration"]


def test_a_tenure_counted_from_the_year_of_joining_does_not_date_churn(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(20, 50, 3000), "join_year": rng.integers(2012, 2024, 3000)})
    said = keys(tmp_path, frame.assign(tenure_years=2024 - frame.join_year, churn=rng.random(3000) < 0.2))
    assert "When did they leave?" in said["duration"]
    assert "id" not in said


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
    assert read_as_proposed(tmp_path, (tmp_path / "book.xlsx").read_bytes(), "export.xlsx")[0].data.sheet == "payments"


def test_an_end_that_the_active_have_too_gives_way_to_the_day_of_the_status(tmp_path):
    frame = ROWS.assign(status=np.where(GONE, "canceled", "active"), status_updated_at=ROWS.end.fillna(EXPORTED))
    frame["end"] = (ROWS.start + pd.Timedelta(days=5)).where(ROWS.index % 2 * ~GONE + (ROWS.index % 5 == 0) > 0)
    frame = frame.rename(columns={"end": "end_of_porting"})
    assert found(tmp_path, frame) == true_totals(ROWS)


def test_a_shop_whose_rows_renew_one_another_is_the_customer(tmp_path):
    rows = bills(ROWS).rename(columns={"who": "shop_id"})
    assert keys(tmp_path, rows.assign(subscription_id=[f"s{it}" for it in rows.index]))["id"] == "shop_id"

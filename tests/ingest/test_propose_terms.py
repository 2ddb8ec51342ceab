"""Policy years with a status for each, and rows among payments that pay for no period."""

import numpy as np
import pandas as pd
import pytest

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
    read_as_proposed,
    totals,
    true_totals,
)

TRUTH = true_totals(ROWS)
PAYMENTS = BILLS.drop(columns="end").rename(columns={"who": "customer_id", "start": "paid_on"})
FIRST = PAYMENTS.drop_duplicates("customer_id")


def policy_years(size=300, years=5):
    """A row for each year. A fifth are not renewed."""
    rng = np.random.default_rng(0)
    joined = EXPORTED - pd.to_timedelta(np.r_[0, rng.integers(0, 365 * years, size - 1)], "D")
    rows = []
    for number, (first, kept) in enumerate(zip(joined, rng.geometric(0.2, size), strict=True)):
        for year in range(kept):
            start, end = first + pd.DateOffset(years=year), first + pd.DateOffset(years=year + 1)
            status = "Active" if end > EXPORTED else "Renewed" if year + 1 < kept else ["Lapsed", "Cancelled"][year % 2]
            rows += [(f"H{number}", start, end, status, 600)] * (start <= EXPORTED)
    return pd.DataFrame(rows, columns=["customer_id", "start_date", "end_date", "status", "premium"])


YEARS = policy_years()
LAPSED, RUNNING = YEARS.status.isin(["Lapsed", "Cancelled"]).sum(), (YEARS.status == "Active").sum()


def test_policy_years_join_into_customers(tmp_path):
    is_late = YEARS.customer_id.duplicated() & (YEARS.index % 9 == 0) & (YEARS.status != "Active")
    table = YEARS.assign(start_date=YEARS.start_date + 10 * is_late * DAY, annual_premium=600).drop(columns="premium")
    _, customers = read_as_proposed(tmp_path, table)
    assert totals(customers) == pytest.approx((LAPSED, RUNNING, 50 * RUNNING))
    assert set(customers.duration[customers.event]) == {12, 24, 36, 48}


def test_a_second_policy_keeps_the_customer(tmp_path):
    table = YEARS.assign(customer_id="H" + (YEARS.customer_id.str[1:].astype(int) // 2).astype(str))
    _, active, revenue = found(tmp_path, table)
    assert (active, revenue) == pytest.approx((table.customer_id[table.status == "Active"].nunique(), 50 * RUNNING))


def test_a_renewal_without_a_row_holds_for_a_term_and_is_asked_about_after_that(tmp_path):
    firsts = YEARS.drop_duplicates("customer_id")
    lapsed = (firsts.status == "Lapsed").sum()
    assert "Are they still running?" in keys(tmp_path, firsts)["confirmed"]
    assert found(tmp_path, firsts, 1)[:2] == (lapsed, len(firsts) - lapsed)
    assert "Export a row for every term" in keys(tmp_path, firsts, 2)["end_date"]
    due = firsts[firsts.end_date.between(EXPORTED - 360 * DAY, EXPORTED)]
    flagged = due.assign(renewed=(due.status == "Renewed").astype(int)).drop(columns="status")
    assert found(tmp_path, flagged)[:2] == ((due.status == "Lapsed").sum(), (due.status == "Renewed").sum())


def test_sign_ups_that_ramp_up_are_not_older_than_the_log(tmp_path):
    rng = np.random.default_rng(0)

    def older(days):
        first = pd.DataFrame({"customer_id": [f"H{it}" for it in range(len(days))], "day": days.astype(int)})
        rows = first.assign(kept=rng.geometric(0.3, len(days))).merge(pd.DataFrame({"year": range(3)}), how="cross")
        rows = rows[rows.year < rows.kept]
        start = EXPORTED + (rows.day + 365 * rows.year - 1095) * DAY
        table = pd.DataFrame({"customer_id": rows.customer_id, "start": start, "end": start + 365 * DAY})
        left_out = read_as_proposed(tmp_path, table[start <= EXPORTED])[1].older_than_log
        return 0 if left_out is None else left_out.sum()

    assert older(rng.triangular(0, 350, 550, 400)) == 0
    assert older(np.r_[rng.uniform(0, 365, 300), rng.uniform(0, 1095, 150)]) > 300


@pytest.mark.parametrize(("kind", "later"), [("Setup fee", -20), ("Router", 12), (None, 0)])
def test_a_one_off_is_no_monthly_price(tmp_path, kind, later):
    fees = FIRST.assign(paid_on=FIRST.paid_on + later * DAY, amount=199, item=kind)
    table = pd.concat([PAYMENTS.assign(item="Subscription"), fees[fees.paid_on <= EXPORTED]])
    config, customers = read_as_proposed(tmp_path, table if kind else table.drop(columns="item"))
    assert config.data.ignore == ({"item": [kind]} if kind else {"amount": ["199"]})
    assert totals(customers) == TRUTH and set(customers.revenue) == {10, 25}


def test_a_first_month_at_another_price_is_no_one_off(tmp_path):
    is_first = ~PAYMENTS.customer_id.duplicated()
    table = PAYMENTS.assign(amount=PAYMENTS.amount.mask(is_first, 5), reason=np.where(is_first, "first", "next"))
    assert "ignore" not in keys(tmp_path, table.assign(method=np.where(table.plan == "Plus", "Credit", "Debit")))


def test_cancellations_among_payments_end_the_subscription(tmp_path):
    ends = ROWS[GONE].rename(columns={"who": "customer_id", "end": "paid_on", "mrr": "amount"}).drop(columns="start")
    table = pd.concat([PAYMENTS.assign(operation="payment"), ends.assign(operation="cancellation")])
    assert found(tmp_path, table.replace("payment", "purchase")) == TRUTH
    # Customers who were there before the log show up with their next payment.
    _, customers = read_as_proposed(tmp_path, table[table.paid_on >= "2023-07-01"])
    older = ROWS.who[(ROWS.start < "2023-07-01") & ~(ROWS.end < "2023-08-01")]
    assert totals(customers)[1:] == TRUTH[1:] and set(older) <= set(customers.id[customers.older_than_log])


def test_bills_of_0_after_leaving_are_no_free_months(tmp_path):
    months = ROWS.merge(pd.DataFrame({"month": range(31)}), how="cross")
    day = months.start + pd.to_timedelta(months.month * 30.44, "D").dt.floor("D")
    fillers = pd.DataFrame({"customer_id": months.who, "paid_on": day, "plan": months.plan, "amount": 0})
    table = pd.concat([PAYMENTS, fillers[(day >= months.end - 3 * DAY) & (day <= EXPORTED)]])
    assert found(tmp_path, table) == TRUTH


def test_months_padded_with_0_are_snapshots(tmp_path):
    rows = ROWS.merge(pd.DataFrame({"billing_month": pd.date_range("2022-01-01", EXPORTED, freq="MS")}), how="cross")
    rows["mrr"] *= (rows.start <= rows.billing_month) & ~(rows.end <= rows.billing_month)
    last = rows[rows.billing_month == "2024-06-01"].mrr
    truth = rows.who[rows.mrr > 0].nunique() - (last > 0).sum(), (last > 0).sum(), last.sum()
    assert found(tmp_path, rows[["who", "billing_month", "mrr"]]) == truth


def test_a_negative_price_is_unknown(tmp_path):
    wrong = ROWS.index.isin(ROWS.index[~GONE][:3])
    _, customers = read_as_proposed(tmp_path, ROWS.assign(mrr=ROWS.mrr.mask(wrong, -500)))
    assert set(customers.id[np.isnan(customers.revenue)]) == set(ROWS.who[wrong])


def test_undated_payments_are_asked_about_only_if_they_look_like_churn(tmp_path):
    def undated(rows):
        return PAYMENTS.assign(paid_on=PAYMENTS.paid_on.mask(rows))

    firsts = ~PAYMENTS.customer_id.duplicated() & ~IS_LAST & (PAYMENTS.index % 4 == 0)
    assert found(tmp_path, undated(firsts)) == TRUTH
    latest = PAYMENTS.paid_on.between("2024-04-01", EXPORTED) & PAYMENTS.customer_id.isin(ROWS.who[~GONE][:25])
    assert "CHOOSE" in keys(tmp_path, undated(latest))["max_excluded"]


def test_a_latest_term_counts_from_the_day_of_joining(tmp_path):
    table = YEARS.assign(inception=YEARS.groupby("customer_id").start_date.transform("min"))
    table = table.drop_duplicates("customer_id", keep="last")
    table.loc[(table.status == "Active") & (table.start_date > table.inception), "status"] = "Renewed"
    _, customers = read_as_proposed(tmp_path, table)
    assert totals(customers)[:2] == (LAPSED, RUNNING) and set(customers.duration[customers.event]) == {12, 24, 36, 48}


def test_a_named_one_off_that_stands_in_for_dues_is_asked_about(tmp_path):
    prorated = PAYMENTS.assign(item=np.where(PAYMENTS.customer_id.duplicated(), "Membership", "Prorated"))
    assert found(tmp_path, prorated, 1) == TRUTH
    years = FIRST[FIRST.paid_on > "2023-08-01"].assign(customer_id=lambda it: it.customer_id + "y", amount=120)
    table = pd.concat([PAYMENTS.assign(plan="Monthly", kind="recurring"), years.assign(plan="Annual", kind="one-time")])
    assert found(tmp_path, table, 1)[1] == TRUTH[1] + len(years)


def test_customers_who_await_their_first_bill_or_pay_otherwise_are_not_dropped(tmp_path):
    rows = business(size=1500)
    billed = rows.start + 29 * DAY
    assert found(tmp_path, rows.assign(first_invoice_date=billed.where(billed <= EXPORTED))) == true_totals(rows)
    by_transfer = (rows.index % 10 == 0) & rows.end.isna()
    assert "CHOOSE" in keys(tmp_path, rows.assign(card_charge_date=rows.start.mask(by_transfer)))["ignore"]


def test_a_stamp_before_every_end_is_not_the_export_s_day(tmp_path):
    followed = ROWS[(ROWS.start < "2023-06-30") & ~(ROWS.end <= "2023-06-30")]
    table = followed.assign(snapshot_date="2023-06-30").rename(columns={"end": "churn_date"})
    assert found(tmp_path, table) == true_totals(followed)


def test_terms_that_no_id_links_are_not_counted_twice(tmp_path):
    table = policy_years(years=2).drop(columns="customer_id")
    assert "same customer's next term" in keys(tmp_path, table)["id"]


def test_payments_that_stop_without_a_cancellation_are_asked_about(tmp_path):
    ends = ROWS[GONE].rename(columns={"who": "customer_id", "end": "paid_on", "mrr": "amount"}).drop(columns="start")
    table = pd.concat([PAYMENTS.assign(operation="payment"), ends[12:].assign(operation="cancellation")])
    assert "stop without a row" in keys(tmp_path, table)["rows"]

"""A yearly add-on in a log of monthly payments."""

import pandas as pd
import pytest

from tests.ingest.proposals import BILLS, DAY, EXPORTED, ROWS, found, keys, true_totals

DECIDED = ROWS[~(ROWS.end > EXPORTED - 31 * DAY)]
YOUNG = DECIDED[DECIDED.start > "2023-07-15"]
NEW = DECIDED[DECIDED.start > "2024-01-15"]


def log(customers, name, later=0):
    """Every other active customer pays 120 a year on top. Also returns how many are active, and their revenue."""
    buyers = customers[customers.end.isna()][::2]
    days = (buyers.start + later * DAY + pd.DateOffset(years=year) for year in range(3))
    extra = pd.concat(buyers[["who"]].assign(start=it, end=it + pd.DateOffset(years=1))[it <= EXPORTED] for it in days)
    monthly = BILLS[BILLS.who.isin(customers.who)].drop(columns="plan").assign(item="Monthly")
    _, active, revenue = true_totals(customers)
    table = pd.concat([monthly, extra.assign(amount=120, item=name)]).rename(columns={"who": "customer_id"})
    return table, pytest.approx((active, revenue + 10 * extra.who.nunique()))


def payments(table):
    return table.drop(columns="end").rename(columns={"start": "paid_on"})


def bought_once(name):
    monthly = BILLS[BILLS.who.isin(DECIDED.who)].drop(columns="plan").rename(columns={"who": "customer_id"})
    extra = monthly.sample(80, random_state=1).drop_duplicates("customer_id").assign(item=name, amount=70)
    return payments(pd.concat([monthly.assign(item="Membership"), extra]))


@pytest.mark.parametrize(
    ("customers", "name", "later"),
    [
        (YOUNG, "Annual backup", 0),
        (YOUNG, "year", 12),
        (DECIDED, "Backup", 12),
        (DECIDED[DECIDED.start > "2023-03"], "Backup", 0),
    ],
)
def test_its_name_or_the_renewals_that_were_due_give_its_period(tmp_path, customers, name, later):
    table, truth = log(customers, name, later)
    table = pd.concat([table, table[:40].assign(item="Setup fee", amount=49).drop_duplicates("customer_id")])
    assert found(tmp_path, payments(table))[1:] == truth


def test_a_change_to_a_yearly_plan_adds_nothing(tmp_path):
    table = payments(log(YOUNG, "year", 12)[0]).replace("Monthly", "month")
    changed = table.customer_id.map(table[table.item == "year"].set_index("customer_id").paid_on)
    rest = YOUNG[YOUNG.end.isna() & ~YOUNG.who.isin(table.customer_id[changed.notna()])]
    revenue = found(tmp_path, table[~(table.paid_on > changed)])[2]
    assert revenue == pytest.approx(rest.mrr.sum() + 10 * (table.item == "year").sum())


def test_a_named_year_that_nobody_renews_is_asked_about(tmp_path):
    table = payments(log(DECIDED, "Annual backup")[0])
    once = table[(table.item == "Monthly") | ~table.duplicated(["customer_id", "item"])]
    assert "seldom renewed" in keys(tmp_path, once)["ignore"]


def test_an_invoice_that_states_its_year_is_kept(tmp_path):
    table, truth = log(YOUNG, "Backup")
    assert found(tmp_path, table)[1:] == truth


def test_where_nothing_tells_it_from_a_one_off_init_asks(tmp_path):
    table, truth = log(YOUNG, "Backup")
    bare = payments(table).drop(columns="item")
    assert "2. an add-on that is paid every year" in keys(tmp_path, bare)["ignore"]
    assert found(tmp_path, bare, 2)[1:] == truth


@pytest.mark.parametrize("name", ["Day pass", "6 week course", "Gift card 1 month"])
def test_a_purchase_that_names_no_long_billing_period_is_a_one_off(tmp_path, name):
    assert found(tmp_path, bought_once(name)) == true_totals(DECIDED)


def bought_since_the_latest_bill(name):
    """Each such row states a month of its own."""
    monthly = BILLS[BILLS.who.isin(NEW.who)].drop(columns="plan").assign(item="Membership")
    extra = monthly[monthly.end > EXPORTED].assign(item=name, amount=70)
    extra[["start", "end"]] += 12 * DAY
    return pd.concat([monthly, extra[extra.start <= EXPORTED]]).rename(columns={"who": "customer_id"})


@pytest.mark.parametrize(("name", "answers"), [("Day pass", ()), ("Towel", (1,))])
def test_a_purchase_since_the_latest_bill_is_on_top_while_that_bill_runs(tmp_path, name, answers):
    assert found(tmp_path, payments(bought_since_the_latest_bill(name)), *answers) == true_totals(NEW)


@pytest.mark.parametrize(("name", "answer"), [("Premium", 5), ("Premium monthly", 2)])
def test_a_payment_that_no_bill_has_followed_may_be_a_change_of_plan(tmp_path, name, answer):
    invoices = bought_since_the_latest_bill(name)
    table = payments(invoices)
    latest = table.drop_duplicates("customer_id", keep="last")
    assert f"{answer}. a change of plan" in keys(tmp_path, table)["ignore"]
    assert found(tmp_path, table, answer)[2] == latest.amount[latest.customer_id.isin(NEW.who[NEW.end.isna()])].sum()
    assert "ignore" not in keys(tmp_path, invoices)


def test_a_new_price_on_the_latest_bill_is_no_purchase(tmp_path):
    monthly = BILLS[BILLS.who.isin(YOUNG.who)].drop(columns="plan").rename(columns={"who": "customer_id"})
    table = payments(monthly.assign(amount=monthly.amount + 2 * (monthly.end > EXPORTED)))
    churned, active, revenue = true_totals(YOUNG)
    assert found(tmp_path, table) == (churned, active, revenue + 2 * active)


def test_a_purchase_that_names_two_years_is_asked_about(tmp_path):
    table = bought_once("2 year warranty")
    assert "2. an add-on that is paid every 2 years" in keys(tmp_path, table)["ignore"]
    assert found(tmp_path, table, 1) == true_totals(DECIDED)


def test_a_one_off_on_a_yearly_invoice_bears_its_year_and_is_no_add_on(tmp_path):
    first = ROWS[["who", "start"]].assign(start=ROWS.start - 900 * DAY, item="Licence", amount=1200)
    years = (first.assign(start=first.start + pd.DateOffset(years=it))[ROWS.index % 7 >= it] for it in range(5))
    bills = pd.concat(years).query("start <= @EXPORTED").assign(end=lambda it: it.start + pd.DateOffset(years=1))
    bills = bills.rename(columns={"who": "customer_id"})
    extra = bills.drop_duplicates("customer_id", keep="last")[::3].assign(item="Training", amount=600)
    assert found(tmp_path, pd.concat([bills, extra])) == found(tmp_path, bills)

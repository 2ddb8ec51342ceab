"""`init` finds the same customers in every shape of file, whatever the columns are called."""

import numpy as np
import pandas as pd
import pytest

from survpipe.ingest.propose import sample
from tests.histories import company
from tests.ingest.proposals import (
    BILLS,
    EXPORTED,
    GONE,
    ROWS,
    business,
    found,
    keys,
    proposal,
    read_as_proposed,
    totals,
    true_totals,
    unedited,
)

TRUTH = true_totals(ROWS)
SURELY_GONE = (ROWS.end < EXPORTED - pd.Timedelta(days=31)).sum()
DAYS = pd.to_timedelta(np.random.default_rng(1).integers(1, 25, len(ROWS)), "D")


def nameless(frame):
    return frame.set_axis([f"v{place}" for place in range(frame.shape[1])], axis=1)


@pytest.mark.parametrize(
    "names", [("issue_date", "term_date"), ("created_at", "deleted_at"), ("BeginDate", "EndDate"), ("zz", "aa")]
)
def test_the_start_is_the_date_that_is_filled_and_never_later(tmp_path, names):
    frame = ROWS[["end", "who", "plan", "start", "mrr"]].rename(columns=dict(zip(["start", "end"], names, strict=True)))
    frame["birth"] = ROWS.start - pd.Timedelta(days=9000) - 100 * DAYS
    config, customers = unedited(tmp_path, frame)
    assert (config.data.id, config.data.start_date, config.data.end_date) == ("who", *names)
    assert totals(customers) == TRUTH


WRITTEN = {
    "a word for no end": ROWS.assign(end=ROWS.end.dt.strftime("%F %T").fillna("No")),
    "another word for no end": ROWS.assign(end=ROWS.end.dt.strftime("%F").fillna("läuft")),
    "a late placeholder": ROWS.assign(end=ROWS.end.dt.strftime("%d.%m.%Y").fillna("31.12.2099")),
    "an early placeholder": ROWS.assign(end=ROWS.end.dt.strftime("%F %T").fillna("1900-01-01 00:00:00")),
    "the export's day, and 1 for active": ROWS.assign(end=ROWS.end.fillna(EXPORTED), status=1 * ~GONE),
    "the term's end, and a status": ROWS.assign(
        end=ROWS.end.fillna(pd.Series(EXPORTED + DAYS)), state=np.where(GONE, "C", "A")
    ),
    "a notice before the end": ROWS.assign(cancelled_on=ROWS.end - DAYS),
    "a last visit beside the end": ROWS.assign(last_login=(ROWS.end.fillna(EXPORTED) - DAYS).clip(lower=ROWS.start)),
    "a row for each card": pd.concat([ROWS.assign(card="visa"), ROWS[~GONE].assign(card="amex")]),
    "dates as numbers": ROWS.assign(start=ROWS.start.dt.strftime("%Y%m%d"), end=ROWS.end.dt.strftime("%Y%m%d")),
}


@pytest.mark.parametrize("form", WRITTEN)
def test_subscriptions_as_they_are_written(tmp_path, form):
    config, customers = unedited(tmp_path, WRITTEN[form])
    assert (config.data.end_date, config.data.as_of, totals(customers)) == ("end", EXPORTED.date(), TRUTH)


def test_an_id_that_repeats_beats_one_for_each_row(tmp_path):
    change = ROWS.start + pd.DateOffset(months=3)
    changed = change < ROWS.end.fillna(EXPORTED)
    frame = pd.concat([ROWS[changed].assign(end=change), ROWS.assign(start=ROWS.start.mask(changed, change))])
    frame.insert(0, "subscription", [f"s{number}" for number in range(len(frame))])
    config, customers = unedited(tmp_path, nameless(frame))
    assert (config.data.id, totals(customers)[:2]) == ("v1", TRUTH[:2])


def test_as_of_is_the_last_cancellation_when_sign_ups_stopped(tmp_path):
    old = business(size=900).query("start < '2023-06-30'")
    config, customers = unedited(tmp_path, old)
    assert (config.data.as_of, totals(customers)) == (old.end.max().date(), true_totals(old))


def test_a_few_later_ends_are_scheduled(tmp_path):
    frame = ROWS.assign(end=ROWS.end.fillna(pd.Series(EXPORTED + 12 * DAYS).where(ROWS.index % 12 == 0)))
    config, customers = unedited(tmp_path, frame)
    assert (config.data.as_of, totals(customers)) == (EXPORTED.date(), TRUTH)


def exported_earlier(notice_days):
    """The export of a day on which the ends of the next `notice_days` were known, and that day."""
    frame = business(size=1500)
    frame = frame[frame.start <= EXPORTED - pd.Timedelta(days=notice_days)]
    return frame, frame.start.max()


def test_a_few_stray_cancellations_add_no_month_without_churn(tmp_path):
    rows = business(size=2000)
    end = rows.end.mask(rows.index.isin(rows.index[rows.end.notna()][:3]), EXPORTED + pd.Timedelta(days=30))
    frame = rows.assign(end=end, status=np.where(end.isna(), "active", "canceled"))
    assert keys(tmp_path, frame)["as_of"] == str(EXPORTED.date())


def test_ends_that_run_on_for_a_period_of_notice_are_scheduled(tmp_path):
    frame, day = exported_earlier(40)
    config, customers = unedited(tmp_path, frame)
    assert (config.data.as_of, customers.event.sum()) == (day.date(), (frame.end <= day).sum())


@pytest.mark.parametrize(("days", "has_status"), [(90, False), (40, True)])
def test_later_ends_at_the_usual_rate_have_happened(tmp_path, days, has_status):
    frame = exported_earlier(days)[0]
    status = {"status": np.where(frame.end.notna(), "churned", "active")} if has_status else {}
    config, customers = unedited(tmp_path, frame.assign(**status))
    assert (config.data.as_of, totals(customers)) == (frame.end.max().date(), true_totals(frame))


def test_later_ends_at_half_the_usual_rate_are_a_question(tmp_path):
    frame, day = exported_earlier(180)
    frame = frame.assign(end=frame.end.mask((frame.end > day) & (frame.index % 2 == 0)))
    assert "On which day was the file exported?" in keys(tmp_path, frame)["as_of"]


def test_those_who_all_end_on_the_last_day_were_active_on_its_eve(tmp_path):
    frame = ROWS[(ROWS.start < EXPORTED) & (ROWS.end != EXPORTED)]
    assert totals(unedited(tmp_path, frame.assign(end=frame.end.fillna(EXPORTED)))[1]) == true_totals(frame)


@pytest.mark.parametrize("days", [40, 180])
def test_a_notice_that_only_some_ends_have_gives_the_day(tmp_path, days):
    frame, day = exported_earlier(days)
    notice = np.maximum(frame.end - pd.Timedelta(days=days), frame.start).where(frame.index % 3 > 0)
    frame = frame.assign(notice_date=notice, end=frame.end.where(notice.notna() | (frame.end <= day)))
    config, customers = unedited(tmp_path, frame)
    assert config.data.notice_date == "notice_date"
    assert day.date() <= config.data.as_of <= (EXPORTED - pd.Timedelta(days=days)).date()
    assert customers.event.sum() == (frame.end <= pd.Timestamp(config.data.as_of)).sum()


def test_invoices_leave_out_the_unpaid(tmp_path):
    last = BILLS[BILLS.who.isin(ROWS.who[GONE])].groupby("who").tail(1)
    unpaid = last.assign(start=last.end, end=last.end + pd.DateOffset(months=1), state="void")
    config, customers = unedited(tmp_path, nameless(pd.concat([BILLS.assign(state="paid"), unpaid])))
    assert (config.data.rows, config.data.ignore) == ("payments", {"v5": ["void"]})
    assert SURELY_GONE <= customers.event.sum() <= TRUTH[0]


def test_payments_show_their_period_by_their_gaps(tmp_path):
    config, customers = unedited(tmp_path, BILLS.drop(columns="end"))
    assert (config.data.rows, config.data.revenue, config.data.revenue_per) == ("payments", "amount", "month")
    assert SURELY_GONE <= customers.event.sum() <= TRUTH[0]
    assert customers.event.sum() + customers.is_active().sum() == len(ROWS)


def test_a_long_log_is_judged_by_all_the_rows_of_some_customers(tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", len(BILLS) - 1)
    frame = BILLS.drop(columns="end").rename(columns={"who": "client"}).sort_values("start")
    assert "among one customer in 4" in proposal(tmp_path, frame)
    assert unedited(tmp_path, frame)[1].is_latest().sum() == len(ROWS)


def test_yearly_payers_are_found_by_their_gaps(tmp_path):
    yearly = BILLS.who.isin(ROWS.who[::3])
    frame = BILLS.assign(cycle=np.where(yearly, "Annual", "Monthly"), amount=BILLS.amount * np.where(yearly, 12, 1))
    frame = frame[~yearly | (frame.groupby("who").cumcount() % 12 == 0)].drop(columns="end")
    config, customers = unedited(tmp_path, frame)
    assert (config.data.interval, set(customers.revenue)) == ("cycle", {10, 25})


def month_ends():
    days = pd.date_range(ROWS.start.min(), EXPORTED, freq="ME")
    return pd.concat(
        ROWS[ROWS.start <= day].assign(month=day, there=lambda it, day=day: ~(it.end <= day)) for day in days
    )


@pytest.mark.parametrize("form", ["absent", "month only", "zero", "flag"])
def test_snapshots(tmp_path, form):
    rows = month_ends()
    frame = rows[["who", "month", "plan", "mrr"]]
    frame = {
        "absent": frame[rows.there],
        "month only": frame.assign(month=frame.month.dt.strftime("%b %Y"))[rows.there],
        "zero": frame.assign(mrr=frame.mrr * rows.there),
        "flag": frame.assign(active=np.where(rows.there, "Y", "N")),
    }[form]
    config, customers = unedited(tmp_path, frame)
    assert (config.data.rows, totals(customers)) == ("snapshots", TRUTH)


def padded_months():
    """Everyone has a row in every month, before joining too."""
    rows = ROWS.merge(pd.DataFrame({"month": pd.date_range(ROWS.start.min(), EXPORTED, freq="ME")}), how="cross")
    gone = rows.end <= rows.month
    there = (rows.start <= rows.month) & ~gone
    flags = {"once": gone & ~gone.groupby(rows.who).shift(fill_value=False), "from then on": gone}
    return rows[["who", "month", "mrr"]], there, flags | {"in every row": rows.end.notna()}


@pytest.mark.parametrize("flag", ["once", "from then on", "in every row"])
@pytest.mark.parametrize("mark", ["is_active", "revenue"])
def test_padding_is_found_beside_a_churn_flag_and_a_list_price(tmp_path, flag, mark):
    frame, there, flags = padded_months()
    frame = frame.assign(churn_flag=flags[flag] * 1, **{mark: there * (frame.mrr if mark == "revenue" else 1)})
    _, customers = read_as_proposed(tmp_path, frame)
    assert totals(customers) == TRUTH
    assert customers.duration.sum() == read_as_proposed(tmp_path, frame[there][["who", "month"]])[1].duration.sum()


def test_rows_that_go_on_unmarked_after_a_churn_flag_are_asked_about(tmp_path):
    frame, _, flags = padded_months()
    assert "are back in the very next" in keys(tmp_path, frame.assign(churn_flag=flags["once"] * 1))["confirmed"]


def test_months_without_use_are_no_padding(tmp_path):
    rows = month_ends()
    idle = rows.who.isin(ROWS.who[::3]) & (rows.month > "2023-06")
    frame = rows[["who", "month", "mrr"]].assign(churned=~rows.there, is_active=rows.there & ~idle)
    assert found(tmp_path, frame) == TRUTH


def test_customers_with_no_use_or_no_price_on_record_are_no_padding(tmp_path):
    rows = ROWS.merge(pd.DataFrame({"month": pd.date_range(ROWS.start.min(), EXPORTED, freq="ME")}), how="cross")
    rows = rows[rows.start <= rows.month]
    gone = rows.end <= rows.month
    frame, is_on = rows[["who", "month"]].assign(churned=gone * 1), ~gone & ~rows.who.isin(ROWS.who[::5])
    assert found(tmp_path, frame.assign(is_active=is_on * 1))[:2] == TRUTH[:2]
    assert found(tmp_path, frame.assign(mrr=rows.mrr.where(is_on)))[:2] == TRUTH[:2]


def test_starts_after_their_ends_do_not_date_the_export(tmp_path):
    wrong = ROWS.index.isin(ROWS.index[GONE][:6])
    frame = ROWS.assign(start=ROWS.start.mask(wrong, EXPORTED + pd.to_timedelta(ROWS.index % 300 + 30, "D")))
    assert keys(tmp_path, frame)["as_of"] == str(EXPORTED.date())


def test_reports_that_repeat_each_subscription(tmp_path):
    rows = month_ends()
    config, customers = unedited(tmp_path, rows.assign(end=rows.end.mask(rows.there)).drop(columns="there"))
    assert (config.data.date, totals(customers)) == ("month", TRUTH)


def test_the_day_of_a_report_is_not_the_start(tmp_path):
    rows = month_ends().assign(month=lambda it: it.month.dt.to_period("M").dt.start_time).query("not end < month")
    config, customers = unedited(
        tmp_path, nameless(rows.assign(end=rows.end.mask(rows.there))[["month", "who", "start", "end"]])
    )
    assert (config.data.start_date, config.data.date, totals(customers)[:2]) == ("v2", "v0", TRUTH[:2])


def test_failed_payments_on_a_fixed_day_are_no_snapshots(tmp_path):
    frame = month_ends().assign(result=lambda it: np.where(it.there, "Paid", "Failed"))[["who", "month", "result"]]
    found = keys(tmp_path, frame)
    assert (found["rows"], found["ignore"]) == ("payments", {"result": ["Failed"]})


def test_trials_without_a_price_are_no_customers(tmp_path):
    trials = ROWS[1:80].assign(who=ROWS.who + "t", end=ROWS.start, mrr=0, is_trial=True)
    assert totals(unedited(tmp_path, pd.concat([ROWS.assign(is_trial=False), trials]))[1]) == TRUTH


def test_a_last_visit_dates_churn_if_it_is_named_or_confirmed(tmp_path):
    seen = ROWS.end.fillna((EXPORTED - DAYS.to_series(ROWS.index)).clip(lower=ROWS.start))
    frame = ROWS.drop(columns="end").assign(last_login=seen, churned=GONE)
    assert totals(unedited(tmp_path, frame)[1]) == TRUTH
    frame = frame.rename(columns={"last_login": "until"})
    assert "have a past date in 'until'" in keys(tmp_path, frame)["confirmed"]
    assert totals(unedited(tmp_path, frame, 1)[1]) == TRUTH


def test_a_contract_s_end_does_not_date_a_churn_flag(tmp_path):
    frame = ROWS.assign(end=EXPORTED + 14 * DAYS, churned=GONE)
    assert "seems to be a contract's end" in keys(tmp_path, frame)["end_date"]


def test_visits_get_a_silence_from_their_gaps(tmp_path):
    rng = np.random.default_rng(2)
    gaps = pd.Series(rng.geometric(1 / 12, 3000))
    frame = pd.DataFrame({"user": np.repeat(np.arange(300), 10)})
    frame["day"] = ROWS.start.to_numpy().repeat(10) + pd.to_timedelta(gaps.groupby(frame.user).cumsum(), "D")
    frame = frame[frame.day <= EXPORTED]
    config, customers = unedited(tmp_path, frame)
    assert (config.data.rows, config.data.grace_days) == ("activity", 45)  # 95% of the gaps are at most 35 days
    assert (
        customers.is_active().sum()
        == (frame.groupby("user").day.max() >= frame.day.max() - pd.Timedelta(days=45)).sum()
    )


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


def survey(name):
    """Everyone is asked every three months."""
    months = (ROWS.end.fillna(EXPORTED) - ROWS.start).dt.days // 91 * 3
    return ROWS[["who", "plan"]].assign(last_seen_month=months, **{name: (months + 3).where(GONE)})


@pytest.mark.parametrize(("name", "answers"), [("gone_by_month", []), ("next_month", [1])])
def test_churn_between_two_sightings_is_gone_by(tmp_path, name, answers):
    frame = survey(name).assign(**({} if answers else {"status": np.where(GONE, "cancelled", "active")}))
    config, customers = unedited(tmp_path, frame, *answers)
    assert (config.data.duration, config.data.gone_by, config.data.time_unit) == ("last_seen_month", name, "months")
    assert (config.groups, config.model, totals(customers)[:2]) == (["plan"], None, TRUTH[:2])


def test_a_later_tenure_that_the_status_contradicts_is_no_gone_by(tmp_path):
    frame = survey("gone_by_month").rename(columns={"last_seen_month": "tenure_months"})
    assert "gone_by" not in keys(tmp_path, frame.assign(churned=ROWS.index % 3 == 0))

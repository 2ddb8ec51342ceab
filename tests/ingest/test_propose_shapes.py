"""`init` finds the same customers in every shape of file, whatever the columns are called."""

import numpy as np
import pandas as pd
import pytest

from survpipe.ingest.propose import sample
from tests.ingest.proposals import (
    BILLS,
    EXPORTED,
    GONE,
    ROWS,
    SURELY_GONE,
    business,
    keys,
    nameless,
    proposal,
    totals,
    true_totals,
    unedited,
)

TRUTH = true_totals(ROWS)
DAYS = pd.to_timedelta(np.random.default_rng(1).integers(1, 25, len(ROWS)), "D")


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


def test_starts_after_their_ends_do_not_date_the_export(tmp_path):
    wrong = ROWS.index.isin(ROWS.index[GONE][:6])
    frame = ROWS.assign(start=ROWS.start.mask(wrong, EXPORTED + pd.to_timedelta(ROWS.index % 300 + 30, "D")))
    assert keys(tmp_path, frame)["as_of"] == str(EXPORTED.date())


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

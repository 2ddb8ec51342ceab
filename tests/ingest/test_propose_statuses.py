"""What `init` makes of statuses, placeholders and rows that never paid."""

import numpy as np
import pandas as pd
import pytest

from tests.ingest.proposals import EXPORTED, GONE, ROWS, bills, found, keys, true_totals

SOME = ROWS.index % 4 == 1
STATUS = np.where(GONE, "Cancelled", "Active")
TENURES = pd.DataFrame({"tenure_days": (ROWS.end.fillna(EXPORTED) - ROWS.start).dt.days, "churn": GONE * 1})
TRUTH = true_totals(ROWS)
FEW = ROWS.index % 25 == 1


def counts(folder, frame):
    return found(folder, frame)[:2]


def test_an_upgrade_is_no_churn(tmp_path):
    status = np.where(SOME & ~GONE, "Upgraded", STATUS)
    assert counts(tmp_path, TENURES.drop(columns="churn").assign(status=status)) == TRUTH[:2]
    assert counts(tmp_path, ROWS.assign(status=status)) == TRUTH[:2]


@pytest.mark.parametrize("word", ["Upgraded", "Paused"])
def test_a_pause_or_an_upgrade_that_ends_the_row_is_an_end_without_churn(tmp_path, word):
    assert (
        counts(tmp_path, ROWS.assign(status=np.where(SOME & GONE, word, STATUS)))
        == true_totals(ROWS[~(SOME & GONE)])[:2]
    )


def test_a_failed_payment_is_churn_only_after_some_service(tmp_path):
    assert counts(tmp_path, ROWS.assign(status=np.where(SOME & GONE, "failed", STATUS))) == TRUTH[:2]
    never = ROWS[:50].assign(who=ROWS.who + "x", end=ROWS.start, status="failed")
    assert counts(tmp_path, pd.concat([ROWS.assign(status=STATUS), never])) == TRUTH[:2]


@pytest.mark.parametrize(
    ("column", "text"), [("churn", "?"), ("churn", "Unknown"), ("tenure_days", "unknown"), ("tenure_days", "9999")]
)
def test_a_placeholder_is_no_outcome_and_no_tenure(tmp_path, column, text):
    frame = TENURES.assign(**{column: TENURES[column].astype(str).mask(FEW, text)})
    assert counts(tmp_path, frame) == true_totals(ROWS[~FEW])[:2]


def test_an_unknown_end_is_not_taken_for_none(tmp_path):
    frame = ROWS.assign(end=ROWS.end.dt.strftime("%F").mask(SOME & GONE, "unknown"))
    assert "has other text" in keys(tmp_path, frame)["confirmed"]


def test_churn_in_a_window_is_the_outcome_unless_a_plain_one_is_there(tmp_path):
    assert keys(tmp_path, TENURES.rename(columns={"churn": "churn_next_month"}))["event"] == "churn_next_month"
    assert keys(tmp_path, TENURES.assign(churned_30d=SOME * GONE))["event"] == "churn"


@pytest.mark.parametrize("name", ["subscription_start", "converted_on"])
def test_users_who_never_began_to_pay_are_no_customers(tmp_path, name):
    users = ROWS.assign(signup=ROWS.start - pd.Timedelta(days=9))
    free = users.assign(who=ROWS.who + "f", start=pd.NaT, end=pd.NaT)
    assert counts(tmp_path, pd.concat([users, free]).rename(columns={"start": name})) == TRUTH[:2]


def test_a_trial_s_conversion_is_a_payment_and_a_free_trial_is_none(tmp_path):
    log = bills(ROWS).drop(columns="end")
    kind = np.where(log.who.duplicated(), "renewal", "trial_conversion")
    trials = log[:60].assign(who=log.who + "t", amount=0, kind="free_trial")
    assert counts(tmp_path, pd.concat([log.assign(kind=kind), trials])) == counts(tmp_path, log)


def test_yearly_payers_who_are_not_yet_due_are_no_leavers(tmp_path):
    young = ROWS[ROWS.start > EXPORTED - pd.Timedelta(days=330)]
    yearly = young.assign(who=young.who + "y", amount=200)[["who", "start", "amount"]]
    said = keys(tmp_path, pd.concat([bills(young)[list(yearly)], yearly]))
    assert "Hardly anyone pays again" in said["intervals"]


def test_a_snapshot_s_other_words_mean_active_where_rows_follow(tmp_path):
    log = bills(ROWS).assign(month=lambda it: it.start.dt.strftime("%Y-%m"))[["who", "month"]]
    is_last = ~log.who.duplicated(keep="last") & (log.month < "2024-06")
    move = np.select([is_last & log.who.duplicated(), log.index % 7 == 0], ["churn", "expansion"], "active")
    assert keys(tmp_path, log.assign(event=move))["active"] == ["active", "expansion"]


def test_a_flag_in_a_customer_s_only_snapshot_is_churn_at_the_next(tmp_path):
    log = bills(ROWS).assign(month=lambda it: it.start.dt.strftime("%Y-%m"))[["who", "month"]]
    is_last = ~log.who.duplicated(keep="last") & (log.month < "2024-06")
    assert counts(tmp_path, log.assign(churned=is_last * 1)) == (is_last.sum(), len(ROWS) - is_last.sum())


def test_a_last_payment_that_failed_does_not_undo_a_subscription(tmp_path):
    assert counts(tmp_path, ROWS.assign(payment_status=np.where(SOME, "failed", "paid"))) == TRUTH[:2]


def test_an_id_with_many_running_rows_is_asked_about(tmp_path):
    frame = ROWS.drop(columns="who").assign(company_id=ROWS.index % 16)
    assert "Who is the customer?" in keys(tmp_path, frame)["id"]
    assert found(tmp_path, frame, 2) == TRUTH


def test_a_tenure_must_stop_for_leavers_and_be_there_for_the_active(tmp_path):
    growing = TENURES.assign(signup=ROWS.start, tenure_days=(EXPORTED - ROWS.start).dt.days)
    assert "When did they leave?" in keys(tmp_path, growing)["duration"]
    assert counts(tmp_path, TENURES.assign(signup=ROWS.start)) == TRUTH[:2]
    assert (
        "no tenure for the active" in keys(tmp_path, TENURES.assign(tenure_days=TENURES.tenure_days * GONE))["duration"]
    )

"""Files where one of `init`'s short cuts is tempting, and would give a wrong report."""

import numpy as np
import pandas as pd
import pytest

from tests.ingest.proposals import EXPORTED, GONE, ROWS, found, keys, true_totals

STATUS = np.where(GONE, "cancelled", "active")
DAYS = (ROWS.end.fillna(EXPORTED) - ROWS.start).dt.days


def days(count):
    return pd.to_timedelta(count, "D")


def test_unusable_rows_that_are_the_early_leavers_are_asked_about(tmp_path):
    early = DAYS[GONE].nsmallest(15).index
    frame = pd.DataFrame({"tenure_days": DAYS.drop(early), "churn": GONE})
    assert "CHOOSE" in keys(tmp_path, frame)["max_excluded"]
    unknown = pd.DataFrame({"tenure_days": DAYS, "churn": (GONE * 1).mask(GONE & (DAYS < 70))})
    assert "CHOOSE" in keys(tmp_path, unknown)["max_excluded"]
    assert "CHOOSE" in keys(tmp_path, ROWS.assign(status=STATUS, end=ROWS.end.drop(early)))["event"]


def test_answers_that_agree_on_the_counts_but_not_on_retention_are_asked_about(tmp_path):
    late = DAYS[GONE & (DAYS < 370)].nlargest(6).index
    frame = pd.DataFrame({"tenure_months": DAYS // 30, "status": np.where(ROWS.index.isin(late), "limbo", STATUS)})
    assert "What does 'limbo'" in keys(tmp_path, frame)["active"]


def test_a_quiet_start_is_not_taken_for_a_purged_history(tmp_path):
    frame = ROWS.assign(end=ROWS.end.mask(ROWS.end < "2023-11-01"))
    assert "purged" in keys(tmp_path, frame)["observed_from"]
    assert keys(tmp_path, frame, 1)["observed_from"] == f"{frame.end.min() - days(1):%F}"


def test_leavers_whose_contracts_end_on_a_few_days_are_not_taken_for_active(tmp_path):
    frame = ROWS[GONE].assign(end=ROWS.end + pd.offsets.YearEnd(0, month=6))
    assert "Did they leave then?" in keys(tmp_path, frame)["as_of"]
    filled = ROWS.assign(end=ROWS.end.fillna(EXPORTED))
    assert keys(tmp_path, filled)["as_of"] == "2024-06-29"
    assert "Did they leave then?" in keys(tmp_path, filled.rename(columns={"end": "churned_on"}))["as_of"]


@pytest.mark.parametrize(("of_leavers", "of_active", "is_asked"), [(5, 20, False), (90, 20, True), (5, 120, True)])
def test_a_last_visit_dates_churn_only_where_silences_are_short(tmp_path, of_leavers, of_active, is_asked):
    silence = np.where(GONE, of_leavers, ROWS.index % of_active)
    last = (ROWS.end.fillna(EXPORTED) - days(silence)).clip(lower=ROWS.start)
    frame = ROWS.drop(columns="end").assign(last_login=last, churned=GONE)
    assert ("CHOOSE" in keys(tmp_path, frame)["confirmed"]) == is_asked


def test_active_rows_with_a_past_date_do_not_end_because_paused_ones_have_none(tmp_path):
    paused = ~GONE & (ROWS.index % 6 == 0)
    billed = pd.Series(EXPORTED - days(ROWS.index % 29 + 1)).clip(lower=ROWS.start)
    frame = ROWS.assign(status=np.where(paused, "paused", STATUS), end=ROWS.end.fillna(billed).mask(paused))
    assert "active by 'status' have ended" in keys(tmp_path, frame)["event"]
    assert found(tmp_path, frame, 3) == true_totals(ROWS)


def test_trials_that_show_a_list_price_are_asked_about(tmp_path):
    trials = ROWS.assign(who=ROWS.who + "t", end=ROWS.start + days(14), is_trial=True).query("end < '2024-06-01'")
    frame = pd.concat([ROWS.assign(is_trial=False), trials[:100]])
    assert "ever paid for?" in keys(tmp_path, frame)["ignore"]
    assert found(tmp_path, frame, 1) == true_totals(ROWS)
    assert "paid" in keys(tmp_path, frame.assign(paid=~frame.is_trial).drop(columns="is_trial"))["ignore"]
    assert "ignore" not in keys(tmp_path, ROWS.assign(is_trial=ROWS.index % 4 == 0))

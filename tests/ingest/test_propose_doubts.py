"""`init` asks where two readings are possible, and only there."""

import numpy as np
import pandas as pd
import pytest

from survpipe.base.errors import Failure, Refusal
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.reasoning import _ask_about
from tests.ingest.proposals import bills, business, keys, proposal, totals, true_totals, unedited

ROWS = business()
RNG = np.random.default_rng(0)
DAYS = RNG.integers(1, 1000, len(ROWS))
LEFT = pd.DataFrame({"churn": ROWS.end.notna()})


@pytest.mark.parametrize(
    ("tenure", "unit"),
    [(DAYS / 30.4375, "months"), (np.round(DAYS / 30, 2), "months"), (DAYS / 365.25, "years"), (DAYS / 29.1, "CHOOSE")],
)
def test_decimals_that_are_whole_days_show_the_unit(tmp_path, tenure, unit):
    assert keys(tmp_path, LEFT.assign(tenure=tenure))["time_unit"].startswith(unit)


@pytest.mark.parametrize(("longest", "unit"), [(30, "CHOOSE"), (72, "months")])
def test_a_monthly_price_does_not_rule_out_years(tmp_path, longest, unit):
    frame = LEFT.assign(tenure=DAYS % longest, monthly_premium=ROWS.mrr)
    assert keys(tmp_path, frame)["time_unit"].startswith(unit)


@pytest.mark.parametrize("name", ["time_as_customer", "n_days_after_onboarding"])
def test_time_since_joining_is_a_tenure(tmp_path, name):
    assert keys(tmp_path, LEFT.assign(days_late=DAYS % 30, **{name: DAYS}))["duration"] == name


def test_a_contract_s_term_is_no_tenure(tmp_path):
    frame = LEFT.assign(subscription_months=RNG.choice([1, 6, 12, 24], len(ROWS)))
    assert keys(tmp_path, frame)["duration"].startswith("CHOOSE")


def test_a_name_may_be_glued_to_date(tmp_path):
    end = (ROWS.start + pd.Timedelta(days=9))[::3]
    assert keys(tmp_path, ROWS.drop(columns="end").assign(termdate=end))["end_date"] == "termdate"


def test_a_grace_period_is_no_churn(tmp_path):
    status = np.where(LEFT.churn, "Lapsed", np.where(DAYS % 5, "Renewed", "Grace Period"))
    frame = pd.DataFrame({"tenure_days": DAYS, "status": status})
    assert totals(unedited(tmp_path, frame)[1])[:2] == true_totals(ROWS)[:2]


@pytest.mark.parametrize("dropped", [[], ["end"]])
def test_one_missed_bill_is_no_churn_in_any_month(tmp_path, dropped):
    log = bills(ROWS).drop(columns=dropped)
    is_inner = log.who.eq(log.who.shift(1)) & log.who.eq(log.who.shift(-1))
    customers = unedited(tmp_path, log[~(is_inner & (log.index % 20 == 0))])[1]
    assert customers.is_latest().sum() == len(ROWS)
    assert customers.event.sum() == (customers.event & customers.is_latest()).sum()


def test_prices_of_periods_that_no_column_gives_are_only_offered(tmp_path):
    plan = RNG.choice(["Monthly", "Annual", "Ten visits"], len(ROWS))
    frame = ROWS.assign(plan=plan, mrr=np.where(plan == "Annual", 700, 70))
    assert totals(unedited(tmp_path, frame)[1]) == (*true_totals(ROWS)[:2], None)
    assert "# revenue: mrr" in proposal(tmp_path, frame)


def test_subscriptions_without_ends_are_no_visits(tmp_path):
    status = np.where(DAYS % 8, "active", "cancelled")
    frame = pd.DataFrame({"customer_id": RNG.integers(0, 350, len(ROWS)), "start": ROWS.start, "status": status})
    assert "no column says when any of them left" in keys(tmp_path, frame)["end_date"]


def test_a_silence_does_not_overrule_a_churn_flag_unasked(tmp_path):
    frame = pd.DataFrame({"user_id": np.repeat(np.arange(100), 10)})
    gaps = pd.Series(RNG.geometric(1 / 12, len(frame))).groupby(frame.user_id).cumsum()
    frame["day"] = ROWS.start[:100].to_numpy().repeat(10) + pd.to_timedelta(gaps, "D")
    frame["churned"] = frame.user_id % 5 == 0
    assert "'churned' says who left, but no column says when" in keys(tmp_path, frame)["rows"]
    assert keys(tmp_path, frame, 1)["rows"] == "activity"


def test_an_answer_adds_to_what_is_settled():
    draft = Draft()
    draft.ignore("status", ["trial"], "")
    draft.add("confirmed", ["placeholder_start"], "")
    _ask_about(draft, Refusal("Set data.ignore: {id: [Total]}."))
    _ask_about(draft, Refusal("Set data.confirmed: [active_past_end]."))
    assert draft.keys["ignore"] == {"status": ["trial"], "id": ["Total"]}
    assert draft.keys["confirmed"] == ["placeholder_start", "active_past_end"]


def test_an_answer_to_no_question_is_an_error(tmp_path):
    with pytest.raises(Failure, match="more answers than questions"):
        proposal(tmp_path, ROWS, 1)


def test_numbers_with_a_decimal_point_are_no_ids(tmp_path):
    frame = LEFT.assign(customer_id=LEFT.index * 3.0, tenure_days=DAYS, age=RNG.integers(18, 70, len(ROWS)) * 1.0)
    assert unedited(tmp_path, frame)[0].model.covariates == ["age"]

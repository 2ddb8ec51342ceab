"""`init` on logs of changes."""

import numpy as np
import pandas as pd
import pytest

from tests.ingest.proposals import EXPORTED, bills, business, found, keys, true_totals, unedited

ROWS = business(size=200)
TRUTH = true_totals(ROWS)
LEFT = ROWS.dropna(subset="end")


def events(rows, kind, day, days_later=0, **columns):
    table = pd.DataFrame({"customer_id": rows.who, "event": kind, "day": rows[day] + pd.Timedelta(days=days_later)})
    return table.assign(**columns)


def log(*parts):
    return pd.concat(parts).loc[lambda rows: rows.day <= EXPORTED].sample(frac=1, random_state=1)


def with_upgrades(start, upgrade, end, words=("signup", "upgrade", "cancel")):
    """Those on Plus begin on Basic."""
    plus = ROWS[(ROWS.plan == "Plus")]
    return log(
        events(ROWS, words[0], "start", -3, mrr=start, plan="Basic"),
        events(plus, words[1], "start", mrr=upgrade, plan="Plus"),
        events(LEFT, words[2], "end", mrr=end),
    )


def test_levels_and_changes_are_told_apart_in_any_language(tmp_path):
    assert "revenue_is" not in keys(tmp_path, with_upgrades(10, 25, -LEFT.mrr))
    assert found(tmp_path, with_upgrades(10, 15, -LEFT.mrr, words=("uusi", "korotus", "poistuma"))) == TRUTH


def test_amounts_that_could_be_either_get_a_question(tmp_path):
    table = with_upgrades(10, 15, np.nan)
    assert "the change of revenue" in keys(tmp_path, table)["revenue_is"]


def test_cents_and_downgrades_without_a_sign_are_only_offered(tmp_path):
    assert "revenue" not in keys(tmp_path, with_upgrades(1000, 2500, 0, words=("new_biz", "expansion", "churn")))
    unsigned = with_upgrades(25, 15, np.nan, words=("new", "partial churn", "churn"))
    assert "revenue" not in keys(tmp_path, unsigned.rename(columns={"mrr": "mrr_change"}))


def test_a_cancellation_counts_when_it_takes_effect(tmp_path):
    table = log(events(ROWS, "signup", "start"), events(LEFT, "cancel", "end", -9, access_ends_at=LEFT.end))
    assert keys(tmp_path, table)["end_date"] == "access_ends_at"


def test_a_trial_that_ends_after_the_paid_start_is_asked_about(tmp_path):
    trials = events(ROWS, "trial_started", "start", -9), events(ROWS[::3], "expired", "start", 5)
    table = log(*trials, events(ROWS, "subscribed", "start"), events(LEFT, "expired", "end"))
    assert "leaves again without having come back" in keys(tmp_path, table)["churned"]


def test_what_closes_within_days_is_asked_about(tmp_path):
    table = log(events(ROWS, "opened", "start"), events(LEFT, "closed", "start", 2))
    assert "within days of a start" in keys(tmp_path, table)["rows"]


def test_trials_notices_and_stray_rows_change_nothing(tmp_path):
    tried = ROWS[:80].assign(who=ROWS.who + "t")
    table = log(
        *(events(rows, "signup", "start", -15) for rows in (ROWS, tried)),
        *(events(rows, "trial_started", "start", -14) for rows in (ROWS, tried)),
        events(tried, "expiration", "start"),
        events(ROWS, "initial_purchase", "start", plan=ROWS.plan, price=ROWS.mrr),
        events(bills(ROWS).groupby("who").tail(-1), "renewal", "start"),
        events(LEFT, "cancellation", "end", -9, cancel_reason=LEFT.plan.map({"Basic": "a", "Plus": "b"})),
        events(LEFT, "expiration", "end", plan="none"),
        events(LEFT[::3], "payment_failed", "end", 2),
        events(LEFT[::4], "renewal", "end", 3),
        events(ROWS[::5], "uncancellation", "start", 2, price=0),
    )
    config, customers = unedited(tmp_path, table)
    ends = customers.date_at(customers.duration)[customers.event]
    assert sorted(zip(customers.id[customers.event], ends, strict=True)) == sorted(zip(LEFT.who, LEFT.end, strict=True))
    assert customers.revenue[customers.is_active()].sum() == TRUTH[2]
    assert config.model.covariates == ["plan"] and set(customers.labels["plan"]) == {"Basic", "Plus"}


def test_an_add_on_that_is_dropped_is_no_churn(tmp_path):
    table = log(
        events(ROWS, "created", "start", subscription_id=ROWS.who + "a", mrr=ROWS.mrr),
        events(LEFT, "deleted", "end", subscription_id=LEFT.who + "a"),
        *(
            events(some, kind, "start", later, subscription_id=some.who + "b", mrr=5)
            for some in [ROWS[ROWS.start < "2024-06-01"][::2]]
            for kind, later in (("created", 2), ("deleted", 20))
        ),
    )
    assert found(tmp_path, table) == TRUTH
    assert "Export its id too" in keys(tmp_path, table.drop(columns="subscription_id"), 2)["subscription"]


def test_an_unknown_last_kind_is_asked_about(tmp_path):
    table = log(events(ROWS, "signup", "start"), events(LEFT, "K9", "end"))
    assert "Did the customer leave then?" in keys(tmp_path, table)["rows"]
    # Beside a known end, and although other rows follow it.
    others = events(LEFT[::2], "cancel", "end"), events(LEFT[1::2], "K9", "end"), events(ROWS, "K2", "start", 200)
    assert "What does 'K9'" in keys(tmp_path, log(events(ROWS, "signup", "start"), *others))["event"]


def test_renewals_that_stop_without_an_end_are_asked_about(tmp_path):
    table = log(
        events(ROWS, "new", "start"),
        events(bills(ROWS).groupby("who").tail(-1), "renewal", "start"),
        events(LEFT[::3], "cancel", "end"),
    )
    assert "stop without a row such as 'cancel'" in keys(tmp_path, table)["rows"]


@pytest.mark.parametrize("table", [with_upgrades(10, 25, 0), with_upgrades(10, 15, -LEFT.mrr)])
def test_amounts_alone_are_enough(tmp_path, table):
    assert found(tmp_path, table.drop(columns="event")) == TRUTH


def test_without_a_kind_for_the_start_the_first_payment_is_one(tmp_path):
    tried = ROWS[:80].assign(who=ROWS.who + "t")
    trials = [events(rows, "trial_started", "start", -7) for rows in (ROWS, tried)]
    ends = events(LEFT, "cancelled", "end"), events(tried, "cancelled", "start")
    assert found(tmp_path, log(*trials, events(bills(ROWS), "payment", "start"), *ends))[:2] == TRUTH[:2]


def test_subscriptions_that_name_their_movement_stay_subscriptions(tmp_path):
    first = ROWS.assign(movement="New", end=ROWS.start)
    first = first.assign(start=first.start - pd.Timedelta(days=40))
    table = pd.concat([first, ROWS.assign(movement=np.where(ROWS.end.isna(), "Expansion", "Churned"))])
    assert keys(tmp_path, table.rename(columns={"who": "customer_id"}))["end_date"] == "end"

"""Logs of changes, worked out on paper."""

import pandas as pd
import pytest

from tests.histories.company import (
    AS_OF,
    CHANGES,
    SUBSCRIPTIONS,
    bills,
    changes,
    counts,
    frame,
    reading_of,
    refusal_of,
    rows_of,
    subscriptions,
)

END = str(AS_OF)
DATA = CHANGES | {"revenue": "mrr", "censored": "moved", "ignore": {"kind": ["trial", "refund"]}}
STORIES = [
    # A blank keeps the value before it, even one from an ignored row. Nothing is taken from an end.
    ("blanks", "2025-01-01", "trial", "A", None),
    ("blanks", "2025-01-10", "new", None, 10),
    ("blanks", "2025-02-10", "change", None, None),
    ("blanks", "2025-03-10", "change", None, 30),
    ("blanks", "2025-04-10", "cancel", "gone", 0),
    ("blanks", "2025-04-12", "refund", "A", -30),
    ("blanks", "2025-04-15", "change", "A", 30),
    ("switch", "2025-01-10", "new", "A", 10),
    ("switch", "2025-02-10", "new", "B", 20),
    ("switch", "2025-02-10", "cancel", "gone", 0),
    ("regret", "2025-01-10", "cancel", "gone", 99),
    ("regret", "2025-01-10", "new", "A", 10),
    ("clock", "2025-01-10", "new", "A", 10),
    ("clock", "2025-02-10 1:30 PM", "change", "B", 20),
    ("clock", "2025-02-10 9:00 AM", "change", "A", 15),
    ("tried", "2025-01-10", "trial", "A", None),
    ("tried", "2025-01-24", "cancel", "gone", 0),
    ("free", "2025-01-10", "new", "Free", 0),
    ("free", "2025-02-10", "change", "A", 10),
    ("free", "2025-03-10", "change", "Free", 0),
    ("free", "2025-04-10", "cancel", "gone", 0),
    ("moved", "2025-01-10", "new", "A", 10),
    ("moved", "2025-02-10", "change", "B", 20),
    ("moved", "2025-02-10", "moved", None, None),
    ("older", "2025-03-10", "cancel", "gone", 0),
    # A refund is no sign that the customer is new, and a trial is.
    ("quiet", "2025-03-01", "refund", "A", -5),
    ("quiet", "2025-03-10", "change", "A", 10),
    ("slow", "2025-03-01", "trial", "A", None),
    ("slow", "2025-03-10", "change", "A", 10),
    ("twice", "2025-03-01", "trial", "A", None),
    ("twice", "2025-03-10", "new", "A", 10),
    ("twice", "2025-03-10", "cancel", "gone", 0),
    ("twice", "2025-04-10", "cancel", "gone", 0),
    ("zone", "2025-11-02T01:30:00-04:00", "new", "A", 10),
    ("zone", "2025-11-02T01:10:00-05:00", "change", "B", 20),
    ("notice", "2025-03-10", "new", "A", 10),
    ("notice", "2025-12-10", "cancel", "gone", 0),
]


@pytest.mark.parametrize("direction", [1, -1])
def test_each_story(tmp_path, direction):
    reading = reading_of(
        tmp_path, frame(*STORIES[::direction], columns="id start kind plan mrr"), DATA, groups=["plan"]
    )
    assert rows_of(reading.customers, "plan", "revenue") == [
        ("blanks", "2025-01-10", "2025-03-10", False, "A", 10),
        ("blanks", "2025-03-10", "2025-04-10", True, "A", 30),
        ("clock", "2025-01-10", "2025-02-10", False, "A", 10),
        ("clock", "2025-02-10", END, False, "B", 20),
        ("free", "2025-02-10", "2025-03-10", True, "A", 10),
        ("moved", "2025-01-10", "2025-02-10", False, "A", 10),
        ("notice", "2025-03-10", END, False, "A", 10),
        ("quiet", "2025-01-01", END, False, "A", 10),
        ("regret", "2025-01-10", "2025-01-10", True, "A", 10),
        ("slow", "2025-03-10", END, False, "A", 10),
        ("switch", "2025-01-10", "2025-02-10", False, "A", 10),
        ("switch", "2025-02-10", END, False, "B", 20),
        ("twice", "2025-03-10", "2025-04-10", True, "A", 10),
        ("zone", "2025-11-02", END, False, "B", 20),
    ]
    expected = {"rows_ignored": 11, "rows_excluded": 1, "rows_used": 25, "censored": 1, "scheduled": 1}
    assert expected.items() <= counts(reading).items()
    assert list(reading.excluded.id) == ["older"]


def test_a_customer_stays_until_the_last_subscription_ends(tmp_path):
    table = frame(
        ("a", 1, "2025-01-10", "new", 10, None),
        ("a", 2, "2025-02-10", "new", 5, None),
        ("a", 1, "2025-03-10", "cancel", -10, "price"),
        ("a", 2, "2025-04-10", "change", 2, None),
        ("a", 2, "2025-05-10", "cancel", -7, "moved away"),
        columns="id sub start kind mrr why",
    )
    customers = reading_of(
        tmp_path, table, DATA | {"subscription": "sub", "revenue_is": "change", "cause": "why"}
    ).customers
    assert [row[3:] for row in rows_of(customers, "revenue")] == [(False, 10), (False, 15), (False, 5), (True, 7)]
    assert list(customers.cause[customers.event]) == ["moved away"]


def test_blank_factors_keep_their_values_and_an_end_may_name_its_day(tmp_path):
    table = frame(
        ("a", "2025-01-10", "new", 120, 2, "year", "EUR", None),
        ("a", "2025-02-10", "change", 240, None, None, None, None),
        ("a", "2025-03-10", "change", None, 3, None, None, None),
        ("a", "2025-04-01", "cancel", 0, None, None, None, "2025-06-10"),
        ("a", "2025-04-02", "new", 0, None, None, None, None),
        ("a", "2025-11-01", "cancel", 0, None, None, None, "2026-01-10"),
        ("b", "2025-01-10", "new", 10, 1, "month", "USD", "2025-02-10"),
        ("b", "2025-04-01", "cancel", 0, None, None, None, "2025-04-10"),
        columns="id start kind mrr seats period currency end",
    )
    money = {"quantity": "seats", "interval": "period", "currency_column": "currency", "rates": {"EUR": 2}}
    customers = reading_of(tmp_path, table, DATA | money | {"currency": "USD", "end_date": "end"}).customers
    assert rows_of(customers, "revenue", "term_months") == [
        ("a", "2025-01-10", "2025-02-10", False, 40, 12),
        ("a", "2025-02-10", "2025-03-10", False, 80, 12),
        ("a", "2025-03-10", END, False, 120, 12),
        ("b", "2025-01-10", "2025-04-10", True, 10, 1),
    ]
    assert set(customers.scheduled_end.astype(str)) == {"NaT", "2026-01-10"}


def test_a_log_that_opens_late_estimates_from_its_own_sign_ups(tmp_path):
    log = changes(bills()).query("start >= '2024-06-01'")
    assert "change or end without a sign-up" in refusal_of(tmp_path, log, CHANGES)
    reading = reading_of(tmp_path, log, CHANGES | {"confirmed": ["unseen_customers"]})
    first, customers = log.drop_duplicates("id").set_index("id").kind, reading.customers
    assert set(customers.id[customers.older_than_log]) == set(first.index[first == "change"]) != set()
    assert set(reading.excluded.id) == set(first.index[first == "cancel"]) != set()


def test_revenue_movements_equal_those_of_the_subscriptions(tmp_path):
    log = reading_of(tmp_path, changes(bills()), CHANGES | {"revenue": "step", "revenue_is": "change"})
    rows = reading_of(tmp_path, subscriptions(bills()), SUBSCRIPTIONS | {"revenue": "mrr"})
    pd.testing.assert_frame_equal(log.tables["revenue_movements"], rows.tables["revenue_movements"])


def test_an_unknown_kind_and_changes_taken_for_levels_are_refused(tmp_path):
    log = changes(bills())
    assert "'downgrade' (data row" in refusal_of(tmp_path, log.replace({"change": "downgrade"}), CHANGES)
    assert "data.revenue_is: change" in refusal_of(tmp_path, log, CHANGES | {"revenue": "step"})

"""Causes, counts, intervals, and the columns that must not be shown."""

import numpy as np
import pandas as pd
import pytest

from survpipe.data.customers import Customers
from survpipe.ingest.checks.privacy import holds_identifiers
from tests.histories.company import SUBSCRIPTIONS, counts, frame, reading_of, refusal_of
from tests.ingest.reading import DURATIONS, table


def test_only_churners_have_a_cause(tmp_path):
    rows = table(churn=[1, 1, 1, 1, 0], why=["Price", "price", "", "N/A", "thinking of it"])
    cause = reading_of(tmp_path, rows, DURATIONS | {"cause": "why"}).customers.cause
    assert (list(cause.categories), list(cause.codes)) == (["Price", "unknown"], [0, 0, 1, 1, -1])


def test_a_spell_s_cause_and_kept_columns_are_those_of_its_last_row(tmp_path):
    rows = [
        ("a", "2025-03-01", "2025-05-01", "y", "price", "new@x.org"),
        ("a", "2025-01-01", "2025-03-01", "x", "upgrade", "old@x.org"),
    ]
    keys = {"groups": ["plan"], "forecast": {"keep": ["mail"]}}
    customers = reading_of(
        tmp_path, frame(*rows, columns="id start end plan why mail"), SUBSCRIPTIONS | {"cause": "why"}, **keys
    ).customers
    customers.write(tmp_path / "customers")
    stored = Customers.read(tmp_path / "customers")
    assert (list(stored.cause.categories), list(stored.cause.codes)) == (["price"], [-1, 0])
    assert list(stored.kept["mail"]) == ["new@x.org"] * 2


@pytest.mark.parametrize("data", [{"duration": "tenure", "event": "churn"}, SUBSCRIPTIONS | {"id": None}])
def test_a_count_equals_repeated_rows(tmp_path, data):
    rows = table(n=[3, 0, 1, 2], plan=list("abab"), start="2025-01-01", end=["2025-03-01", "", "2025-06-01", ""])
    counted = reading_of(tmp_path, rows, data | {"count": "n"}, groups=["plan"])
    repeated = reading_of(tmp_path, rows.loc[rows.index.repeat(rows.n)], data, groups=["plan"])
    for name in ("duration", "event", "customer"):
        np.testing.assert_array_equal(getattr(counted.customers, name), getattr(repeated.customers, name))
    pd.testing.assert_frame_equal(counted.tables["data_levels"], repeated.tables["data_levels"])
    assert list(counted.customers.id) == ["1#1", "1#2", "1#3", "3", "4#1", "4#2"]
    assert [counts(counted)[item] for item in ("rows_used", "rows_repeated", "spells")] == [3, 3, 6]


@pytest.mark.parametrize(("count", "words"), [(1.5, "whole numbers"), (-1, "whole numbers"), (1e30, "limit")])
def test_a_count_is_a_whole_number_within_the_limit(tmp_path, count, words):
    assert words in refusal_of(tmp_path, table(n=[1, count]), DURATIONS | {"count": "n"})


def test_gone_by_stands_in_for_the_event(tmp_path):
    rows = frame(("a", 0, 3), ("b", 6, ""), ("c", 6, 2), columns="id seen gone")
    reading = reading_of(tmp_path, rows, {"id": "id", "duration": "seen", "gone_by": "gone", "max_excluded": 1})
    np.testing.assert_array_equal(reading.customers.gone_by, [3, np.nan])
    assert (list(reading.customers.event), list(reading.excluded["reason"])) == (
        [True, False],
        ["gone before last seen"],
    )


@pytest.mark.parametrize(
    ("levels", "ids", "expected"),
    [
        (["ads", "ann@example.org"], None, True),
        (["none", "cus_0042"], ["cus_0041", "cus_0042"], True),
        (["Acme", "Globex", "direct"], ["Acme", "Globex", "Initech"], True),
        (["100017", "100345", "101200"], range(100_001, 102_000), True),
        (["1", "2", "3"], range(1, 2000), False),
        (["10", "20", "50"], range(1, 2000), False),
        (["A", "B"], ["A", "B", "C"], False),
        (["Team", "Basic", "Plus"], ["Team", "Acme"], False),
        (["5 @ 9.99"], None, False),
    ],
)
def test_levels_that_are_ids_or_addresses(levels, ids, expected):
    assert holds_identifiers(levels, ids and pd.Series(list(map(str, ids)))) is expected


@pytest.mark.parametrize(
    ("data", "keys"),
    [
        ({}, {"groups": ["referrer"]}),
        ({}, {"segments": "referrer"}),
        ({}, {"model": {"covariates": ["referrer"]}}),
        ({}, {"logrank": {"strata": ["referrer"]}}),
        ({"cause": "referrer"}, {}),
    ],
)
def test_no_shown_column_may_hold_ids(tmp_path, data, keys):
    rows = table(id=[f"cus_{number}" for number in range(60)], referrer=["cus_1", "cus_2", "cus_7"] * 20)
    message = refusal_of(tmp_path, rows, DURATIONS | data, **keys)
    assert "'referrer' holds customers' ids" in message and "cus_" not in message


def test_no_table_shows_the_revenue_of_a_few(tmp_path):
    rows = table(mrr=[10] * 7 + [48213])
    tables = reading_of(tmp_path, rows, DURATIONS | {"revenue": "mrr"}).tables
    profile = tables["data_columns"].set_index("variable").loc["mrr"]
    assert (profile["min"], np.isnan(profile["max"])) == (10, True)
    assert np.isnan(tables["reconciliation"].set_index("item")["value"]["monthly_revenue"])


def test_an_excluded_row_names_its_segment(tmp_path):
    rows = table(tenure=[1, 2, None, None], region=["North", "North", "north", ""])
    excluded = reading_of(tmp_path, rows, DURATIONS | {"max_excluded": 1}, segments="region").excluded
    assert list(excluded["segment"]) == ["North", ""]

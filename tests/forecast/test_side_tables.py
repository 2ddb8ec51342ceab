import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from survpipe.base.errors import Refusal
from survpipe.config.events import Events
from survpipe.config.source import Data
from survpipe.data.rewind import rewound
from survpipe.data.side_tables import SideTable
from survpipe.forecast.flexible.pieces import Period
from survpipe.forecast.flexible.side_features import side_features
from survpipe.ingest.side_tables import read_side_table
from tests.forecast.businesses import AS_OF
from tests.forecast.trial import case_of


@pytest.fixture(scope="module")
def case():
    return case_of("usage", customers=4000)


def rows_of(table, rows):
    return SideTable(table.name, table.id[rows], table.date[rows], {"logins": table.values["logins"][rows]})


def features(rows, day):
    ids, dates, values = zip(*rows, strict=True)
    table = SideTable("usage", pd.Categorical(ids), np.array(dates, "datetime64[D]"), {"x": np.array(values, float)})
    found = side_features([table], pd.Series(["a", "nobody"]), day, Period("month", 1.0), 2)
    assert all(np.isnan(values[1]).all() for feature, values in found.items() if feature.measure != "lag")
    return {feature.name: values[0].tolist() for feature, values in found.items()}


def test_features_on_paper():
    rows = [("a", "2025-01-20", 6), ("a", "2025-03-31", 2), ("a", "2025-04-02", 1), ("a", "2025-04-29", 3)]
    found = features([*rows, ("b", "2025-04-30", 9), ("a", "2025-05-01", 50)], "2025-04-30")
    assert found["x in the last month"] == [4, 2]
    assert found["x a month before that"] == pytest.approx([8 / 3, 3])
    assert found["latest x"] == [3, 2]
    assert found["usage rows in the last month"] == [2, 1]


def test_a_column_that_is_no_longer_filled_in_has_not_fallen_to_zero():
    found = features([("a", "2025-03-20", 6), ("a", "2025-04-20", None), ("b", "2025-04-30", None)], "2025-04-30")
    assert_array_equal(found["x in the last month"], [np.nan, 6])


def test_a_total_dated_the_first_of_its_month_is_known_when_the_month_ends():
    rows = [("a", "2025-02-01", 5), ("a", "2025-03-01", 6), ("a", "2025-04-01", 7)]
    assert features(rows, "2025-04-15")["x in the last month"] == [6, 5]


@pytest.mark.parametrize("day", ["2025-05-31", "2025-06-17"])
def test_later_rows_change_no_earlier_prediction(case, day):
    (table,), then = case.tables, rewound(case.customers, day)
    later = table.date > np.datetime64(day)
    changed = replace(table, values={"logins": np.where(later, 0, table.values["logins"])}, date=table.date + later)
    chances = [
        replace(case, customers=then, tables=[each]).forecast() for each in (table, rows_of(table, ~later), changed)
    ]
    assert chances[0].forecaster.side
    for other in chances[1:]:
        assert_array_equal(other.probability, chances[0].probability)


def test_rows_logged_on_leaving_are_no_forecast():
    case = case_of("steady", customers=4000)
    customers, rng = case.customers, np.random.default_rng(7)
    rows = rng.choice(len(customers), 8000, p=customers.duration / customers.duration.sum())
    tickets = customers.date_at(rng.random(len(customers)) * customers.duration)[rows]
    ids = np.r_[customers.id[rows], customers.id[customers.event]]
    dates = np.r_[tickets, customers.date_at(customers.duration)[customers.event]]
    exits = np.r_[np.zeros(len(rows)), np.ones(customers.event.sum())]
    forecast = replace(case, tables=[SideTable("tickets", pd.Categorical(ids), dates, {"exit": exits})]).forecast()
    assert forecast.probability.max() < 0.5
    assert forecast.probability.sum() == pytest.approx(case.truth["chance"].sum(), rel=0.15)


def test_news_fades_with_the_months(case):
    slope = case.forecast().forecaster.side.slope
    assert slope[0] == 1 and 0.3 < slope[1] < 0.85 and slope[8] < 0.2


def test_a_stale_table_does_not_look_like_a_fall_in_use(case):
    stale = replace(case, tables=[rows_of(case.tables[0], case.tables[0].date < AS_OF - 40)]).forecast()
    assert stale.probability.sum() == pytest.approx(case.truth["chance"].sum(), rel=0.2)


def test_a_table_without_those_who_left_is_refused(case):
    stayed = case.tables[0].id.isin(case.truth.index)
    with pytest.raises(Refusal, match="lack the customers who left"):
        replace(case, tables=[rows_of(case.tables[0], stayed)]).forecast()


def test_a_feed_that_stopped_months_ago_is_old_news_despite_stray_rows(case):
    (table,) = case.tables
    kept = table.date < AS_OF - 80
    kept[np.flatnonzero(table.date == AS_OF)[:3]] = True
    stale = replace(case, tables=[rows_of(table, kept)]).forecast()
    assert stale.probability.sum() == pytest.approx(case.truth["chance"].sum(), rel=0.2)
    assert np.nanmedian(stale.active.numbers["logins in the last month"]) > 3
    reasons = pd.Series(stale.forecaster.reasons(stale.active, 1.0)[0]).astype(str).str.split("; ").explode()
    of_use = reasons[reasons.str.contains("logins|usage")]
    assert len(of_use) and of_use.str.endswith("(as of 31 August 2025)").all()


def test_a_query_gives_the_table_that_a_file_does(tmp_path, monkeypatch):
    days = ["2025-03-04 10:00:00", "2025-04-02 23:30:00", "2025-04-03 00:00:00", None]
    rows = pd.DataFrame({"who": [7, 7, 12, 12], "at": days, "hours": [1.125, None, 3.0, 4.0]})
    rows.to_csv(tmp_path / "usage.csv", index=False)
    with closing(sqlite3.connect(tmp_path / "usage.db")) as database:
        rows.to_sql("usage", database)
    monkeypatch.setenv("USAGE_DB", f"sqlite:///{tmp_path}/usage.db")

    def read(**source):
        events = Events(id="who", date="at", values=["hours"], **source)
        table = read_side_table(events, Data(as_of=date(2025, 4, 30)), pd.Series(["7", "12"]))
        return sorted(zip(table.date.astype(str), table.id, np.nan_to_num(table.values["hours"], nan=-1), strict=True))

    expected = [("2025-03-04", "7", 1.125), ("2025-04-02", "7", -1), ("2025-04-03", "12", 3)]
    assert read(sql={"url_env": "USAGE_DB", "query": "select * from usage"}) == expected
    assert read(path=tmp_path / "usage.csv") == expected
    with pytest.raises(Refusal, match=r"^events\.sql: the query failed.*Check events\.sql\.query"):
        read(sql={"url_env": "USAGE_DB", "query": "select * from nothing"})


def test_a_table_gives_one_reason_and_names_a_value_before_its_rows(case):
    (table,) = case.tables
    forecast = replace(case, tables=[rows_of(table, table.values["logins"] > 0)]).forecast()
    assert {feature.subject for feature in forecast.forecaster.side.features} == {"logins", "usage rows"}
    reasons = pd.Series(forecast.forecaster.reasons(forecast.active, 1.0)[0]).astype(str)
    assert reasons.str.count("logins|usage").max() == 1
    assert reasons.str.contains("logins").sum() > 10 * reasons.str.contains("usage rows").sum()

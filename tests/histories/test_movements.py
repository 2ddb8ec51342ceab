import numpy as np
import pandas as pd
import pytest

from survpipe.ingest.histories.months import MOVEMENTS
from tests.histories.company import AS_OF, PAYMENTS, SUBSCRIPTIONS, bills, one_row_a_spell, reading_of, subscriptions

PRICED = SUBSCRIPTIONS | {"revenue": "mrr"}


@pytest.mark.parametrize("seed", [1, 2])
def test_movements_and_retention_equal_a_table_of_every_customer_and_month(tmp_path, seed):
    company = bills(seed)
    rows = subscriptions(company)
    rows["status"] = np.select([rows.end.isna(), rows.id < "c2"], ["active", "moved"], "left")
    data = PRICED | {
        "event": "status",
        "churned": "left",
        "active": "active",
        "censored": "moved",
        "time_unit": "weeks",
    }
    tables = reading_of(tmp_path, rows, data).tables
    days = pd.date_range(company.start.min(), AS_OF, freq="ME")
    paid = pd.DataFrame(
        {day: company[(company.start <= day) & (company.end > day)].groupby("id").mrr.sum() for day in days}
    )
    now = paid.fillna(0).T
    before, then, seen = now.shift(fill_value=0), now.shift(12), (now.shift(fill_value=0).cumsum() > 0)
    change, is_moved = now - before, now.columns < "c2"
    expected = {
        "opening": before,
        "new": change * ~seen,
        "expansion": change.clip(lower=0) * (before > 0),
        "contraction": change.clip(upper=0) * (now > 0),
        "churn": change * (now == 0) * ~is_moved,
        "censored": change * (now == 0) * is_moved,
        "reactivation": change * (before == 0) * seen,
        "closing": now,
        "customers": now > 0,
    }
    found = tables["revenue_movements"]
    assert list(found["month"]) == list(days.astype(str))
    is_hidden = (now > 0).sum(axis=1).between(1, 4) | (before > 0).sum(axis=1).between(1, 4)
    assert list(found["closing"].isna()) == list(is_hidden) and is_hidden.sum() < 4
    found, now, then = (table[~is_hidden.to_numpy()] for table in (found, now, then))
    for name, cells in expected.items():
        np.testing.assert_allclose(found[name], cells.sum(axis=1)[~is_hidden], err_msg=name)
    np.testing.assert_allclose(found["net_retention"], (now * (then > 0)).sum(axis=1) / then.sum(axis=1))
    np.testing.assert_allclose(found["gross_retention"], np.minimum(now, then).sum(axis=1) / then.sum(axis=1))
    np.testing.assert_allclose(found[["opening", *MOVEMENTS]].sum(axis=1), found["closing"])
    assert list(tables["monthly_totals"]["customers"]) == list(tables["revenue_movements"]["customers"])


def test_one_price_for_each_spell_gives_totals_but_no_net_retention(tmp_path):
    spells = one_row_a_spell(bills())
    tables = reading_of(tmp_path, spells, PRICED).tables
    assert "revenue_movements" not in tables
    assert tables["monthly_totals"]["revenue"].iloc[-1] == spells.mrr[spells.end.isna()].sum()


def test_months_before_the_record_are_left_out(tmp_path):
    found = reading_of(tmp_path, subscriptions(bills()), PRICED | {"observed_from": "2024-06-15"}).tables[
        "revenue_movements"
    ]
    whole = reading_of(tmp_path, subscriptions(bills()), PRICED).tables["revenue_movements"].set_index("month")
    assert found["month"][0] == "2024-07-31"
    assert list(found["closing"]) == list(whole["closing"]["2024-07-31":])
    assert list(found["net_retention"].dropna()) == pytest.approx(list(whole["net_retention"]["2025-06-30":]))


def test_the_month_in_which_lapses_are_undecided_is_provisional(tmp_path):
    totals = reading_of(tmp_path, bills(), PAYMENTS | {"end_date": "end"}).tables["monthly_totals"]
    assert list(totals["month"][totals["provisional"]]) == ["2025-11-30"]
    assert totals["revenue"].isna().all()

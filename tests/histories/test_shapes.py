import sqlite3

import numpy as np
import pandas as pd
import pytest

from survpipe.data.rewind import observed, rewound
from survpipe.ingest.formats import parquet
from survpipe.ingest.histories import spool
from tests.histories.company import (
    ACTIVITY,
    AS_OF,
    CHANGES,
    PAYMENTS,
    SNAPSHOTS,
    SUBSCRIPTIONS,
    bills,
    changes,
    counts,
    frame,
    one_row_a_spell,
    reading_of,
    rows_of,
    snapshots,
    subscriptions,
)
from tests.ingest.reading import read, refusal

BY_INTERVAL = {"revenue": "amount", "interval": "interval"}
DECIDED = AS_OF - 30


def true_rows(company, day):
    """What each customer paid for up to `day`, straight from the bills."""
    rows = subscriptions(company)
    rows = rows[rows.start <= day]
    continued = pd.MultiIndex.from_frame(rows[["id", "end"]]).isin(pd.MultiIndex.from_frame(company[["id", "start"]]))
    is_change = pd.MultiIndex.from_frame(rows[["id", "start"]]).isin(pd.MultiIndex.from_frame(company[["id", "end"]]))
    rows = rows.assign(churned=(rows.end <= day) & ~continued, end=rows.end.where(rows.end <= day, pd.Timestamp(day)))
    rows = rows[~(is_change & (rows.start == day))].astype({"start": str, "end": str})
    return sorted(rows[["id", "start", "end", "churned", "plan", "mrr"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_one_company_in_every_shape_has_the_same_spells(tmp_path, seed):
    company = bills(seed, day=1)
    firsts = pd.date_range(company.start.min(), AS_OF, freq="MS")
    versions = pd.concat(
        subscriptions(company)
        .query("start <= @day")
        .assign(reported=day, end=lambda rows, day=day: rows.end.where(rows.end <= day))
        for day in [*firsts[::7], pd.Timestamp(AS_OF)]
    )
    shapes = {
        "subscriptions": (subscriptions(company), SUBSCRIPTIONS | {"revenue": "mrr"}),
        "doubled": (
            pd.concat([subscriptions(company).assign(card=card) for card in "ab"]),
            SUBSCRIPTIONS | BY_INTERVAL,
        ),
        "versions": (versions, SUBSCRIPTIONS | {"revenue": "mrr", "date": "reported"}),
        "terms": (company, SUBSCRIPTIONS | BY_INTERVAL),
        "invoices": (company, PAYMENTS | {"end_date": "end", "revenue": "amount"}),
        "payments": (company.drop(columns="end"), PAYMENTS | BY_INTERVAL),
        "snapshots": (snapshots(company, firsts), SNAPSHOTS | {"revenue": "mrr"}),
        "levels": (changes(company), CHANGES | {"revenue": "mrr"}),
        "steps": (changes(company), CHANGES | {"revenue": "step", "revenue_is": "change"}),
    }
    for name, (table, data) in shapes.items():
        shuffled = table.sample(frac=1, random_state=seed)
        customers = reading_of(tmp_path, shuffled, data | {"confirmed": ["older_than_log"]}, groups=["plan"]).customers
        assert rows_of(
            observed(rewound(customers, DECIDED + customers.facts.grace_days)), "plan", "revenue"
        ) == true_rows(company, DECIDED), name

    # Monthly visits end a silence later than monthly bills do.
    monthly = company[company.months == 1]
    visits = reading_of(tmp_path, monthly, ACTIVITY).customers
    last = monthly.groupby("spell").agg(id=("id", "first"), start=("start", "min"), last=("start", "max"))
    end = last["last"] + pd.Timedelta(days=61)
    days = [last.start.astype(str), end.clip(upper=pd.Timestamp(AS_OF)).astype(str)]
    assert rows_of(visits) == sorted(zip(last.id, *days, end <= AS_OF, strict=True))


def test_a_column_for_each_month_equals_snapshots_at_their_ends(tmp_path):
    company, firsts = bills(1, day=1), pd.date_range("2023-01-01", AS_OF, freq="MS")
    sheet = snapshots(company, firsts).pivot(index="id", columns="start", values="mrr").reset_index()
    data = SNAPSHOTS | {"revenue": "mrr", "confirmed": ["older_than_log"]}
    long = snapshots(company, firsts).assign(start=lambda rows: rows.start + pd.offsets.MonthEnd())
    wide = reading_of(tmp_path, sheet, data | {"date": "(month)", "revenue": "(amount)"}).customers
    assert rows_of(wide, "revenue") == rows_of(reading_of(tmp_path, long, data).customers, "revenue")


@pytest.mark.parametrize("seed", [4, 5])
def test_paying_late_changes_neither_the_spells_nor_the_revenue(tmp_path, seed):
    company = bills(seed)
    is_inner = company.spell.duplicated() & company.spell.duplicated(keep="last")
    delay = pd.to_timedelta(np.random.default_rng(seed).integers(0, 15, len(company)) * is_inner, "D")
    punctual, late = (
        reading_of(tmp_path, company.assign(start=start, amount=10 * company.months), PAYMENTS | BY_INTERVAL).customers
        for start in (company.start, company.start + delay)
    )
    assert rows_of(late, "revenue") == rows_of(punctual, "revenue")
    assert len(late) == company.spell.nunique()
    assert set(late.revenue) == {10}


@pytest.mark.parametrize(("seed", "grace"), [(1, 0), (2, 0), (3, 1), (4, 5)])
def test_random_overlapping_periods_equal_a_count_day_by_day(tmp_path, seed, grace):
    rng = np.random.default_rng(seed)
    # Even days, since a gap of one day counts as none.
    start = AS_OF - 2 * rng.integers(1, 60, 400)
    table = pd.DataFrame({"id": rng.integers(80, size=400).astype(str), "start": start})
    table = table.assign(end=start + 2 * rng.integers(1, 15, 400), mrr=rng.permutation(400) + 1.0)
    table = table.assign(plan=rng.choice(list("abc"), 400), end=table.end.where(table.end <= AS_OF))
    data = SUBSCRIPTIONS | {"revenue": "mrr", "grace_days": grace}
    customers = observed(reading_of(tmp_path, table, data, groups=["plan"]).customers)

    expected = []
    for who, own in table.groupby("id"):
        own, rows, absent = own.fillna({"end": pd.Timestamp("2099-01-01")}), [], 999
        starts, ends, mrr = own.start.to_numpy(), own.end.to_numpy(), own.mrr.to_numpy()
        for day in np.arange(AS_OF - 120, AS_OF + 1):
            if not (force := (starts <= day) & (day < ends)).any():
                absent += 1
                continue
            state = [own.plan.to_numpy()[force][mrr[force].argmax()], mrr[force].sum()]
            if absent <= grace:
                rows[-1][2:4] = [str(day), False]
            if absent > grace or (rows[-1][4:] != state and day < AS_OF):
                rows.append([who, str(day), "", True, *state])
            rows[-1][2:4], absent = [str(min(day + 1, AS_OF)), bool(day < AS_OF)], 0
        expected += map(tuple, rows)
    assert rows_of(customers, "plan", "revenue") == sorted(expected)


@pytest.mark.parametrize("data", [SUBSCRIPTIONS, PAYMENTS | {"end_date": "end"}, ACTIVITY])
def test_winding_back_equals_reading_as_of_that_day(tmp_path, data):
    table, day = subscriptions(bills(6)) if data is SUBSCRIPTIONS else bills(6), "2025-02-14"
    now = reading_of(tmp_path, table, data, groups=["plan"]).customers
    then = reading_of(tmp_path, table, data | {"as_of": day, "backdated": True}, groups=["plan"]).customers
    assert rows_of(observed(rewound(now, day)), "plan") == rows_of(observed(then), "plan")
    assert sorted(rewound(now, day).id[rewound(now, day).is_active()]) == sorted(then.id[then.is_active()])


def test_batches_parts_threads_and_queries_give_the_same_bytes(tmp_path, monkeypatch):
    company, data = bills(7).sort_values(["id", "start"]), PAYMENTS | BY_INTERVAL
    company = company.assign(amount=company.amount / 7)[["id", "start", "amount", "interval", "plan"]]

    def result(path, **source):
        reading = read(path, data | source, groups=["plan"])
        reading.customers.write(tmp_path / "customers")
        return (tmp_path / "customers").read_bytes(), {name: table.to_csv() for name, table in reading.tables.items()}

    company.to_csv(tmp_path / "log.csv", index=False)
    monkeypatch.setenv("SURVPIPE_THREADS", "1")
    whole = result(tmp_path / "log.csv")
    (tmp_path / "parts/_temporary").mkdir(parents=True)
    for part in range(3):
        company[1000 * part : 1000 * (part + 1) if part < 2 else None].to_parquet(tmp_path / f"parts/{part}.parquet")
    company.to_parquet(tmp_path / "parts/_temporary/0.parquet")
    monkeypatch.setattr(spool, "_BATCH_CELLS", 1500)
    monkeypatch.setattr(spool, "_MANY_DATES", 10)
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 170)
    monkeypatch.setenv("SURVPIPE_THREADS", "4")
    assert result(tmp_path / "parts") == whole

    with sqlite3.connect(tmp_path / "billing.db") as connection:
        company.sample(frac=1, random_state=1).to_sql("payments", connection, index=False)
    monkeypatch.setenv("BILLING", f"sqlite:///{tmp_path}/billing.db")
    assert result(None, sql={"url_env": "BILLING", "query": "SELECT * FROM payments"}) == whole


def test_parts_must_have_the_same_columns(tmp_path):
    assert "without Parquet files" in refusal(tmp_path, PAYMENTS)
    bills().to_parquet(tmp_path / "a.parquet")
    bills().drop(columns="plan").to_parquet(tmp_path / "b.parquet")
    assert "b.parquet has other columns" in refusal(tmp_path, PAYMENTS)


def test_the_reconciliation_adds_up(tmp_path):
    rows = subscriptions(bills()).assign(status="paid")
    extra = [rows[:7], rows[:5].assign(id="trial", status="trialing"), rows[:2].assign(id="odd", start=None)]
    data = SUBSCRIPTIONS | {"revenue": "mrr", "ignore": {"status": "Trialing"}, "time_unit": "years"}
    found, spells = counts(reading_of(tmp_path, pd.concat([rows, *extra]), data)), one_row_a_spell(bills())
    assert found == {
        "rows_read": len(rows) + 14,
        "rows_ignored": 5,
        "rows_duplicate": 7,
        "rows_excluded": 2,
        "rows_used": len(rows),
        "rows_joined": len(rows) - len(spells),
        "spells": len(spells),
        "returns": len(spells) - 300,
        "customers": 300,
        "churned": spells.end.count(),
        "active": spells.end.isna().sum(),
        "monthly_revenue": spells.mrr[spells.end.isna()].sum(),
    }


def test_rows_keep_their_numbers_past_empty_ones(tmp_path):
    table = frame(
        ("a", "2025-01-01", "2025-02-01", ""),
        ("", "", "", ""),
        ("", "", "", "note"),
        ("b", "2025-01-01", "", ""),
        columns="id start end x",
    )
    reading = reading_of(tmp_path, table, SUBSCRIPTIONS | {"max_excluded": 1})
    assert list(reading.customers.row) == [1, 3]
    assert reading.excluded.to_numpy().tolist() == [[2, "(row 2)", "missing start date"]]

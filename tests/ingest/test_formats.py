"""Workbooks, Parquet and text as other programs and other countries write them."""

import uuid
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from babel.dates import format_date
from babel.numbers import format_currency
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from survpipe.base.errors import Refusal
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.parsing.dates import read_dates
from survpipe.ingest.parsing.numbers import Notation, numbers_if_numeric
from tests.ingest.reading import DATES, read, refusal, saved, table


def book_of(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def column(*texts):
    return Column("x", pa.chunked_array([texts]))


def days(*texts):
    return read_dates([column(*texts)], date(2024, 12, 31), None)[0][0].tolist()


def test_formulas_without_a_result_are_refused_where_they_are_used(tmp_path):
    rows = [["id", "start", "end", "note"], [1, "2024-01-01", "2024-02-01", "=1+1"], [2, "2024-01-01", None, None]]
    book_of(rows).save(path := tmp_path / "a.xlsx")
    assert read(path, DATES).customers.event.sum() == 1
    rows[2][2] = "=B3+30"
    book_of(rows).save(path)
    assert "cell C3. Open the workbook" in refusal(path, DATES)


@pytest.mark.parametrize("result", [0, 45322])
def test_a_stored_zero_is_no_result(tmp_path, result):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["id", "start", "end"])
        sheet.write_row("B3", [1, 45292])
        sheet.write_row("B4", [2, 45292])
        sheet.write_formula("D3", "=C3+30", None, result)
    if result:
        assert read(path, DATES).customers.duration[0] == 30
    else:
        assert "never calculated" in refusal(path, DATES)


def test_serial_numbers_follow_the_workbook_s_calendar(tmp_path):
    serial = (date(2024, 1, 1) - date(1904, 1, 1)).days
    book = book_of([["id", "start", "end"], [1, serial, serial + 30], [2, serial, None]])
    book.epoch = CALENDAR_MAC_1904
    book.save(path := tmp_path / "a.xlsx")
    assert list(read(path, DATES).customers.duration) == [30, 365]


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    frame = table(plan=["Basic"] * 10 + ["Plus"] * 10)
    book = book_of([[], *([None, *row] for row in [frame.columns, *frame.to_numpy()])])
    book.active.merge_cells("E3:E12")
    book.active.merge_cells("E13:E22")
    book.save(path := tmp_path / "a.xlsx")
    assert list(read(path, groups="plan").customers.labels["plan"]) == list(frame["plan"])


def test_a_header_merged_over_two_rows_is_no_row_of_data(tmp_path):
    frame = table(10)
    book = book_of([list(frame.columns), [], *frame.to_numpy().tolist()])
    for column in "ABC":
        book.active.merge_cells(f"{column}1:{column}2")
    book.save(path := tmp_path / "a.xlsx")
    assert list(read(path).customers.duration) == list(frame["tenure"])


def test_the_year_9999_in_an_old_parquet_timestamp_is_no_end(tmp_path):
    ends = [datetime(2024, 1, 31), datetime(9999, 12, 31)]
    columns = {"id": [1, 2], "start": [datetime(2024, 1, 1)] * 2, "end": ends}
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    assert list(read(path, DATES).customers.duration) == [30, 365]


def test_parquet_s_newer_types(tmp_path):
    ids = [uuid.UUID(int=number * 10**30) for number in (1, 2)]
    frame = pd.DataFrame({"start": pd.PeriodIndex(["2024-01"] * 2, freq="M")})
    frame["end"] = pd.PeriodIndex(["2024-02", None], freq="M")
    columns = {
        "id": pa.array([it.bytes for it in ids], pa.uuid()),
        "plan": pa.array(["Basic", "Plus"], pa.string_view()),
        "discount": pa.array([Decimal(0), Decimal("10.5")], pa.decimal128(38, 9)),
    }
    content = pa.Table.from_pandas(frame)
    for name, cells in columns.items():
        content = content.append_column(name, cells)
    pq.write_table(content, path := tmp_path / "a.parquet")
    customers = read(path, DATES, groups=["plan", "discount"]).customers
    assert list(customers.id) == list(map(str, ids))
    assert list(customers.duration) == [31, 365]
    assert (list(customers.labels["plan"]), list(customers.labels["discount"])) == (["Basic", "Plus"], ["0", "10.5"])


@pytest.mark.parametrize(
    "text",
    [
        *("2022년 12월 13일 오후 3:04", "2022. 12. 13. 오후 3:04", "2022年12月13日 下午3:04", "2022年12月13日15時04分"),
        *(
            "13.12.2022 \u0433.",
            "13 Aral\u0131k 2022",
            "13 ARALIK 2022",
            "Dienstag, 13. Dezember 2022",
            "Di., 13.12.2022",
        ),
        *("mar, 13 dic 2022", "13 de diciembre de 2022", "December 13th, 2022", "13. Dez 2022 um 15:04 Uhr"),
    ],
)
def test_a_date_in_words(text):
    assert days(text) == [date(2022, 12, 13)]


@pytest.mark.parametrize(
    "language", ["de", "fr", "es", "pt", "it", "nl", "pl", "hr", "cs", "tr", "ru", "uk", "el", "fi"]
)
@pytest.mark.parametrize("length", ["medium", "long", "full"])
def test_every_month_in_a_language(language, length):
    expected = [date(2023, month, 12 + month) for month in range(1, 13)]
    assert days(*(format_date(day, length, language) for day in expected)) == expected


def test_a_month_that_languages_disagree_on_is_not_guessed():
    with pytest.raises(Refusal, match="should hold dates"):
        days("13 listopada 2022")  # November in Poland, October in Croatia


@pytest.mark.parametrize(
    "form", ["{}원", "{}元", "{}円", "{} \u0440\u0443\u0431.", "{} TL", "KRW {}", "Rp{}", "{} Ft", "R$ {}"]
)
def test_prices_in_other_currencies(form):
    assert list(numbers_if_numeric(column(form.format("1,200.50"), form.format(9)), Notation())) == [1200.5, 9]


@pytest.mark.parametrize(
    ("locale", "code"), [("sv_SE", "SEK"), ("de_CH", "CHF"), ("hi_IN", "INR"), ("he_IL", "ILS"), ("uk_UA", "UAH")]
)
def test_money_as_a_locale_writes_it(locale, code):
    amounts = [1234567.5, -12.25]
    assert (
        list(numbers_if_numeric(column(*(format_currency(it, code, locale=locale) for it in amounts)), Notation()))
        == amounts
    )


def test_other_digits_are_numbers_and_tiers_are_not():
    assert list(numbers_if_numeric(column("١٢٣\u066b٤", "7"), Notation())) == [123.4, 7]
    for tiers in (["L1", "L2"], ["10K", "20K"], ["Tier 1", "Tier 2"], ["5 GB", "10 GB"]):
        assert numbers_if_numeric(column(*tiers), Notation()) is None


def test_percentages_and_fractions_do_not_mix():
    assert list(numbers_if_numeric(column("10%", "0"), Notation())) == [10, 0]
    with pytest.raises(Refusal, match="mixes percentages"):
        numbers_if_numeric(column("10%", "0.1"), Notation())


def test_plans_that_are_mostly_numbers_can_be_levels(tmp_path):
    path = saved(tmp_path, table(plan=np.resize(["10", "20", "50"] * 5 + ["Unlimited"], 64)))
    assert "model.categorical" in refusal(path, model={"covariates": "plan"})
    customers = read(path, model={"covariates": "plan", "categorical": "plan"}).customers
    assert list(customers.labels["plan"].categories) == ["10", "20", "50", "Unlimited"]


def test_columns_apart_by_spaces(tmp_path):
    path = saved(tmp_path, "  id  tenure churn\n 007       5     1 \n 008    12.5     0\n")
    assert list(read(path).customers.duration) == [5, 12.5]


def test_the_columns_of_a_file_without_a_header_are_numbered(tmp_path):
    path = saved(tmp_path, "a7,5,1\na8,12.5,0\n")
    customers = read(path, {"id": "column 1", "duration": "column 2", "event": "column 3"}).customers
    assert (list(customers.id), list(customers.duration)) == (["a7", "a8"], [5, 12.5])

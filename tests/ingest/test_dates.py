from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from tests.ingest.reading import DATES, read, refusal, saved


def export(folder, *rows, columns=("start", "end")):
    frame = pd.DataFrame(rows, columns=columns)
    return saved(folder, frame.assign(id=frame.index + 1))


PATTERNS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m-%d-%y", "%d-%b-%y", "%B %d, %Y"),
    *("%d %B %Y", "%a, %d %b %Y %H:%M:%S GMT", "%Y-%m-%dT%H:%M:%S.%f-08:00", "%m/%d/%Y %I:%M %p", "%Y年%m月%d日"),
    *("%a %b %d %H:%M:%S %Y", "%d.%m.%Y %H:%M", "%Y%m%d%H%M", "%Y%m%dT%H%M%SZ", "%d%b%Y:%H:%M:%S", "%Y%m%d.0"),
    *("%d/%m/%Y %Hh%M", "%d/%m/%Y %H:%M Europe/Paris", "%a %b %d %Y %H:%M:%S GMT+0100 (Central European Time)"),
]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_dates_count_whole_days_as_written(tmp_path, pattern):
    first, second, end = datetime(2023, 2, 1, 23, 50), datetime(2024, 12, 1), datetime(2023, 3, 25, 0, 10)
    path = export(tmp_path, (first.strftime(pattern), end.strftime(pattern)), (second.strftime(pattern), ""))
    customers = read(path, DATES).customers
    assert list(customers.duration) == [52, 30]
    assert list(customers.event) == [True, False]
    assert customers.start_date[0] == np.datetime64("2023-02-01")


@pytest.mark.parametrize(
    "row", [("44958", "45010.75"), ("1675295400", "1679703000"), ("1. Februar 2023", "25. März 2023")]
)
def test_serial_numbers_unix_times_and_other_languages(tmp_path, row):
    customers = read(export(tmp_path, row), DATES).customers
    assert (customers.start_date[0], customers.duration[0]) == (np.datetime64("2023-02-01"), 52)


@pytest.mark.parametrize(("pattern", "row"), [("%b-%y", ("Jan-23", "May-23")), ("%y%m%d", ("230101", "230501"))])
def test_a_declared_pattern_with_a_short_year(tmp_path, pattern, row):
    path = export(tmp_path, row, (row[0], date(2099, 12, 1).strftime(pattern)))
    assert list(read(path, DATES | {"date_format": pattern}).customers.duration) == [120, 730]


def test_a_month_name_of_four_letters_is_not_a_year(tmp_path):
    assert read(export(tmp_path, ("June 5, 2023", "Sept 5, 2023")), DATES).customers.duration[0] == 92


@pytest.mark.parametrize("no_end", ["", "0", "NULL"])
def test_unix_times_as_a_data_frame_or_a_database_writes_them(tmp_path, no_end):
    customers = read(export(tmp_path, ("1675295400", "1679703000.0"), ("1733011200", no_end)), DATES).customers
    assert (list(customers.duration), list(customers.event)) == ([52, 30], [True, False])


def test_the_day_of_the_export_as_an_end_is_not_taken_for_churn(tmp_path):
    path = export(tmp_path, *[("2023-01-01", "2024-12-31 08:00")] * 30, *[("2023-01-01", "2023-06-01 08:00")] * 5)
    assert "30 of 35 end on 2024-12-31" in refusal(path, DATES)
    assert read(path, DATES | {"missing": "2024-12-31 08:00"}).customers.event.sum() == 5


def test_an_order_that_nothing_settles_needs_the_key(tmp_path):
    path = export(tmp_path, ("01/02/2023", "03/04/2023 10:00"))
    assert "data.date_format" in refusal(path, DATES)
    assert read(path, DATES | {"date_format": "%d/%m/%Y"}).customers.duration[0] == 61
    assert read(path, DATES | {"date_format": "%m/%d/%Y %H:%M"}).customers.duration[0] == 61
    assert read(path, DATES | {"date_format": "%m/%d/%Y"}).customers.start_date[0] == np.datetime64("2023-01-02")


def test_year_first_with_two_digits_is_not_taken_for_day_first(tmp_path):
    path = export(tmp_path, ("23-01-05", "23-03-20"), ("22-11-14", ""))
    assert "year first" in refusal(path, DATES)
    assert read(path, DATES | {"date_format": "%y-%m-%d"}).customers.duration[0] == 74


def test_the_order_is_never_chosen_row_by_row(tmp_path):
    assert "no single order" in refusal(export(tmp_path, ("25/01/2023", "03/25/2023")), DATES)


def test_dates_that_a_spreadsheet_half_converted(tmp_path):
    rows = [(f"2023-{month:02}-03", "") for month in range(1, 12)] + [("03/25/2023", "04/26/2023")]
    assert "half converted" in refusal(export(tmp_path, *rows), DATES)


def test_text_among_dates_is_refused_unless_declared_missing(tmp_path):
    path = export(tmp_path, ("2023-01-01", "2023-02-01"), ("2023-01-01", "soon"), ("2023-01-01", "2023-02-30"))
    assert "'soon' (data row 2), '2023-02-30' (data row 3)" in refusal(path, DATES)
    assert read(path, DATES | {"missing": ["Soon", "2023-02-30"]}).customers.event.sum() == 1


NO_DATE = ["-", "None", "NaT", "\\N", "#N/A", "infinity", "0", "00.01.1900", "1/0/1900", "2958465"]


@pytest.mark.parametrize("end", ["2025-01-01", "9999-12-31", "31/12/99", "0000-00-00", "NULL", *NO_DATE])
def test_scheduled_ends_and_placeholders_mean_active(tmp_path, end):
    customers = read(export(tmp_path, ("21/12/24", end), ("21/12/24", "2024-12-31")), DATES).customers
    assert (list(customers.duration), list(customers.event)) == ([10, 10], [False, True])


def test_a_flag_that_contradicts_the_dates(tmp_path):
    ends = [("2024-02-01", "yes"), ("", "yes"), ("2024-02-01", "no"), ("2025-02-01", "yes"), ("2023-01-01", "yes")]
    path = export(tmp_path, *(("2024-01-01", *end) for end in ends), columns=("start", "end", "churn"))
    reading = read(path, DATES | {"event": "churn", "max_excluded": 1})
    assert list(reading.customers.event) == [True, False]
    assert dict(zip(reading.excluded["row"], reading.excluded["reason"], strict=True)) == {
        2: "churned, but no end date",
        3: "active, but the end date has passed",
        5: "end before start",
    }


def test_a_stale_as_of_is_refused_unless_backdated(tmp_path):
    path = export(tmp_path, ("2024-01-01", "2024-03-02"), ("2025-01-15", ""))
    assert "data.backdated" in refusal(path, DATES)
    reading = read(path, DATES | {"backdated": True, "time_unit": "months"})
    assert list(reading.customers.duration) == [2 + 1 / 31]
    assert list(reading.excluded["reason"]) == ["start after as_of"]


def test_older_customers_enter_when_records_begin(tmp_path):
    opening = date(2024, 1, 11)
    spans = [(-10, 5), (-10, 0), (-10, -3), (0, 0), (2, 6)]
    path = export(tmp_path, *([opening + timedelta(days) for days in span] for span in spans))
    reading = read(path, DATES | {"observed_from": opening})
    assert list(reading.customers.entry) == [10, -np.inf, -np.inf]
    assert list(reading.customers.duration) == [15, 0, 4]
    assert list(reading.excluded["row"]) == [2, 3]
    assert reading.tables["data_summary"]["late_entrants"][0] == 1


def test_each_separator_may_prove_an_order_of_its_own(tmp_path):
    days = pd.date_range("2023-01-01", periods=90)
    texts = [day.strftime("%d/%m/%Y" if place % 2 else "%m-%d-%Y") for place, day in enumerate(days)]
    path = export(tmp_path, *((text, "2023-06-01") for text in texts[:5]), *((text, "") for text in texts[5:]))
    assert list(read(path, DATES).customers.start_date) == list(days.to_numpy().astype("datetime64[D]"))
    one_sign = export(tmp_path, *((text.replace("-", "/"), "2023-06-01") for text in texts))
    assert "no single order" in refusal(one_sign, DATES)


def test_the_starts_prove_the_separators_of_the_ends_and_a_short_year_proves_nothing(tmp_path):
    days = list(enumerate(pd.date_range("2023-01-01", periods=90)))
    rows = [
        (day.strftime("%d/%m/%Y"), "25/05/2023") if place % 2 else (day.strftime("%m-%d-%Y"), "06-01-2023")
        for place, day in days
    ]
    customers = read(export(tmp_path, *rows[:4], *((start, "") for start, _ in rows[4:])), DATES).customers
    assert list(customers.date_at(customers.duration)[:2].astype(str)) == ["2023-06-01", "2023-05-25"]
    short = [(day.strftime("%y-%m-%d" if place % 2 else "%m/%d/%y"), "2023-06-01") for place, day in days]
    assert "no single order" in refusal(export(tmp_path, *short), DATES)

import time
import zipfile

import openpyxl
import pandas as pd
import pytest
from pytest import approx

from survpipe.data.tables import read_csv, write_csv
from survpipe.report.measures import Measures
from survpipe.report.workbooks import action_list
from tests.report.pages import ODD_LEVELS

pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")  # pandas' call to calamine

TEXTS = ["1-5", "=1+1", "007", "1E5", "TRUE", "{=A1}", "https://example.com", "<r>a & b</r>", "_x0041_", "two\nlines"]


def listed(tmp_path, table):
    write_csv(tmp_path / "list.csv", table)
    action_list.write_action_list(tmp_path / "list.csv", tmp_path / "list.xlsx", Measures("months", "EUR", True))
    return tmp_path / "list.xlsx"


def test_text_stays_text(tmp_path):
    path = listed(tmp_path, pd.DataFrame({"id": TEXTS, "=kept": TEXTS[::-1]}))
    assert pd.read_excel(path, engine="calamine", dtype=object).to_dict("list") == {
        "Customer": TEXTS,
        "=kept": TEXTS[::-1],
    }
    assert {cell.data_type for row in openpyxl.load_workbook(path).active for cell in row} == {"s"}


def test_numbers_and_dates_keep_their_type_and_get_a_format(tmp_path):
    row = {"churn_probability": 0.25, "revenue": 19.5, "next_renewal": "2025-03-14", "control": True}
    _, cells = openpyxl.load_workbook(listed(tmp_path, pd.DataFrame([row]))).active
    assert [cell.value for cell in cells] == [0.25, 19.5, pd.Timestamp("2025-03-14"), True]
    assert [cell.number_format for cell in cells[:3]] == ["0.0%", '"€"#,##0.00', "yyyy-mm-dd"]


def test_the_same_list_gives_the_same_bytes_a_day_later(tmp_path, monkeypatch):
    first = listed(tmp_path, pd.DataFrame({"id": TEXTS})).read_bytes()
    monkeypatch.setattr(time, "time", lambda now=time.time(): now + 86_400)  # noqa: B008
    assert listed(tmp_path, pd.DataFrame({"id": TEXTS})).read_bytes() == first
    assert b">2000-01-01T" in zipfile.ZipFile(tmp_path / "list.xlsx").read("docProps/core.xml")


@pytest.mark.parametrize(("most", "name"), [(9, "First 9 of the list"), (10, "Action list")])
def test_a_list_that_is_cut_says_so(tmp_path, monkeypatch, most, name):
    monkeypatch.setattr(action_list, "MOST_ROWS", most)
    sheet = openpyxl.load_workbook(listed(tmp_path, pd.DataFrame({"id": TEXTS[::-1]}))).active
    assert (sheet.title, sheet.max_row) == (name, most + 1)


def test_the_report_repeats_the_tables_and_holds_no_id(odd):
    sheets = pd.read_excel(odd.folder / "report.xlsx", sheet_name=None, engine="calamine")
    retention = read_csv(odd.folder / "tables/retention.csv")
    assert list(sheets["Retention"]["Retained"]) == approx(list(retention["survival"]), nan_ok=True)
    assert set(ODD_LEVELS) <= set(sheets["Forecast by group"]["Level"])
    assert {"Summary", "Cohorts", "Hazard ratios"} <= set(sheets)
    assert not any("SECRET" in sheet.to_string() for sheet in sheets.values())

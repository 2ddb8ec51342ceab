import gzip
import zipfile
from datetime import date, datetime
from decimal import Decimal
from unicodedata import normalize

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from survpipe.ingest import limits
from tests.ingest.reading import DATES, DURATIONS, read, refusal, saved, table

CLEAN = "id,tenure,churn,plan,fee\n007,5,Yes,Jährlich,1234.5\n008,7.5,No,Basic,20\n009,2,Yes,Basic,0.25\n"
GERMAN = "id;tenure;churn;plan;fee\n007;5;Yes;Jährlich;1.234,50 €\n008;7,5;No;Basic;20 €\n009;2;Yes;Basic;0,25 €\n"
MODEL = {"covariates": ["plan", "fee"]}
AS_SAVED = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "utf-16 with quotes": CLEAN.replace("Basic", '"Basic"').encode("utf-16"),
    "german windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled returns": "Title\r\r\n\r\r\n" + CLEAN.replace("\n", "\r\r\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bars": CLEAN.replace(",", "|"),
    "title rows": "Churn\nExported by:,billing,,,\n\n" + CLEAN,
    "notes below": CLEAN + '\n\n"Churned accounts"\n"Confidential, do not distribute"\n',
    "sep line": "sep=;\n" + GERMAN,
    "empty rows": CLEAN.replace("\n008", "\n,,,,\n\n  \n008") + ",,,,\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "separator after rows only": CLEAN.replace("\n", ",\n").replace("fee,", "fee"),
    "separator after header only": CLEAN.replace("fee", "fee,"),
    "spaces": CLEAN.replace(",", " , "),
    "space before quotes": CLEAN.replace(",Basic", ', "Basic"'),
    "spaces around quotes": CLEAN.replace(",Basic", ', "Basic" ').replace(",20", ', "20" '),
    "quotes and empty lines": CLEAN.replace("Basic", '"Basic "') + "\n\n",
    "letter case": CLEAN.replace("tenure", "TENURE").replace("2,Yes,Basic", "2,YES,basic"),
    "decomposed accent": CLEAN.replace("ä", "a\u0308"),
    "no last line end": CLEAN.rstrip(),
    "thousands": CLEAN.replace("1234.5", '"$1,234.50"'),
    "note of two lines": CLEAN.replace("\n", ',"a\nb"\n'),
}


def assert_is_the_clean_table(customers):
    assert list(customers.id) == ["007", "008", "009"]
    assert list(customers.row) == [1, 2, 3]
    assert list(customers.duration) == [5, 7.5, 2]
    assert list(customers.event) == [True, False, True]
    assert list(customers.labels["plan"]) == ["Jährlich", "Basic", "Basic"]
    assert list(customers.numbers["fee"]) == [1234.5, 20, 0.25]


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_file_as_saved_reads_like_the_clean_one(tmp_path, form):
    assert_is_the_clean_table(read(saved(tmp_path, AS_SAVED[form]), model=MODEL).customers)


@pytest.mark.parametrize(
    ("encoding", "level"),
    [
        *(("cp1252", level) for level in ("São Paulo", "m² N°1", "Genève Größe", "12 €")),
        *(("cp1250", level) for level in ("Łódź Kraków", "Wrocław", "Měsíční")),
        *(("cp1254", level) for level in ("İstanbul Muğla", "Y\u0131ll\u0131k")),
        *(("cp1251", "Москва"), ("utf-8", "✅ 東京"), ("cp874", "กรุงเทพมหานคร รายเดือน")),
        ("cp1258", "Gói cơ ba\u0309n Hà Nô\u0323i Đà Nă\u0303ng"),
    ],
)
def test_an_accent_late_in_a_large_file_decides_the_encoding(tmp_path, encoding, level):
    text = table(plan=["x" * 600] * 2000 + [level] * 3).to_csv(index=False)
    assert read(saved(tmp_path, text.encode(encoding)), groups="plan").customers.labels["plan"][-1] == normalize(
        "NFC", level
    )


def test_overrides(tmp_path):
    path = saved(tmp_path, CLEAN.replace(",", "~").encode("cp850"))
    assert_is_the_clean_table(read(path, DURATIONS | {"encoding": "cp850", "delimiter": "~"}, model=MODEL).customers)
    assert "data.encoding" in refusal(path, DURATIONS | {"encoding": "utf-8"})
    assert "data.encoding 'ansii' is unknown" in refusal(path, DURATIONS | {"encoding": "ansii"})


BROKEN = {
    "empty": ("\n \n", "is empty"),
    "header only": ("id,tenure,churn\n,,\n", "no rows"),
    "header without a line end": ("id,tenure,churn", "no rows"),
    "cut off": (CLEAN[:-12], "line 4 has 3 cells, but the header has 5"),
    "cut off after an empty line": (CLEAN + "\n01", "line 6 has 1 cell"),
    "rows below a note": (CLEAN + "\n\nMore\n010,3,No,Basic,1\n", "line 7 has 1 cell"),
    "web page": ("<html><table>\n<tr><td>a, b</td></tr>\n</table></html>", "HTML"),
    "json": ('[\n  {"id": 1, "tenure": 2}\n]', "JSON"),
    "database": (b"SQLite format 3" + bytes(99), "data.sql"),
    "cut off inside quotes": (CLEAN + '010,3,No,Basic,"1', "line 5 is not closed"),
    "unclosed quote": (CLEAN.replace(",20", ',"20'), "line 3 is not closed"),
    "two unclosed quotes": (CLEAN.replace(",20", ',"20').replace(",0.25", ',"0.25'), "line 3 is not closed"),
    "unquoted comma": (CLEAN.replace("1234.5", "1,234.5"), "line 2 has 6 cells"),
    "binary": (np.random.default_rng(0).bytes(5000), "binary"),
    "zeros": (bytes(5000), "binary"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-12], "cut off"),
    "cut parquet": (b"PAR1" + bytes(50), "cut off"),
    "cut workbook": (b"PK\x03\x04" + bytes(50), "cut off"),
    "one long line": ("a," * 600_000, "no line break"),
    "column twice": (CLEAN.replace("plan", "tenure"), "heads columns 2 and 4"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_file_is_refused_with_its_name(tmp_path, fault):
    content, words = BROKEN[fault]
    message = refusal(saved(tmp_path, content))
    assert words in message
    assert "export.csv" in message
    assert "008,7.5" not in message


def test_a_missing_file_and_a_folder(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.csv")
    assert "folder" in refusal(tmp_path)


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 10**6)
    assert "unpacked" in refusal(saved(tmp_path, gzip.compress(b"id,tenure,churn\n" + b"1,1,1\n" * 10**6)))
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    assert "over 2 rows" in refusal(saved(tmp_path, CLEAN))
    monkeypatch.setattr(limits, "MAX_COLUMNS", 4)
    assert "has 5 columns" in refusal(saved(tmp_path, CLEAN))


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "export.xlsx")
    return folder / "export.xlsx"


SHEET = [
    ["Customers"],
    [],
    ["id", "tenure", "churn", "plan", "fee"],
    ["007", 5, True, "Jährlich", "1.234,50"],
    [],
    ["008", 7.5, False, "Basic", 20],
    ["009", 2, True, "Basic", 0.25],
]


def test_the_sheet_that_holds_the_columns_is_read(tmp_path):
    assert_is_the_clean_table(read(workbook(tmp_path, notes=[["a", "b"]] * 50, data=SHEET), model=MODEL).customers)


def test_two_fitting_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path, may=SHEET[:4], june=SHEET)
    assert "data.sheet" in refusal(path)
    assert len(read(path, DURATIONS | {"sheet": "June"}).customers) == 3
    assert "Did you mean 'june'" in refusal(path, DURATIONS | {"sheet": "jume"})


def test_date_cells_and_error_cells(tmp_path):
    rows = [["id", "start", "end", "fee"], [12345678901234, date(2024, 1, 2), datetime(2024, 2, 1, 23, 59), "#DIV/0!"]]
    path = workbook(tmp_path, data=rows)
    customers = read(path, DATES).customers
    assert (customers.id[0], customers.duration[0]) == ("12345678901234", 30)
    assert "#DIV/0!" in refusal(path, DATES | {"revenue": "fee"})


def test_a_stray_cell_in_the_far_corner_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ1000000"] = "x"
    book.save(tmp_path / "export.xlsx")
    assert "ZZ1000000" in refusal(tmp_path / "export.xlsx")


def test_a_zip_that_is_no_workbook(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("export.csv", CLEAN)
    assert "unpack" in refusal(tmp_path / "export.zip")


def test_parquet_types(tmp_path):
    columns = {
        "id": ["007", "008", "009", "009"],
        "tenure": pa.array([5, 7.5, 2, 2], pa.float32()),
        "churn": [True, False, True, True],
        "plan": pa.array(["Jährlich", "Basic", "Basic", "Basic"]).dictionary_encode(),
        "fee": [Decimal("1234.50"), Decimal(20), Decimal("0.25"), Decimal("0.25")],
        "tags": [[1], [], [2], [2]],
    }
    pq.write_table(pa.table(columns), path := tmp_path / "export.parquet")
    assert_is_the_clean_table(read(path, model=MODEL).customers)
    assert "column 'tags' holds list" in refusal(path, groups="tags")


def test_parquet_timestamps_keep_their_local_day(tmp_path):
    late = pa.array([datetime(2024, 1, 1, 23, 30)], pa.timestamp("us")).cast(pa.timestamp("us", "+09:00"))
    pq.write_table(pa.table({"id": [1e15], "start": late, "end": [date(2024, 1, 12)]}), path := tmp_path / "a.parquet")
    customers = read(path, DATES).customers
    assert (customers.id[0], customers.duration[0]) == ("1000000000000000", 10)

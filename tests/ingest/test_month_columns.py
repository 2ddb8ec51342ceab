"""Tables with a column for each month."""

import numpy as np
import pandas as pd
import pytest

from survpipe.ingest.formats.month_names import months_among
from tests.ingest.proposals import business, found, keys, totals, unedited

ENDS = pd.date_range("2022-01-31", "2024-06-30", freq="ME")
ROWS = business(size=120)
SHEET = pd.DataFrame({day: ROWS.mrr * ((ROWS.start <= day) & ~(ROWS.end <= day)) for day in ENDS})
SHEET = SHEET.set_axis(pd.Index("Firm " + ROWS.who, name="Name"))
TRUTH = (np.sum(SHEET.any(axis=1) & (SHEET[ENDS[-1]] == 0)), np.sum(SHEET[ENDS[-1]] > 0), SHEET[ENDS[-1]].sum())


@pytest.mark.parametrize(
    "pattern",
    ["%Y-%m", "%Y%m", "%b-%y", "%y-%b", "%B %Y", "mrr_%Y_%m", "%m/%d/%Y", "01.%m.%y", "%Y-%m-%d %H:%M:%S", "%Y年%m月"],
)
def test_headers(pattern):
    names = ["id", *ENDS[3:15].strftime(pattern), "Total 2022"]
    assert months_among(names) == {1 + step: 52 * 12 + 3 + step for step in range(12)}
    assert not months_among(names[:5] + names[6:])


def test_numbered_columns_are_no_months():
    assert not months_among([f"q_10_{number}" for number in range(1, 9)] + ["q_11_1"])
    assert not months_among([f"PAY_AMT{number}" for number in range(1, 7)])


def test_a_sheet_with_a_title_totals_and_dashes(tmp_path):
    sheet = pd.concat([SHEET, pd.DataFrame({"All": SHEET.sum(), "Customers": (SHEET > 0).sum()}).T])
    cells = sheet.map(lambda it: f"${it:,}" if it else "$ -").set_axis(ENDS.strftime("%Y-%m"), axis=1)
    text = "ARR by customer,as of,June\n\n" + cells.rename_axis("Name").assign(Total=sheet.sum(axis=1)).to_csv()
    assert found(tmp_path, text) == pytest.approx((*TRUTH[:2], TRUTH[2] / 12))


def test_a_workbook_with_dates_for_headers_and_subtotals(tmp_path):
    parts = [
        it
        for name, part in SHEET.groupby(ROWS.plan.to_numpy())
        for it in (part, part.sum().to_frame(f"{name} total").T)
    ]
    pd.concat(parts).replace(0, np.nan).rename_axis("Name").to_excel(tmp_path / "mrr.xlsx", engine="xlsxwriter")
    assert totals(unedited(tmp_path, (tmp_path / "mrr.xlsx").read_bytes(), name="mrr.xlsx")[1]) == TRUTH


def test_yearly_bills_and_a_last_month_half_filled_get_a_question(tmp_path):
    billed = SHEET.iloc[:, -10:].copy()
    billed.iloc[:20] = 300 * (np.arange(10) == np.arange(20)[:, None] % 10)
    assert "a month without one" in keys(tmp_path, billed.reset_index())["rows"]
    partial = SHEET.assign(**{"2024-07-31": SHEET[ENDS[-1]].where(np.arange(len(SHEET)) % 2 == 0)})
    assert found(tmp_path, partial.reset_index().assign(Metric="ARR"), 1) == pytest.approx((*TRUTH[:2], TRUTH[2] / 12))


def test_unsteady_amounts_get_a_question_and_a_churn_table_stays_one(tmp_path):
    usage = SHEET * np.random.default_rng(0).integers(0, 9, SHEET.shape)
    assert "a month without one" in keys(tmp_path, usage.reset_index())["rows"]
    table = usage.reset_index().assign(signup_date=ROWS.start, churn_date=ROWS.end)
    assert keys(tmp_path, table)["end_date"] == "churn_date"

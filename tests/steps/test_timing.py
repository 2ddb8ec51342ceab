import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.pipeline import config_of, run_steps
from tests.stats.curve_cases import reference_table

DATES = {"duration": None, "event": None, "start_date": "start", "end_date": "end"}
FIVE = pd.DataFrame(
    [
        ("2023-01-10", "2023-01-10"),
        ("2023-01-15", "2023-03-01"),
        ("2023-01-31", None),
        ("2023-03-01", "2023-03-21"),
        ("2023-03-10", None),
    ],
    columns=["start", "end"],
)


def timing(frame, folder, **data):
    return run_steps(config_of(frame, folder, data), folder, "read_data", "time_churn")


def test_without_dates_there_is_only_the_hazard(tmp_path):
    job = timing(reference_table(), tmp_path)
    table = job.table("hazard_by_tenure")
    assert (table.events.sum(), table.exposure.sum()) == (43, reference_table().tenure.sum())
    assert job.optional_table("cohort_retention") is job.optional_table("calendar_churn") is None


@pytest.mark.parametrize("unit", ["days", "months", "years"])
def test_calendar_months_on_paper(tmp_path, unit):
    table = timing(FIVE, tmp_path, **DATES, as_of="2023-04-15", time_unit=unit).table("calendar_churn")
    assert table.month_text.tolist() == ["2023-01", "2023-02", "2023-03", "2023-04"]
    assert_array_equal(table[["active_at_start", "new", "churned"]], [[0, 3, 1], [2, 0, 0], [2, 2, 2], [2, 0, 0]])
    assert_allclose(table.exposure, [(1 + 17 + 1) / 31, 2, (1 + 31 + 21 + 22) / 31, 1])
    assert table.partial.tolist() == [False, False, False, True]


def test_cohort_cells_appear_once_every_member_has_reached_them(tmp_path):
    table = timing(FIVE, tmp_path, **DATES, as_of="2023-04-15").table("cohort_retention")
    assert table.cohort_text.tolist() == ["2023-01"] * 3 + ["2023-03"] * 2
    expected = [[3, 0, 2 / 3], [3, 1, 2 / 3], [3, 2, 1 / 3], [2, 0, 1], [2, 1, 0.5]]
    assert_allclose(table[["customers", "time", "survival"]], expected)


def test_nothing_is_shown_from_before_records_began(tmp_path):
    job = timing(FIVE, tmp_path, **DATES, as_of="2023-04-30", observed_from="2023-02-14")
    assert set(job.table("cohort_retention").cohort_text) == {"2023-03"}
    table = job.table("calendar_churn")
    assert table.partial.tolist() == [True, False, False]
    assert_allclose(table.loc[0, ["active_at_start", "new", "exposure"]].astype(float), [2, 0, 1])


@pytest.mark.parametrize(("years", "first"), [(3, "2000-01"), (4, "2000 Q1"), (12, "2000")])
def test_long_histories_get_coarser_cohorts(tmp_path, years, first):
    start = pd.date_range("2000-01-01", f"{1999 + years}-12-31", freq="5D")
    frame = pd.DataFrame({"start": start, "end": (start + pd.Timedelta(days=3)).where(np.arange(len(start)) % 3 == 0)})
    table = timing(frame, tmp_path, **DATES, as_of=f"{2000 + years}-01-05").table("cohort_retention")
    assert table.cohort_text[0] == first
    assert table.drop_duplicates("cohort_text").customers.sum() == len(frame)
    assert table.time.nunique() <= 37

import numpy as np
import pandas as pd
import pytest

from survpipe.config.schema import Config
from survpipe.ingest.describe import describe
from survpipe.ingest.histories.times import default_horizons, merge_near_ties
from survpipe.ingest.summary import summary_tables
from tests.ingest.reading import DURATIONS, read, refusal, saved, table
from tests.pipeline import TUTORIAL, config_of, run_steps

HISTORY = DURATIONS | {"entry": "from"}


def test_unusable_rows_are_listed_up_to_the_allowed_share(tmp_path):
    text = "id,tenure,churn,note\na,0,1,\nb,,1,\nc,-1,0,\nd,3,NA,\n,,,only a note\n"
    reading = read(saved(tmp_path, text), DURATIONS | {"max_excluded": 0.8})
    assert reading.excluded.to_numpy().tolist() == [
        [2, "b", "missing duration"],
        [3, "c", "negative duration"],
        [4, "d", "missing event"],
        [5, "(row 5)", "missing duration"],
    ]
    message = refusal(saved(tmp_path, text), DURATIONS | {"max_excluded": 0.79})
    assert "4 of 5 rows" in message
    assert "2 rows in column 'tenure' (data rows 2, 5)" in message


def test_a_few_rows_that_a_join_doubled_count_once_unless_their_outcomes_differ(tmp_path):
    frame = pd.DataFrame({"id": range(1000), "tenure": np.arange(1000) % 15 + 1, "churn": np.arange(1000) % 8 == 0})
    again = frame[:14].assign(churn=frame["churn"][:14] ^ (np.arange(14) >= 10), note="second interview")
    reading = read(saved(tmp_path, pd.concat([frame, again])), DURATIONS | {"max_excluded": 0.01})
    assert (len(reading.customers), reading.customers.event.sum()) == (996, 125)
    assert sorted(set(reading.excluded["id"])) == ["10", "11", "12", "13"]


def test_data_without_churn_is_refused(tmp_path):
    assert "nobody churned" in refusal(saved(tmp_path, table(churn=[0, 0])))


def test_only_rows_equal_in_every_column_are_duplicates(tmp_path):
    path = saved(tmp_path, "id,tenure,churn,unread\na,1,1,x\n,,,\na,1,1,X \na,1,1,y\nA,1,1,x\n")
    reading = read(path)
    assert list(reading.customers.row) == [1, 3, 4]
    assert list(reading.customers.customer) == [0, 0, 1]
    summary = reading.tables["data_summary"].iloc[0]
    assert list(summary[["rows_read", "duplicates", "customers", "subscriptions"]]) == [4, 1, 2, 3]
    assert summary["repeats"] == "subscriptions"
    assert list(read(path, {"duration": "tenure", "event": "churn"}).customers.id) == ["1", "2", "3", "4"]


def test_rows_without_an_id_are_different_customers(tmp_path):
    customers = read(saved(tmp_path, "id,tenure,churn\n,1,1\n,1,1\nb,2,0\n")).customers
    assert (len(set(customers.customer)), customers.facts.repeats) == (3, "none")


def test_ids_that_a_spreadsheet_rounded_are_refused(tmp_path):
    assert "rounded" in refusal(saved(tmp_path, table(id=["1.23457E+11"] * 2)))


@pytest.mark.parametrize(("entry", "repeats"), [(4, "history"), (3.9999999999, "history"), (3, "subscriptions")])
def test_intervals_are_a_history_unless_they_overlap(tmp_path, entry, repeats):
    path = saved(tmp_path, f"id,from,tenure,churn\na,{entry},9,1\nb,2,5,0\na,0,4,0\n")
    assert read(path, HISTORY).customers.facts.repeats == repeats


def test_an_entry_within_the_tolerance_of_its_exit_is_unusable(tmp_path):
    path = saved(tmp_path, "id,from,tenure,churn\na,0,4,1\nb,5,5.000000001,1\n")
    assert list(read(path, HISTORY | {"max_excluded": 1}).excluded["id"]) == ["b"]


def test_near_ties_become_the_smaller_time():
    times = np.array([0.1 + 0.2, 0.3, 2, -np.inf, np.nan, 1000 + 1e-6, 1000])
    np.testing.assert_array_equal(merge_near_ties(times), [0.3, 0.3, 2, -np.inf, np.nan, 1000, 1000])


@pytest.mark.parametrize(
    ("longest", "unit", "expected"),
    [
        (36, "months", [6, 12, 24]),
        (400, "days", [90, 180, 365]),
        (0.07, "months", [0.01, 0.02, 0.05]),
        (0, "days", [1]),
    ],
)
def test_default_horizons(longest, unit, expected):
    assert default_horizons(np.full(5, float(longest)), unit) == expected


def test_the_step_describes_the_tutorial_table(tmp_path):
    frame = pd.read_csv(TUTORIAL)
    model = {"covariates": ["contract_type", "monthly_charges"], "strata": ["service_plan"], "cluster": "customer_id"}
    job = run_steps(config_of(frame, tmp_path, {"id": "customer_id"}, model=model), tmp_path, "read_data")
    assert list(job.table("data_summary").loc[0, ["customers", "events", "active"]]) == [1000, 634, 366]
    levels = job.table("data_levels")
    assert set(levels["variable"]) == {"contract_type", "service_plan"}
    by_plan = levels[levels["variable"] == "service_plan"].set_index("level")["events"]
    assert by_plan.to_dict() == frame.groupby("service_plan")["churn"].sum().to_dict()
    charges = job.table("data_columns").set_index("variable").loc["monthly_charges"]
    assert charges["sd"] == pytest.approx(frame["monthly_charges"].std())
    assert len(job.customers.labels["customer_id"].categories) == 1000

    annual = (frame["contract_type"] == "Annual").to_numpy()
    segment = summary_tables(job.customers.take(annual), job.config)
    assert segment["data_summary"]["rows_read"][0] == annual.sum()
    assert "Monthly" not in set(segment["data_levels"]["level"])


def test_check_says_how_each_column_was_read(tmp_path):
    path = saved(tmp_path, "id;tenure;churn;plan;fee\na;2;Yes;Pro;1,5\nb;4;No;pro;\nc;;No;Basic;2\n")
    data = DURATIONS | {"path": path, "max_excluded": 0.5}
    assert describe(Config.model_validate({"data": data, "model": {"covariates": ["plan", "fee"]}})).splitlines() == [
        "Source: utf-8 text separated by semicolons, header on line 1",
        "",
        "Rows read                                            3",
        "  - duplicates and earlier versions                  0",
        "  - excluded                                         1",
        "    missing duration: 1 (data row 3)",
        "Rows used                                            2",
        "  - joined to an earlier row                         0",
        "Spells                                               2",
        "  - returns of an earlier customer                   0",
        "Customers                                            2",
        "Spells that churned                                  1",
        "Spells that are active                               1",
        "",
        "Follow-up: up to 4 months",
        "Horizons: 1 months",
        "",
        "Columns",
        "  id (id): text",
        "  tenure (duration): number of months; from 2 to 4, mean 3",
        "  churn (event): churned: 'yes'; active: 'no'",
        "  plan (covariate, group): categorical; 1 level",
        "    Pro: 2 rows, 1 churned",
        "  fee (covariate): numeric; from 1.5 to 1.5, mean 1.5; 1 missing",
        "",
        "No problems found.",
    ]

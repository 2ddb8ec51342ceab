"""A tenure must end when the customer left. Other columns can show that it does not."""

import numpy as np
import pandas as pd
import pytest

from survpipe.stats.curves.kaplan_meier import kaplan_meier
from tests.ingest.proposals import EXPORTED, business, keys, read_as_proposed

ROWS = business(size=600)
GONE = ROWS.end.notna()
STAY, AGE = ((end - ROWS.start).dt.days for end in (ROWS.end.fillna(EXPORTED), EXPORTED))
FLAGS = ROWS[["who"]].assign(churn=GONE * 1)


@pytest.mark.parametrize(
    ("others", "words"),
    [
        ({"joined": ROWS.start}, "When did they leave?"),
        ({"churn_date": ROWS.end}, "never below the time since"),
    ],
)
@pytest.mark.parametrize(("name", "days"), [("tenure_days", 1), ("tenure_months", 30.44)])
def test_a_tenure_that_runs_on_after_leaving_is_asked_about(tmp_path, others, words, name, days):
    frame = FLAGS.assign(**others)
    assert words in keys(tmp_path, frame.assign(**{name: AGE // days}))["duration"]
    assert keys(tmp_path, frame.assign(**{name: STAY // days}))["duration"] == name


def test_whole_years_run_on_too(tmp_path):
    age = np.random.default_rng(0).integers(3000, size=len(ROWS))
    frame = FLAGS.assign(joined=EXPORTED.to_datetime64() - age.astype("timedelta64[D]"), tenure_years=age // 365)
    assert "When did they leave?" in keys(tmp_path, frame)["duration"]


def test_a_number_that_falls_with_the_sign_up_date_is_a_tenure(tmp_path):
    assert keys(tmp_path, FLAGS.assign(joined=ROWS.start, uso=AGE), 1)["duration"] == "uso"


def test_a_long_silence_that_defines_churn_is_asked_about(tmp_path):
    frame = FLAGS.assign(recency_days=np.where(GONE, 31 + ROWS.index % 90, ROWS.index % 31))
    assert "over 30 in 'recency_days'" in keys(tmp_path, frame.assign(tenure_days=STAY // 3))["duration"]
    assert keys(tmp_path, frame.assign(tenure_days=STAY * 5))["duration"] == "tenure_days"


def test_sign_ups_and_cancellations_without_ids_are_asked_about(tmp_path):
    frame = ROWS[["start"]].rename(columns={"start": "date"}).assign(tenure_days=STAY)
    assert "What is a row?" in keys(tmp_path, frame.assign(type=np.where(GONE, "cancel", "new")))["duration"]
    assert keys(tmp_path, frame.assign(type=np.where(GONE, "cancelled", "active")))["duration"] == "tenure_days"


def test_a_flag_for_the_next_60_days_gives_the_rate_of_those_days(tmp_path):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"tenure_days": rng.integers(600, size=6000), "churn_next_60d": rng.random(6000) < 0.2})
    config, customers = read_as_proposed(tmp_path, frame)
    assert config.data.window == 60
    curve = kaplan_meier(customers.duration, customers.event, entry=customers.entry).at([120, 480]).survival
    assert curve[1] / curve[0] == pytest.approx(0.8**6, rel=0.1)


@pytest.mark.parametrize(
    ("name", "answer", "window"), [("churn_90d", 1, "90"), ("churn_90d", 2, None), ("will_churn", 4, "365.25")]
)
def test_a_flag_that_may_cover_one_period_is_asked_about(tmp_path, name, answer, window):
    frame = ROWS[["who"]].assign(tenure_days=STAY, **{name: GONE})
    assert keys(tmp_path, frame)["window"].startswith("CHOOSE")
    assert keys(tmp_path, frame, answer).get("window") == window


def test_a_last_visit_that_is_the_same_for_all_is_no_end(tmp_path):
    frame = FLAGS.rename(columns={"churn": "churn_actual"}).assign(signup_date=ROWS.start, last_active=EXPORTED)
    assert "'churn_actual' says who left, but no column says when" in keys(tmp_path, frame)["end_date"]

import numpy as np
import pandas as pd
import pytest

from survpipe.base.errors import Refusal
from survpipe.config.reader import load_config
from survpipe.ingest import read_customers
from survpipe.ingest.propose import propose_config
from tests.ingest.reading import saved
from tests.pipeline import TUTORIAL

FRAME = pd.read_csv(TUTORIAL)


def proposed(folder, frame, name="export.csv"):
    """The text, and the config once it is saved in another folder and has read the data."""
    text = propose_config(saved(folder, frame, name))
    (folder / "elsewhere").mkdir()
    config = load_config(saved(folder / "elsewhere", text, "churn.yaml"))
    assert read_customers(config).customers.event.any()
    return " ".join(text.replace("\n#", "").split()), config


def test_roles_and_what_is_left_out(tmp_path):
    frame = FRAME.assign(
        country="DE",
        email=[f"c{row}@example.com" for row in FRAME.index],
        note=[f"called on day {row} about it" for row in FRAME.index],
        paid=FRAME["tenure"] * FRAME["monthly_charges"],
        cents=FRAME["monthly_charges"] * 100,
        why=np.where(FRAME["churn"], np.where(FRAME.index % 2, "price", "moved"), ""),
    )
    text, config = proposed(tmp_path, frame)
    data = config.data
    assert (data.id, data.duration, data.event, data.revenue) == ("customer_id", "tenure", "churn", "monthly_charges")
    assert config.model.covariates == ["contract_type", "service_plan", "monthly_charges"]
    assert set(config.groups) == {"contract_type", "service_plan"}
    for reason in (
        "country: the same",
        "email: an id",
        "note: free text",
        "paid: a leak",
        "why: a leak",
        "cents: says",
    ):
        assert reason in text


def test_as_of_is_the_latest_start_whatever_the_ends(tmp_path):
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(FRAME.index, "D")
    end = (start + pd.to_timedelta(FRAME["tenure"].to_numpy() * 30, "D")).strftime("%d.%m.%Y")
    frame = FRAME.drop(columns=["tenure", "churn"]).assign(
        SignupDate=start.strftime("%d.%m.%Y"), CancelDate=np.where(FRAME["churn"], end, "31.12.2099")
    )
    data = proposed(tmp_path, frame)[1].data
    assert (data.start_date, data.end_date, str(data.as_of)) == ("SignupDate", "CancelDate", "2022-09-26")


@pytest.mark.parametrize(
    ("name", "churned", "active"),
    [
        *(
            ("Status", "Cancelled", "Active"),
            ("Exited", "Y", "N"),
            ("churn", "Yes", ""),
            ("Gekündigt", "WAHR", "FALSCH"),
        ),
        *((name, "0", "1") for name in ("is_active", "ActiveStatus", "not_churned")),
    ],
)
def test_event_codings(tmp_path, name, churned, active):
    frame = FRAME.drop(columns="churn").assign(**{name: np.where(FRAME["churn"], churned, active)})
    frame["churn_risk"] = frame["free_cancellation"] = FRAME.index % 2
    data = proposed(tmp_path, frame)[1].data
    assert (data.event, data.churned, data.active) == (name, [churned], [active])


def test_a_billing_export_with_many_dates_and_an_early_placeholder(tmp_path):
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(FRAME.index, "D")
    end = np.where(FRAME["churn"], (start + pd.Timedelta(days=40)).strftime("%F %T"), "1900-01-01 00:00:00")
    dates = {"Created": start, "Start": start, "Start Date": start, "Current Period End": start, "Canceled At": end}
    frame = FRAME.drop(columns=["tenure", "churn"]).assign(**dates, Currency=np.where(FRAME.index % 2, "usd", "jpy"))
    data = proposed(tmp_path, frame)[1].data
    assert (data.start_date, data.end_date, data.missing) == ("Start", "Canceled At", ["1900-01-01 00:00:00"])
    assert data.revenue is None


def test_a_row_of_totals_does_not_decide_the_unit(tmp_path):
    frame = pd.concat([FRAME, pd.DataFrame({"customer_id": ["Total"], "tenure": FRAME["tenure"].sum()})])
    assert proposed(tmp_path, frame)[1].data.time_unit == "months"


def test_names_stay_text_in_keys_and_comments(tmp_path):
    names = ['a: [b], #"c"', "NO", "größe\u2028\\"]
    frame = FRAME.rename(columns=dict(zip(FRAME.columns[1:4], names, strict=True))).assign(**{"x\nseed: 9": 1})
    config = proposed(tmp_path, frame, "my {export} #1.csv")[1]
    assert (config.model.covariates, config.seed) == (names, 1)


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (FRAME.rename(columns={"tenure": "v1"}), "Candidates: customer_id, monthly_charges, v1."),
        (FRAME.assign(churn=FRAME["churn"] + 1), "Candidates: 1, 2."),
        (FRAME.rename(columns={"churn": "account_status"}), "CHOOSE account_status"),
        (FRAME.assign(cancelled=1 - FRAME["churn"]), "Candidates: churn, cancelled."),
    ],
)
def test_an_unclear_role_is_left_open_with_its_candidates(tmp_path, frame, words):
    text = propose_config(saved(tmp_path, frame))
    assert words in text
    with pytest.raises(Refusal):
        read_customers(load_config(saved(tmp_path, text, "churn.yaml")))

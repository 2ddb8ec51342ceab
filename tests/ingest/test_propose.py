"""`init` on files of tenures: its model, its questions, and the config as text."""

import io

import numpy as np
import pandas as pd
import pytest
import yaml

from survpipe.base.errors import Refusal
from survpipe.cli import main
from survpipe.ingest.propose import propose_config, terminal
from tests.ingest.proposals import EXPORTED, bills, business, keys, proposal, totals, true_totals, unedited
from tests.ingest.reading import saved
from tests.pipeline import TUTORIAL

FRAME = pd.read_csv(TUTORIAL)
CHURNED, ACTIVE = FRAME.churn.sum(), (1 - FRAME.churn).sum()
UNCLEAR = FRAME.drop(columns="churn").assign(status=1 - FRAME.churn)


def flat(text):
    return " ".join(text.replace("#", "").split())


def test_roles_and_what_is_left_out(tmp_path):
    frame = FRAME.assign(
        country="DE",
        email=[f"c{row}@example.com" for row in FRAME.index],
        owner=[f"seller{row % 3}@example.com" for row in FRAME.index],
        note=[f"called on day {row} about it" for row in FRAME.index],
        paid=FRAME["tenure"] * FRAME["monthly_charges"],
        cents=FRAME["monthly_charges"] * 100,
        why=np.where(FRAME["churn"], np.where(FRAME.index % 2, "price", "moved"), ""),
    )
    config, text = unedited(tmp_path, frame)[0], flat(proposal(tmp_path, frame))
    data = config.data
    assert (data.id, data.duration, data.event, data.revenue) == ("customer_id", "tenure", "churn", "monthly_charges")
    assert (data.cause, config.forecast.rank_by) == ("why", "revenue")
    assert config.model.covariates == ["contract_type", "service_plan", "monthly_charges"]
    assert set(config.groups) == {"contract_type", "service_plan"}
    for reason in ("country: the same", "owner: an id or an e-mail", "note: free text", "paid: a leak", "cents: says"):
        assert reason in text


def test_the_model_keeps_most_rows_when_blanks_add_up(tmp_path):
    rng = np.random.default_rng(0)
    patchy = {f"trait{n}": np.where(rng.random(1000) < 0.15, np.nan, rng.normal(size=1000)) for n in range(6)}
    config, _ = unedited(tmp_path, frame := FRAME.assign(**patchy))
    assert len(frame[config.model.covariates].dropna()) >= 800
    assert {*config.model.covariates, *config.forecast.covariates} >= set(patchy)


@pytest.mark.parametrize(
    ("name", "churned", "active"),
    [
        *(("Status", "Cancelled", "Active"), ("Exited", "Y", "N"), ("churn", "Yes", ""), ("dropout", "1", "0")),
        *(("Gekündigt", "WAHR", "FALSCH"), ("x7", "Attrited Customer", "Existing Customer")),
        *((name, "0", "1") for name in ("is_active", "ActiveStatus", "never_churned", "enabled")),
    ],
)
def test_event_codings(tmp_path, name, churned, active):
    frame = FRAME.drop(columns="churn").assign(**{name: np.where(FRAME["churn"], churned, active)})
    frame["churn_risk"] = frame["free_cancellation"] = FRAME.index % 2
    config, customers = unedited(tmp_path, frame.rename(columns={"tenure": "Tenureinmonths"}))
    assert (config.data.event, totals(customers)[:2]) == (name, (CHURNED, ACTIVE))


def test_a_reason_shows_the_direction_of_a_status(tmp_path):
    frame = UNCLEAR.assign(reason=np.where(FRAME.churn, np.where(FRAME.index % 2, "price", "moved"), ""))
    assert totals(unedited(tmp_path, frame)[1])[:2] == (CHURNED, ACTIVE)


def test_an_open_question_shows_each_answer_and_stops_the_run(tmp_path, capsys):
    path = saved(tmp_path, proposal(tmp_path, UNCLEAR), "churn.yaml")
    for command in (["check"], ["run", "--out", str(tmp_path / "out")]):
        assert main([*command, str(path)]) == 2
        message = capsys.readouterr().err
        assert f"'1' = left, '0' = active: {ACTIVE} churned, {CHURNED} active" in message
        assert f"'0' = left, '1' = active: {CHURNED} churned, {ACTIVE} active" in message


def test_an_answer_can_be_given_as_lines_as_a_number_or_on_a_terminal(tmp_path, monkeypatch, capsys):
    answered = keys(tmp_path, UNCLEAR, 2)
    assert (answered["churned"], answered["active"]) == (["0"], ["1"])
    unanswered = keys(tmp_path, UNCLEAR)
    lines = [line.strip() for line in unanswered.pop("churned").splitlines()[-3:-1]]
    assert unanswered | yaml.load("\n".join(lines), yaml.BaseLoader) == answered
    monkeypatch.setattr("sys.stdin", io.StringIO("7\n2\n"))
    assert propose_config(tmp_path / "export.csv", asker=terminal.ask) == proposal(tmp_path, UNCLEAR, 2)
    shown = capsys.readouterr()
    assert ("Which value of 'status'" in shown.err, shown.out) == (True, "")
    assert main(["init", str(tmp_path / "export.csv"), "--answer", "3"]) == 1


DATED = business()
UNDATED = DATED.assign(
    status=np.where(DATED.end.isna(), "active", "cancelled"), end=DATED.end.mask(DATED.index % 3 == 0)
)
FIRST_DAYS = DATED.assign(
    **{it: DATED[it].dt.strftime("0%w/%m/%Y").str.replace("00/", "07/") for it in ("start", "end")}
)
QUESTIONS = {
    "duration": (FRAME.rename(columns={"tenure": "v1"}), "'v1', up to"),
    "event": (FRAME.assign(cancelled=1 - FRAME.churn), "Which column says who left?"),
    "churned": (FRAME.assign(churn=FRAME.churn + 1), "'2' = left"),
    "date_format": (FIRST_DAYS, "day first"),
    "missing": (DATED.assign(start=DATED.start.mask(DATED.index % 9 == 1, pd.Timestamp("1970"))), "1970-01-01"),
    "end_date": (DATED.drop(columns="end"), "former customers"),
    "start_date": (DATED.drop(columns="start"), "when they joined"),
}


@pytest.mark.parametrize("key", QUESTIONS)
def test_what_the_values_cannot_settle_is_asked(tmp_path, key):
    frame, words = QUESTIONS[key]
    with pytest.raises(Refusal, match=f"data.{key} is still open") as caught:
        unedited(tmp_path, frame)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (FRAME.rename(columns={"churn": "cancellation_option"}), "Which column says who left?"),
        (FRAME.assign(churn=0), "the same in every row"),
        (FRAME.drop(columns="tenure").assign(month=FRAME.index % 12 + 1), "how long each customer"),
        (DATED.drop(columns="end").assign(survey=(DATED.start + pd.Timedelta(days=9))[::3]), "Is 'survey' the day"),
    ],
)
def test_a_column_that_only_resembles_a_role_is_not_taken_for_it(tmp_path, frame, words):
    assert words in proposal(tmp_path, frame)


def test_a_status_that_contradicts_the_dates_is_asked_about(tmp_path):
    lost = (UNDATED.status == "cancelled") & UNDATED.end.isna()
    assert f"{lost.sum()} rows that left by 'status' lack a date" in keys(tmp_path, UNDATED)["event"]
    assert totals(unedited(tmp_path, UNDATED, 1)[1]) == true_totals(UNDATED[~lost])
    assert totals(unedited(tmp_path, UNDATED, 2)[1]) == true_totals(UNDATED)


def test_an_unknown_end_may_be_no_churn(tmp_path):
    moved = DATED.end.notna() & (DATED.index % 4 == 0)
    frame = DATED.assign(status=np.select([moved, DATED.end.notna()], ["relocated", "cancelled"], "active"))
    assert "What does 'relocated'" in keys(tmp_path, frame)["active"]
    assert totals(unedited(tmp_path, frame, 2)[1]) == true_totals(frame[~moved])


def test_a_row_of_totals_is_no_customer(tmp_path):
    frame = FRAME.assign(churn=np.where(FRAME.churn, "Yes", ""))
    frame = pd.concat([frame, pd.DataFrame({"customer_id": ["Total"], "tenure": FRAME["tenure"].sum()})])
    config, customers = unedited(tmp_path, frame)
    assert (config.data.time_unit, len(customers)) == ("months", 1000)


def test_an_aggregated_file_is_counted_or_asked_about(tmp_path):
    frame = FRAME.assign(months=np.ceil(FRAME.tenure)).groupby(["months", "churn", "contract_type"]).size()
    assert totals(unedited(tmp_path, frame.reset_index(name="customers"))[1])[:2] == (CHURNED, ACTIVE)
    assert f"{CHURNED} churned" in keys(tmp_path, frame.reset_index(name="x"))["count"]
    assert "count" not in keys(tmp_path, FRAME.drop(columns="customer_id").assign(users=FRAME.index % 4 + 1))


def test_another_encoding_is_written_down_beside_its_words(tmp_path):
    text = FRAME.replace({"Annual": "Jährlich"}).to_csv(index=False)
    assert "encoding" not in keys(tmp_path, text.encode())
    assert "'Jährlich'" in proposal(tmp_path, text.encode("cp1252"))
    assert "Jährlich" in unedited(tmp_path, text.encode("cp1252"))[1].labels["contract_type"].categories
    assert "encoding" in keys(tmp_path, text.encode("cp1252"))


def test_names_stay_text_in_keys_and_comments(tmp_path):
    names = ['a: [b], #"c"', "NO", "größe\u2028\\ per month"]
    frame = FRAME.rename(columns=dict(zip(FRAME.columns[1:4], names, strict=True))).assign(**{"x\nseed: 9": 1})
    config = unedited(tmp_path, frame, name="my {export} #1.csv")[0]
    assert (config.model.covariates, config.seed) == (names, 1)


def test_side_tables_are_matched_by_their_ids(tmp_path):
    usage = bills(DATED).rename(columns={"who": "account", "start": "week"})[["week", "account"]]
    usage = usage.assign(
        ticket_id=usage.index + 9000,
        pre_churn=usage.index % 2,
        logins=usage.index % 7,
        week=usage.week.clip(upper=EXPORTED),
    )
    side = saved(tmp_path, usage, "usage.csv")
    events = yaml.safe_load(propose_config(saved(tmp_path, DATED), [side]))["events"]
    assert events == [{"path": str(side), "id": "account", "date": "week", "values": ["logins"]}]
    with pytest.raises(Refusal, match="no column holds the customer ids"):
        propose_config(tmp_path / "export.csv", [saved(tmp_path, usage.assign(account="x"), "usage.csv")])

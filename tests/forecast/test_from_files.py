"""From an export and its side table to the list, the calculator and `survpipe score`."""

import json
import re
import shutil
import subprocess
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from survpipe.base.errors import Refusal
from survpipe.cli import main
from survpipe.config.reader import load_config
from survpipe.data.artefacts import FORECASTER
from survpipe.data.tables import read_csv
from survpipe.forecast.published import published_forecaster
from survpipe.forecast.scoring import score
from survpipe.ingest.describe import describe
from tests.changes import exports
from tests.forecast.businesses import BUSINESSES, Business, add_months, all_at_once, fading_use, simulate, steady
from tests.pipeline import FORECAST_STEPS, run_steps

SCRIPT = Path(__file__).parents[2] / "templates/calculator-model.js"
DATA = "path: customers.csv, id: customer_id, start_date: signup_date, end_date: cancel_date, as_of: 2025-11-30"
CONFIG = f"""
data: {{{DATA}, revenue: mrr, cause: why}}
groups: [contract, plan, channel, size]
forecast: {{horizon: 2.5, keep: [email, tenure], rank_by: revenue, covariates: [seats, age]}}
events: [{{path: usage.csv, id: customer_id, date: date, values: logins}}]
"""


def run(folder, files, config):
    for name, frame in files.items():
        frame.to_csv(folder / name, index=False)
    (folder / "churn.yaml").write_text(config)
    config = load_config(folder / "churn.yaml")
    (folder / "manifest.json").write_text(json.dumps({"config": config.model_dump(mode="json")}))
    reading = ["read_data", "read_events"] if config.events else ["read_data"]
    return run_steps(config, folder, *reading, "time_churn", *FORECAST_STEPS)


def listed(job):
    return read_csv(job.path("customers/at_risk.csv"))


def calculated(job, active):
    """The page's chances over horizons of 2.5 and 55."""
    profiles = pd.DataFrame({**active.labels, **active.numbers, "tenure": active.duration})
    program = f"""{SCRIPT.read_text()}
        const model = {job.path("work/calculator.json").read_text()};
        const rows = {profiles.to_json(orient="records", double_precision=15)};
        const chances = (ahead) => rows.map((row) => churnProbability(model, Object.entries(row), row.tenure, ahead));
        console.log(JSON.stringify([2.5, 55].map((horizon) => chances(horizon).map((each) => each.probability))));"""
    return json.loads(subprocess.run(["node"], input=program, capture_output=True, text=True, check=True).stdout)


@pytest.fixture(scope="module")
def files():
    business = replace(BUSINESSES["all_at_once"], customers=4000, months_old=30, usage=True)
    files, _ = simulate(replace(business, hazard=lambda b: all_at_once(b) * fading_use(b) / steady(b)), 1)
    export, rng = files["customers.csv"], np.random.default_rng(0)
    failed = rng.random(len(export)) < np.where(export["channel"] == "ads", 0.6, 0.2)
    export["why"] = np.where(export["cancel_date"].isna(), "", np.where(failed, "payment failed", "cancelled"))
    export["email"], export["tenure"] = export["customer_id"] + "@example.org", "long"
    export["size"], export["age"] = "small", export["age"].mask(rng.random(len(export)) < 0.1)
    export.loc[export.index[export["cancel_date"].isna()][:3], "size"] = "huge"
    return files


@pytest.fixture(scope="module")
def job(files, tmp_path_factory):
    return run(tmp_path_factory.mktemp("run"), files, CONFIG)


@pytest.fixture(scope="module")
def table(job, files):
    return listed(job).merge(files["customers.csv"], left_on="id", right_on="customer_id", suffixes=("", "_file"))


def test_the_list_carries_the_kept_columns_and_runs_by_revenue(table):
    assert table["revenue_at_risk"].is_monotonic_decreasing and table["churn_probability"].notna().all()
    assert (table["email"] == table["email_file"]).all() and set(table["kept_tenure"]) == {"long"}
    assert set(table["as_of"]) == {"2025-11-30"}


def test_the_causes_add_up_and_follow_the_customer(job, table):
    assert_allclose(table["chance_cancelled"] + table["chance_payment failed"], table["churn_probability"])
    sums = table.groupby(table["channel"] == "ads")[["chance_payment failed", "churn_probability"]].sum()
    assert_allclose(sums["chance_payment failed"] / sums["churn_probability"], [0.2, 0.6], atol=0.06)
    totals = job.table("forecast_causes").set_index("cause")["expected_churners"]
    assert totals["cancelled"] == pytest.approx(table["chance_cancelled"].sum())


def test_a_scheduled_end_has_the_cause_that_is_on_record(table):
    leaving = table[table["cancel_date"].notna()]
    expected = leaving["churn_probability"] * (leaving["why"] == "payment failed")
    assert 0 < expected.sum() < leaving["churn_probability"].sum()
    assert_allclose(leaving["chance_payment failed"], expected)


def test_every_reason_is_true_of_its_customer(table, files):
    usage, kinds = files["usage.csv"], set()
    logins = usage.pivot(index="customer_id", columns="date", values="logins")
    recent, usual = logins.iloc[:, -1], logins.iloc[:, -4:-1].mean(axis=1)
    for row in table.to_dict("records"):
        own = row["id"]
        for reason in filter(None, row["risk_factors_text"].removeprefix("Linked to higher churn: ").split("; ")):
            if found := re.fullmatch(r"Scheduled to leave on (.*)", reason):
                assert pd.Timestamp(found[1]) == row["cancel_date"]
            elif found := re.fullmatch(r"renews on (.*)", reason):
                term = {"annual": 12, "two-year": 24}[row["contract"]]
                anniversaries = add_months(np.datetime64(row["signup_date"], "D"), term * np.arange(1, 5))
                assert pd.Timestamp(found[1]) == anniversaries[anniversaries > np.datetime64("2025-11-30")][0]
                assert pd.Timestamp(found[1]) == pd.Timestamp(row["next_renewal"])
            elif found := re.fullmatch(r"logins fell from (.*) to (.*) a month", reason):
                assert [float(found[1]), float(found[2])] == pytest.approx([usual[own], recent[own]], rel=0.01)
            elif found := re.fullmatch(r"logins in the last month: (.*)", reason):
                assert float(found[1]) == recent[own]
            elif found := re.fullmatch(r"logins averaged (.*) a month before the last", reason):
                assert float(found[1]) == pytest.approx(usual[own], rel=0.01)
            elif found := re.fullmatch(r"in month (.*) as a customer", reason):
                assert int(found[1]) == int(row["tenure"]) + 1
            elif found := re.fullmatch(r"(low|high) age", reason):
                assert (row["age"] < table["age"].median()) == (found[1] == "low")
            else:
                found = re.fullmatch(r"(\w+) is (.*)", reason)
                assert str(row[found[1]]) == found[2].replace("blank", "nan")
            kinds.add(found.re.pattern[:9])
    assert {"Scheduled", "renews on", "logins fe", r"(\w+) is "} <= kinds


def test_no_table_shows_the_revenue_of_under_five_customers(job):
    for name in ("forecast_groups", "lifetime_value"):
        rows = job.table(name).set_index("level").filter(regex="revenue|value")
        assert rows.filter(like="huge", axis=0).isna().all(axis=None) and rows.loc["basic"].notna().all()
        assert rows.loc["small"].isna().all()  # or the total less the other levels would give that of "huge"
    assert job.table("forecast_groups").set_index("level")["expected_churners"]["huge"] > 0


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize("unit", ["months", "weeks"])
def test_the_calculator_gives_the_lists_number(job, files, unit, tmp_path):
    if unit != "months":
        job = run(tmp_path, files, f"data: {{{DATA}, time_unit: {unit}}}\ngroups: [contract, plan]\nhorizons: 2.5")
    forecaster, customers = published_forecaster(job.folder, job.customers, job.config)
    assert forecaster.known_ends and (unit != "months" or (forecaster.trees and forecaster.side))
    active = customers.take(np.flatnonzero(customers.is_active() & np.isnat(customers.scheduled_end))[::5])
    near, far = calculated(job, active)
    assert_allclose(near, listed(job).set_index("id")["churn_probability"][active.id], rtol=1e-8)
    assert_allclose(far, forecaster.chances(active, 55).probability, rtol=1e-8)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_calculator_gives_the_lists_number_for_a_term_with_notice(tmp_path):
    business = Business(lambda b: b.risk * np.where(-b.number % 12 < 3, 0.1, 0.003), customers=3000, months_old=30)
    job = run(tmp_path, simulate(business, 1)[0], f"data: {{{DATA}}}\ngroups: [plan]\nhorizons: 2.5")
    forecaster, customers = published_forecaster(job.folder, job.customers, job.config)
    assert forecaster.layout.terms.notices.max() == 2
    active = customers.take(np.flatnonzero(customers.is_active())[::5])
    near, far = calculated(job, active)
    assert_allclose(near, listed(job).set_index("id")["churn_probability"][active.id], rtol=1e-8)
    assert_allclose(far, forecaster.chances(active, 55).probability, rtol=1e-8)


def test_scoring_the_active_customers_gives_the_runs_own_list(job, files, tmp_path):
    export = files["customers.csv"]
    active = export[~(export["cancel_date"] <= "2025-11-30")].drop(columns="region")
    active.to_csv(tmp_path / "active.csv", index=False)
    assert main(["score", str(job.folder), str(tmp_path / "active.csv"), "--out", str(tmp_path / "list.csv")]) == 0
    pd.testing.assert_frame_equal(read_csv(tmp_path / "list.csv"), listed(job))
    assert main(["score", str(job.folder), str(tmp_path / "active.csv"), "--out", str(tmp_path / "list.csv")]) == 2


def test_a_dated_file_to_score_may_be_as_long_as_one_to_run(tmp_path, monkeypatch):
    frame = exports.export(exports.business(400), 790)
    job = exports.finished_run(frame, tmp_path, exports.with_dates(790))
    pd.concat([frame, frame]).to_parquet(tmp_path / "twice.parquet")
    monkeypatch.setattr("survpipe.ingest.limits.MAX_ROWS", len(frame))
    table, _ = score(job.folder, tmp_path / "twice.parquet")
    assert_allclose(table["churn_probability"], listed(job)["churn_probability"], atol=1e-5)


def test_a_file_to_score_may_be_small_later_and_hold_new_levels(job, files, tmp_path):
    few = (
        files["customers.csv"]
        .head(2)
        .drop(columns=["cancel_date", "why"])
        .assign(plan=["Basic", "unheard of"], age=None)
    )
    few.to_csv(tmp_path / "few.csv", index=False)
    table, notes = score(job.folder, tmp_path / "few.csv", [job.folder / "usage.csv"], date(2026, 1, 31))
    assert "'usage' ends on 2025-11-30, 62 days earlier" in notes
    assert score(job.folder, tmp_path / "few.csv")[1] == "Unusable rows: 0."
    few.assign(signup_date=["2025-06-01", "2026-01-05"]).to_csv(tmp_path / "later.csv", index=False)
    with pytest.raises(Refusal, match=r"start after 2025-11-30\. Give the day of this export with --as-of\.$"):
        score(job.folder, tmp_path / "later.csv")
    assert table["churn_probability"].between(0, 1, "neither").all() and set(table["as_of"]) == {"2026-01-31"}
    few.assign(seats="many").to_csv(tmp_path / "text.csv", index=False)
    with pytest.raises(Refusal, match="'seats' holds text"):
        score(job.folder, tmp_path / "text.csv")
    few.drop(columns="plan").to_csv(tmp_path / "short.csv", index=False)
    with pytest.raises(Refusal, match="the forecast needs 'plan'"):
        score(job.folder, tmp_path / "short.csv")
    with pytest.raises(Refusal, match="holds no forecast"):
        score(tmp_path, tmp_path / "few.csv")


def test_the_bytes_do_not_depend_on_the_cores(job, files, tmp_path, monkeypatch):
    monkeypatch.setattr("survpipe.stats.core.threads._PARALLEL_ROWS", 0)
    monkeypatch.setenv("SURVPIPE_THREADS", "2")
    again = run(tmp_path, files, CONFIG)
    for name in [FORECASTER, *(name for name in job.artefacts() if "forecast" in name or "at_risk" in name)]:
        assert again.path(name).read_bytes() == job.path(name).read_bytes(), name


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("values: logins", "values: visits"), "events.values names 'visits'"),
        (("id: customer_id, date: date, values: logins", "id: logins, date: date"), "is among the customers' ids"),
        (("date: date, ", ""), "events.date is required"),
        (("values: logins", "vales: logins"), "unknown key 'events.vales'"),
        (("path: usage.csv", "path: absent.csv"), "events.path"),
    ],
)
def test_a_faulty_side_table_is_explained(change, words, files, tmp_path):
    with pytest.raises(Refusal, match=words):
        run(tmp_path, files, CONFIG.replace(*change))


def test_check_reads_the_side_tables_too(job, files):
    assert f"Side table usage: {len(files['usage.csv']):,} rows" in describe(job.config)


def test_a_group_that_only_stayers_have_needs_trust_which_may_stand_alone(tmp_path):
    files, _ = simulate(replace(BUSINESSES["reset"], customers=600), 1)
    config = f"data: {{{DATA}}}\ngroups: [newsletter]\n"
    with pytest.raises(Refusal, match=r"group 'newsletter'.*nobody churned.*model\.trusted"):
        run(tmp_path, files, config)
    job = run(tmp_path, files, config + "model: {trusted: [Newsletter]}")
    assert job.config.model is None and job.table("forecast_groups")["in_model"].all()


def test_a_group_of_tenure_is_shown_but_not_forecast_from(tmp_path):
    files, _ = simulate(Business(steady, customers=1500), 1)
    export = files["customers.csv"]
    days = (export["cancel_date"].fillna(pd.Timestamp("2025-11-30")) - export["signup_date"]).dt.days
    export["band"] = np.where(days > 400, "old", "new")
    groups = run(tmp_path, files, f"data: {{{DATA}}}\ngroups: [band, plan]").table("forecast_groups")
    assert groups.groupby("variable")["in_model"].all().to_dict() == {"band": False, "plan": True}

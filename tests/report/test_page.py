import base64
import gzip
import re

import numpy as np
import pandas as pd

from survpipe.report.downloads import pack
from survpipe.report.page import MOST_BYTES
from tests.model.cases import tutorial
from tests.pipeline import config_of, run_report
from tests.report.pages import source_of, text_of


def report_of(folder, frame, data=None, **keys):
    return run_report(config_of(frame, folder, data, **keys), folder)


def test_the_first_screen_repeats_the_tables(demo):
    text, forecast = text_of(demo, "headline"), demo.table("forecast_summary").iloc[0]
    kept = demo.table("retention").query("variable == '' and time == 12").iloc[0]
    assert f"Retained after 12 months {kept.survival:.1%} {kept.lower:.1%} to {kept.upper:.1%}" in text
    assert f"about {forecast['expected_churners']:,.0f} of {forecast['active']:,} active customers" in text
    assert f"taking ${forecast['revenue_at_risk']:,.0f} a month" in text
    assert f"{demo.table('validation')['held_out_concordance'][0]:.0%} of the time" in text_of(demo, "checks")


def test_the_page_loads_nothing_and_its_ids_and_links_are_sound(odd):
    source = source_of(odd)
    ids = re.findall(r' id="([^"]+)"', source)
    assert len(ids) == len(set(ids))
    targets = set(re.findall(r'(?:href|src)="([^"]+)"', source)) | set(re.findall(r"url\(([^)]+)\)", source))
    assert targets - {f"#{name}" for name in ids} == {"data:,"}


def test_no_customer_id_is_in_the_page_or_what_can_be_passed_around(odd):
    source = source_of(odd)
    packed = [gzip.decompress(base64.b64decode(data)).decode() for data in re.findall(r'data-gzip="([^"]+)"', source)]
    shared = [
        path.read_text(encoding="utf-8") for name in ("tables", "figures") for path in (odd.folder / name).iterdir()
    ]
    assert "SECRET" not in "".join([source, *packed, *shared])
    assert "SECRET" in (odd.folder / "customers/at_risk.csv").read_text(encoding="utf-8")


def test_no_placeholder_reaches_the_reader(demo, odd):
    assert not re.search(r"\b(nan|inf|None|Undefined)\b", text_of(demo) + text_of(odd))


def test_without_a_model_or_revenue_those_parts_are_absent(tmp_path):
    frame = tutorial().assign(churn=lambda table: table["churn"] * (table["tenure"] < 8))
    job = report_of(tmp_path, frame, groups=["contract_type"])
    text = text_of(job)
    assert "More than half of customers stay for all" in text_of(job, "headline")
    assert not re.search(r"(?i)revenue|hazard ratios|concordance|calculator", text)


def test_a_trusted_leak_is_named_on_the_first_screen(tmp_path):
    frame = tutorial().assign(spend=lambda table: table["tenure"] * table["monthly_charges"])
    job = report_of(tmp_path, frame, model={"covariates": ["spend"], "trusted": ["spend"]})
    assert "The outcome may already be contained in spend" in text_of(job, "headline")
    assert "spend is trusted" in text_of(job, "data")


def test_noise_gets_no_trust_no_driver_and_no_recommendation(tmp_path):
    rng = np.random.default_rng(5)
    frame = tutorial().assign(noise=rng.normal(size=1000), team=rng.choice(["a", "b"], 1000))
    text = text_of(report_of(tmp_path, frame, model={"covariates": ["noise", "team"], "penalty": {"strength": 0.001}}))
    assert "not clearly better than chance" in text
    assert "None of the columns in the model has a clear link" in text
    assert "no group of customers shows a risk" in text
    assert "Retention shows no clear difference by team" in text


def test_three_customers_get_a_page_that_explains_itself(tmp_path):
    frame = pd.DataFrame({"tenure": [0, 2, 2], "churn": [1, 0, 0], "plan": "one"})
    job = report_of(tmp_path, frame, model={"covariates": ["plan"]})
    assert "There is no model. No covariate takes more than one value." in text_of(job, "reasons")


def test_the_page_stays_small_with_many_rows_groups_and_levels(tmp_path):
    rng, rows = np.random.default_rng(3), 12_000
    groups = {f"group {number}": rng.integers(40 if number else 400, size=rows) for number in range(10)}
    frame = pd.DataFrame({"tenure": rng.exponential(20, rows), "churn": rng.random(rows) < 0.7, **groups})
    model = {"covariates": ["group 1", "group 2"], "categorical": ["group 1"]}
    quick = {"validation": {"enabled": False}, "forecast": {"method": "cox"}}
    job = report_of(tmp_path, frame, groups=list(groups), model=model, **quick)
    assert (tmp_path / "tables/kaplan_meier.csv").stat().st_size > 3 * MOST_BYTES
    assert (tmp_path / "report.html").stat().st_size < MOST_BYTES
    assert "too long for the page" in text_of(job, "downloads")


def test_a_table_too_long_for_the_page_is_thinned_by_whole_rows(tmp_path):
    table = pd.DataFrame(
        {"level": "two\nlines", "time": np.arange(80_000), "value": np.random.default_rng(1).random(80_000)}
    )
    table.to_csv(tmp_path / "long.csv", index=False)
    download = pack({"long": tmp_path / "long.csv"}, budget=20_000)["long"]
    (tmp_path / "saved.csv.gz").write_bytes(base64.b64decode(download.data))
    assert len(download.data) <= 20_000
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "saved.csv.gz"), table[:: download.every].reset_index(drop=True)
    )


def test_a_model_too_wide_to_test_names_its_drivers_with_a_warning(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 30))).add_prefix("x")
    frame = X.assign(tenure=rng.exponential(10 / np.exp(X["x0"])), churn=(rng.random(80) < 0.8).astype(int))
    text = text_of(report_of(tmp_path, frame, model={"covariates": list(X), "penalty": {"strength": 0.2}}), "drivers")
    assert "Higher x0 " in text
    assert "too few churners to test" in text
    assert "None of the columns in the model has a clear link" not in text


def test_the_findings_say_when_nobody_was_seen_from_the_start(tmp_path):
    frame = tutorial().assign(tenure=lambda table: table["tenure"] + 8, entry=8)
    assert "before a tenure of 8 months" in text_of(report_of(tmp_path, frame, {"entry": "entry"}), "summary")


def test_a_group_without_churn_yet_gets_no_limits_of_zero_width(tmp_path):
    frame = tutorial()
    frame.loc[(frame["contract_type"] == "Annual") & (frame["tenure"] <= 6), "churn"] = 0
    text = text_of(report_of(tmp_path, frame, groups=["contract_type"], horizons=[6, 12]), "group-1")
    assert "Annual 100.0%" in text
    assert "100.0% to 100.0%" not in text

"""The compare step, on pairs of real runs."""

import shutil

import numpy as np
import pytest

from survpipe.changes.previous import PreviousRun
from survpipe.changes.settings import config_changes
from survpipe.config.schema import Config
from survpipe.workflow.stored_model import load_model
from tests.changes.exports import MODEL, business, compared, export, finished_run, with_dates

EVERYONE = business()
OLD, NEW = export(EVERYONE, 730), export(EVERYONE, 760)
MODELS = {
    "plain": MODEL,
    "interaction": {**MODEL, "interactions": [["plan", "price"]], "per": {"price": 10}},
    "periods": {**MODEL, "time_varying": {"plan": [6]}},
    "spline": {**MODEL, "splines": {"price": 3}},
    "strata": {"covariates": ["price"], "strata": ["plan"]},
    "cluster": {**MODEL, "cluster": "id"},
    "penalty": {**MODEL, "penalty": {"strength": 0.01}},
}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return finished_run(OLD, tmp_path_factory.mktemp("old"))


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    return finished_run(NEW, tmp_path_factory.mktemp("new"))


def test_both_sides_are_the_figures_that_each_run_published(old, new):
    changes = compared(old, new)
    for side, job in (("previous", old), ("current", new)):
        retention = job.table("retention").query("variable == ''")["survival"]
        assert changes["retention"][side].to_numpy() == pytest.approx(retention.to_numpy())
        assert changes["hazard_ratios"][side].to_numpy() == pytest.approx(job.table("cox_coefficients")["hazard_ratio"])
    summary = changes["summary"].set_index("measure")
    assert summary.loc["events", "change"] == NEW["churn"].sum() - OLD["churn"].sum()
    counts = summary.loc[["new_customers", "vanished_customers", "shared_customers"], "current"]
    assert counts.tolist() == [len(NEW) - len(OLD), 0, len(OLD)]
    price = changes.first("covariates", variable="price")
    spread = np.sqrt((OLD["price"].var(ddof=0) + NEW["price"].var(ddof=0)) / 2)
    assert price.standardised_difference == pytest.approx((NEW["price"].mean() - OLD["price"].mean()) / spread)
    assert not {"config", "levels", "alerts", "skipped"} & changes.paths.keys()


@pytest.mark.parametrize("name", MODELS)
def test_the_same_customers_in_another_order_under_another_reference_are_unchanged(name, tmp_path):
    model = MODELS[name]
    other = {"reference": {"plan": "max"}} if name not in ("strata", "penalty") else {}
    before = finished_run(OLD, tmp_path / "a", model=model | other)
    changes = compared(before, finished_run(OLD.sample(frac=1, random_state=0), tmp_path / "b", model=model))
    for table in ("retention", "hazard_ratios", "covariates"):
        assert set(changes[table]["verdict"]) == {"unchanged"}, table


@pytest.mark.parametrize("name", MODELS)
def test_every_kind_of_model_is_rebuilt_and_compared(name, tmp_path):
    before, after = (finished_run(frame, tmp_path / str(len(frame)), model=MODELS[name]) for frame in (OLD, NEW))
    hazards = [
        model.cumulative_hazard(model.score(before.customers), 9.0)
        for model in (PreviousRun(before.folder).model, load_model(before))
    ]
    assert hazards[0] == pytest.approx(hazards[1])
    changes = compared(before, after)
    ratios = changes["hazard_ratios"]
    assert set(ratios["verdict"]) == {"not_tested" if name == "penalty" else "noise"}
    published = ratios.merge(after.table("cox_coefficients"), on=["variable", "level", "period_start"])
    assert len(published) == len(ratios) - (name == "spline")
    assert published["current"].to_numpy() == pytest.approx(published["hazard_ratio"])
    assert not changes.skipped
    assert not any("C0" in path.read_text() for path in changes.paths.values())


def test_levels_come_and_go_and_the_reference_is_one_that_both_runs_have(old, tmp_path):
    renamed = NEW.assign(plan=NEW["plan"].replace({"basic": "starter", "plus": "PLUS "}))
    changes = compared(old, finished_run(renamed, tmp_path))
    assert [tuple(row) for row in changes.records("levels")] == [
        ("plan", "starter", "new", (NEW["plan"] == "basic").sum()),
        ("plan", "basic", "vanished", (OLD["plan"] == "basic").sum()),
    ]
    kept, starter = changes.records("hazard_ratios", variable="plan")
    published = old.table("cox_coefficients").set_index("level")["hazard_ratio"]
    assert (kept.level, kept.reference) == ("max", "PLUS")
    assert kept.previous == pytest.approx(published["max"] / published["plus"])
    assert np.isnan(starter.previous) and starter.verdict == "not_tested" and "did not have" in starter.reason


def test_a_level_without_churn_leaves_the_other_ratios_tested(tmp_path):
    def with_loyal(frame):
        return frame.assign(plan=frame["plan"].mask(frame["id"].isin(NEW.query("churn == 0")["id"][:20]), "loyal"))

    runs = [finished_run(with_loyal(frame), tmp_path / str(len(frame))) for frame in (OLD, NEW)]
    verdicts = compared(*runs)["hazard_ratios"].set_index("level")["verdict"].to_dict()
    assert verdicts == {"loyal": "not_tested", "max": "noise", "plus": "noise", "": "noise"}


def test_a_column_that_lost_its_values_has_moved(old, tmp_path):
    changes = compared(old, finished_run(NEW.assign(price=NEW["price"].mask(NEW.index % 4 == 0)), tmp_path))
    missing = changes.first("covariates", measure="missing")
    assert (missing.variable, missing.previous, missing.verdict) == ("price", 0, "moved")


@pytest.mark.parametrize("model", [{"covariates": ["plan"]}, {"covariates": ["price"], "strata": ["plan"]}])
def test_ratios_of_different_models_are_shown_but_not_tested(model, new, tmp_path):
    ratios = compared(finished_run(OLD, tmp_path, model=model), new)["hazard_ratios"]
    assert set(ratios["verdict"]) == {"not_tested"}
    assert ratios["previous"].notna().tolist() == ratios["variable"].isin(model["covariates"]).tolist()


def test_a_previous_run_without_a_model(new, tmp_path):
    changes = compared(finished_run(OLD, tmp_path, model=None, groups=["plan"]), new)
    assert changes.skipped == {"hazard_ratios": "The previous run had no model."}
    assert changes["config"]["key"].tolist() == ["groups", "model.covariates"]


def test_row_numbers_pair_nobody_and_widen_the_limits(old, new, tmp_path):
    runs = [finished_run(frame, tmp_path / str(len(frame)), {"id": None}) for frame in (OLD, NEW)]
    changes, paired = compared(*runs), compared(old, new)["retention"]
    errors = [run.table("kaplan_meier").query("variable == '' and time <= 12")["std_error"].iloc[-1] for run in runs]
    last = changes["retention"].iloc[-1]
    assert not last["paired"] and last["upper"] - last["lower"] > 3 * (paired["upper"] - paired["lower"]).iloc[-1]
    assert last["upper"] - last["change"] == pytest.approx(1.96 * np.hypot(*errors), rel=1e-3)
    assert "shared_customers" not in changes["summary"]["measure"].tolist()


def test_rows_without_an_id_are_not_matched_by_their_place(tmp_path):
    blank = OLD.assign(id=OLD["id"].mask(np.arange(len(OLD)) < 5))
    before, after = (
        finished_run(blank, tmp_path / "a", model=None),
        finished_run(blank[:-1], tmp_path / "b", model=None),
    )
    assert compared(before, after).first("summary", measure="shared_customers").current == len(OLD) - 6


def test_the_same_customers_and_model_leave_only_the_config_to_compare(old, tmp_path):
    changes = compared(old, finished_run(OLD, tmp_path, title="Another"))
    assert (changes["config"]["key"].tolist(), list(changes.skipped)) == (["title"], ["estimates"])


def test_a_new_time_unit_is_converted_with_dates_and_skipped_without(old, tmp_path):
    before = finished_run(OLD, tmp_path / "a", with_dates(730), model=MODELS["periods"])
    years = {"horizons": [0.5, 1], "model": {**MODEL, "time_varying": {"plan": [0.5]}}}
    changes = compared(before, finished_run(OLD, tmp_path / "b", with_dates(730) | {"time_unit": "years"}, **years))
    assert {*changes["retention"]["verdict"], *changes["hazard_ratios"]["verdict"]} == {"unchanged"}
    changes = compared(old, finished_run(NEW, tmp_path / "c", {"time_unit": "weeks"}))
    assert "time unit changed" in changes.skipped["retention"] and "hazard_ratios" in changes


FILES = ["manifest.json", "customers/customers.parquet", "customers/at_risk.csv", "tables/data_summary.csv"]


@pytest.mark.parametrize("name", [*FILES, "model/cox.npz"])
@pytest.mark.parametrize("content", [None, b"\xff\x00{", b"a,b\n1,2\n"])
def test_a_damaged_previous_run_fails_nothing(name, content, old, new, tmp_path):
    broken = type(old)("test", shutil.copytree(old.folder, tmp_path / "old"), old.config)
    (broken.folder / name).unlink()
    if content is not None:
        (broken.folder / name).write_bytes(content)
    changes = compared(broken, new)
    assert changes.first("summary", measure="customers").current == len(NEW)
    assert ("retention" in changes) == (name not in FILES[:2])
    assert bool(changes.skipped) == (name != FILES[3])
    assert not any(str(tmp_path) in reason for reason in changes.skipped.values())


def test_a_pruned_previous_run_fails_nothing(new, tmp_path):
    changes = compared(type(new)("test", tmp_path / "gone", new.config), new)
    assert changes.paths.keys() == {"summary", "skipped"}


def test_alerts_fire_only_past_their_thresholds(old, tmp_path):
    worse = export(business(shock=4), 760)
    worse["plan"] = np.roll(worse["plan"], 1)
    job = finished_run(worse, tmp_path, alerts={"retention_drop": 0.03, "concordance_drop": 0.01})
    changes = compared(old, job)
    falls = -changes["retention"]["change"]
    assert 0 < (falls > 0.03).sum() < 3
    assert changes["alerts"]["alert"].tolist() == [
        "churn_up",
        *["retention_drop"] * (falls > 0.03).sum(),
        "concordance_drop",
    ]


def test_another_way_of_counting_is_not_called_movement(tmp_path):
    before = finished_run(OLD, tmp_path / "a", with_dates(730))
    changes = compared(before, finished_run(NEW, tmp_path / "b", with_dates(760) | {"ignore": {"plan": ["max"]}}))
    assert changes["method"]["change"].tolist() == ["data.ignore"]
    assert changes.paths.keys() == {"summary", "config", "method"}


def test_config_changes_hold_no_ids():
    then = Config.model_validate({"data": {"id": "id"}})
    now = then.with_data(ignore={"id": ["alice"], "mail": ["a@b.org"], "status": ["void"]})
    assert config_changes(then, now)["current_text"].tolist() == ["(changed)", "(changed)", "void"]


def test_config_changes_hold_no_path_and_no_query():
    def config(**data):
        return Config.model_validate({"data": data, "model": MODEL})

    assert config_changes(
        config(path="/a/x.csv", as_of="2024-01-01"), config(path="/b/y.csv", as_of="2024-02-01")
    ).empty
    first, second = (config(sql={"url_env": "DB", "query": f"select {name}"}) for name in ("secret", "other"))
    second = second.with_data(max_excluded=0.05, missing=["NA", "-"])
    expected = [["data.max_excluded", "0.01", "0.05"], ["data.missing", "", "NA, -"]]
    assert config_changes(first, second).to_numpy().tolist() == [
        *expected,
        ["data.sql.query", "(not shown)", "(changed)"],
    ]

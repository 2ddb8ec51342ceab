"""The page repeats the tables, and its figures agree with each other."""

import re

import numpy as np
import pandas as pd
import pytest

from survpipe.config.schema import Config
from survpipe.data.tables import Tables, read_csv, write_csv
from survpipe.report.findings import advice, outlook, reasons, standing, timing, trust
from survpipe.report.measures import Measures
from tests.forecast.cases import subscribers
from tests.forecast.test_advice import telecom
from tests.pipeline import config_of, run_report, run_steps
from tests.report.pages import source_of, text_of

MONTHS = Measures("months", "USD", True)


def with_changed(job, folder, name, **columns):
    """The job's tables, with other values in some columns of one."""
    write_csv(folder / f"{name}.csv", job.table(name).assign(**columns))
    paths = {f"tables/{each}.csv": path for each, path in job.tables().paths.items()}
    return Tables(paths | {f"tables/{name}.csv": folder / f"{name}.csv"})


def numbers_in(text):
    return [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", text)]


def test_the_demo_shows_every_picture(demo):
    shown = set(re.findall(r'data-figure="([a-z-]+)"', source_of(demo)))
    assert shown >= {"so-far", "revenue-movements", "calendar", "cohorts", "forecast-path", "renewals", "causes"}
    assert shown >= {"hazard", "forest", "deciles", "forecast-backtests"}
    assert "“Prepaid card” goes with" in text_of(demo, "cause-ratios")
    assert "Prevent failed payments." in text_of(demo, "actions")


def test_the_range_beside_an_earlier_forecast_allows_for_chance(odd):
    found = re.search(r"([\d,]+) of ([\d,]+) were expected to leave\s+\(99% limits (.*?)\)", source_of(odd))
    expected, customers, lower, upper = numbers_in(" ".join(found.groups()))
    assert lower < expected < upper
    assert upper - lower > 4 * np.sqrt(expected * (1 - expected / customers))


def test_the_path_and_the_movements_start_and_end_at_the_first_screens_figures(demo):
    tables, counts = demo.tables(), demo.table("reconciliation").set_index("item")["value"]
    *_, left, remain = numbers_in(outlook.path(tables, MONTHS))
    assert left + remain == counts["active"]
    revenue = f"${counts['monthly_revenue']:,.0f}"
    assert f"Monthly recurring revenue {revenue}" in text_of(demo, "headline")
    assert f"to {revenue} in the 12 months to 30 June 2025" in text_of(demo, "movements")


@pytest.mark.parametrize(
    ("verdict", "words"), [("unclear", "no clear difference"), ("borderline", "may be chance"), ("clear", "remain for")]
)
def test_a_groups_verdict_is_the_tables_whatever_its_p_value(demo, tmp_path, verdict, words):
    tables = with_changed(demo, tmp_path, "logrank", verdict=verdict, p_value=0.033)
    del tables.paths["drivers"]
    assert words in reasons.group(tables, "Plan", MONTHS)
    assert bool(outlook.largest_levels(tables, "forecast_groups", ["Plan"], "active")) == (verdict == "clear")


def test_no_ratio_is_singled_out_unless_its_driver_is_clear(demo, tmp_path):
    tables = with_changed(demo, tmp_path, "drivers", verdict="borderline")
    assert reasons.drivers(tables, MONTHS).endswith("but no link is clear once all else is equal.")
    assert "“" not in reasons.hazard_ratios(tables, MONTHS)
    assert "“" in reasons.hazard_ratios(demo.tables(), MONTHS)


def test_absurd_ratios_are_named_on_the_first_screen(demo, tmp_path):
    write_csv(tmp_path / "doubts.csv", pd.DataFrame({"doubt": ["absurd"], "variable": ["Plan"]}))
    tables = demo.tables()
    tables.paths["model_doubts"] = tmp_path / "doubts.csv"
    assert trust.overall(tables, MONTHS)[-1].text.startswith("Do not rely on the Cox model")


def test_revenue_for_each_day_is_shown_by_the_month_where_there_are_dates(demo, tmp_path):
    tables = with_changed(demo, tmp_path, "forecast_summary", revenue_at_risk=160.0, horizon=90)
    assert "within 90 days, taking €4,870 a month" in standing.headline(tables, Measures("days", "EUR", True))
    assert "taking €160 a day" in standing.headline(tables, Measures("days", "EUR", False))


def test_a_payments_log_shows_no_month_whose_churn_is_unknown_and_no_small_groups_revenue(tmp_path):
    rng, months = np.random.default_rng(4), pd.date_range("2023-01-10", "2024-12-10", freq=pd.DateOffset(months=1))
    rows = [
        (f"c{customer}", day.date(), 7777 if customer < 2 else 20, "Whale" if customer < 2 else "Small")
        for customer in range(400)
        for day in months[rng.integers(22) :][: 99 if customer < 2 else rng.geometric(0.08)]
    ]
    pd.DataFrame(rows, columns=["id", "paid", "amount", "plan"]).to_csv(tmp_path / "log.csv", index=False)
    data = {"path": tmp_path / "log.csv", "rows": "payments", "id": "id", "date": "paid", "revenue": "amount"}
    job = run_report(Config.model_validate({"data": data | {"as_of": "2024-12-31"}, "groups": ["plan"]}), tmp_path)
    assert "whose payment is overdue" in text_of(job, "headline")
    assert "to 30 November 2024" in text_of(job, "movements")
    assert not re.search("7,?777|15,?554", text_of(job))


def test_the_demos_offer_is_set_against_all_other_customers(demo):
    offer, tables = demo.tables().first("recommendations", action="offer"), demo.tables()
    listed = read_csv(demo.path("customers/at_risk.csv"))
    monthly = read_csv(demo.path("customers/recommended.csv")).query("action == 'offer'")["id"]
    assert (offer.level, offer.active) == ("Monthly", tables.first("forecast_groups", level="Monthly").active)
    others = listed[~listed["id"].isin(monthly)]
    chance = (others["churn_probability"] - others["chance_Payment failed"]).mean()
    assert offer.others_probability == pytest.approx(chance, rel=1e-3)
    assert f"So will {chance:.0%} of the others." in advice.why(offer, tables, MONTHS)
    assert "Failed payments aside, nobody is in two groups." in text_of(demo, "actions")


def test_churn_by_tenure_is_by_the_month_where_there_are_dates(demo, tmp_path):
    tables = with_changed(demo, tmp_path, "hazard_by_tenure", events=12, exposure=10.0, spike=False, early_peak=False)
    assert timing.tenure(tables, Measures("years", "", True)).startswith("Churn averages 10.0% a month")


def test_earlier_cohorts_include_the_small_ones(tmp_path):
    cohorts = {"cohort_text": ["2024-01", "2024-02", "2024-03", "2024-04"], "customers": [30, 10, 50, 5]}
    write_csv(tmp_path / "cohorts.csv", pd.DataFrame(cohorts | {"time": 1.0, "survival": [0.8, 0.4, 0.9, 0.2]}))
    text = standing.cohorts(Tables({"tables/cohort_retention.csv": tmp_path / "cohorts.csv"}), MONTHS)
    assert text == "The March 2024 cohort kept 90% after 1 month, and earlier cohorts 70%."


def test_movements_start_after_the_last_month_of_too_few_payers(demo, tmp_path):
    closing = demo.table("revenue_movements")["closing"]
    tables = with_changed(demo, tmp_path, "revenue_movements", closing=closing.mask(closing == closing.iloc[-4]))
    assert "in the 3 months to 30 June 2025" in standing.movements(tables, MONTHS)


def test_a_repeated_fact_is_in_no_table_of_ratios(tmp_path):
    frame = telecom(rows=600)
    frame["why"] = np.where(frame["churn"], np.where(frame.index % 2, "price", "moved"), "")
    keys = {
        "model": {"covariates": ["internet", "backup"], "reference": {"backup": "No"}},
        "groups": [],
        "forecast": {"method": "cox"},
    }
    job = run_report(config_of(frame, tmp_path, {"cause": "why"}, **keys), tmp_path)
    assert "No internet" in job.table("cause_coefficients")["level"].tolist()
    assert "No internet" not in text_of(job, "cause-tables") + text_of(job, "model")
    changed = job.table("cox_coefficients").rename(columns={"hazard_ratio": "current"})
    assert len(reasons.without_repeats(job.tables(), list(changed.itertuples()), "current")) == len(changed) - 1


@pytest.mark.parametrize("rows", [60, 600])
def test_a_price_in_the_model_does_not_show_what_the_largest_account_pays(tmp_path, rows):
    frame = subscribers(rows).assign(price=np.resize([10.0, 20.0, 30.0, 40.0], rows))
    frame.loc[0, "price"] = 777.0
    config = config_of(frame, tmp_path, {"revenue": "price"}, model={"covariates": ["price"]})
    job = run_steps(config, tmp_path, "read_data", "fit_cox", "check_form")
    assert job.table("functional_form_bins")["rows"].min() >= 5
    assert job.table("functional_form_smooth")["value"].max() == 40


def test_inexact_times_get_curves_and_a_word_on_what_is_left_out(tmp_path):
    rng = np.random.default_rng(6)
    leaves, checks = rng.exponential(12, 300), 3 * rng.integers(1, 8, 300)
    seen = np.minimum(leaves // 3 * 3, checks)
    frame = pd.DataFrame({"tenure": seen, "gone": np.where(leaves < checks, seen + 3, np.nan)})
    job = run_report(config_of(frame, tmp_path, {"event": None, "gone_by": "gone"}), tmp_path)
    assert "(Turnbull)" in text_of(job, "headline")
    assert "the forecast and the action list, which need exact times, are left out" in text_of(job, "headline")
    assert not re.search("Kaplan|Number at risk|Whom do we call", text_of(job))


def test_a_stay_unlike_the_curves_is_set_beside_it(demo, tmp_path):
    past = demo.table("survival_summary")["rmst"][0]
    notes = [
        outlook.lifetime_basis(with_changed(demo, tmp_path, "lifetime_value", expected_lifetime=stay), MONTHS)
        for stay in (past, past / 2)
    ]
    assert ["past customers stayed" in note for note in notes] == [False, True]
    assert MONTHS.about(past) in notes[1]
    assert "higher churn" in notes[1]


def test_those_who_left_twice_are_counted_as_departures(tmp_path):
    write_csv(tmp_path / "data.csv", pd.DataFrame({"active": [2], "events": 9, "as_of_text": "2024-05-31"}))
    write_csv(tmp_path / "counts.csv", pd.DataFrame({"item": ["returns"], "value": 6}))
    write_csv(tmp_path / "curve.csv", pd.DataFrame({"variable": [""], "median": 3}))
    files = {"data_summary.csv": "data.csv", "reconciliation.csv": "counts.csv", "survival_summary.csv": "curve.csv"}
    tables = Tables({name: tmp_path / file for name, file in files.items()})
    assert standing.key_figures(tables, MONTHS)[0].note == "9 departures and 6 returns so far"


@pytest.mark.parametrize(("churned", "start"), [(14, "14 have left so far in May 2024"), (3, "Churn ran at 2.0% in")])
def test_a_surge_in_the_unfinished_month_is_not_passed_over(tmp_path, churned, start):
    months = {"month_text": [f"2024-0{number}" for number in range(1, 6)], "partial": [False] * 4 + [True]}
    counts = {"churned": [2] * 4 + [churned], "exposure": [100] * 4 + [50], "rate": [0.02] * 4 + [churned / 50]}
    write_csv(tmp_path / "months.csv", pd.DataFrame(months | counts))
    assert standing.calendar(Tables({"calendar_churn.csv": tmp_path / "months.csv"})).startswith(start)

"""Headlines against simulations whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from survpipe.config.source import Data
from survpipe.data.tables import Tables, write_csv
from survpipe.report.findings import causes, footing, reasons, standing, timing, trust
from survpipe.report.measures import Measures
from survpipe.stats.curves.hazard import peaks_at_start
from tests.pipeline import config_of, run_steps

MONTHS = Measures("months", "", False)


def run(frame, folder, data=None, **keys):
    config = config_of(frame, folder, data, **keys)
    return run_steps(config, folder, "read_data", "estimate_curves", "time_churn").tables()


def written(folder, **frames):
    for name, frame in frames.items():
        write_csv(folder / f"{name}.csv", pd.DataFrame(frame))
    return Tables({f"tables/{name}.csv": folder / f"{name}.csv" for name in frames})


def cohort(hazards, size):
    """Just so many leave in each month, and the others are seen to the end."""
    leavers = np.round(-np.diff(size * np.cumprod(np.r_[1, 1 - np.array(hazards)]))).astype(int)
    tenure = np.r_[np.repeat(np.arange(len(hazards)) + 1, leavers), np.full(size - leavers.sum(), len(hazards))]
    return pd.DataFrame({"tenure": tenure, "churn": (np.arange(size) < leavers.sum()).astype(int)})


def capped(first_month):
    """A flag that has nothing to do with tenure, so the rate soars where tenures end."""
    rng = np.random.default_rng(0)
    tenure = np.r_[np.ones(first_month), rng.exponential(25, 5000).clip(max=71) // 1 + 1]
    return pd.DataFrame({"tenure": tenure, "churn": (rng.random(len(tenure)) < 0.3).astype(int)})


@pytest.mark.parametrize(
    ("hazards", "claim"),
    [
        (
            [0.05] + [0.02] * 4 + [0.01] * 31,
            "5.0% a month up to a tenure of 1 month, then 2.0% up to 5 months, and 1.0%",
        ),
        ([0.06] + [0.03] * 35, "6.0% a month up to a tenure of 1 month, and 3.0% after that."),
        ([0.03] * 4 + [0.01] * 32, "falls with tenure, from 3.0% a month in the first 4 months to 1.0% after that."),
    ],
)
def test_a_break_in_the_rate_is_placed_where_it_is(tmp_path, hazards, claim):
    assert claim in timing.tenure(run(cohort(hazards, 10_000), tmp_path), MONTHS)


def test_a_tall_last_bar_hides_a_first_month_only_if_it_is_real(tmp_path):
    assert timing.tenure(run(capped(400), tmp_path), MONTHS).startswith("Churn peaks at the very start")
    events, exposure = np.array([300, 100, 100, 60]), np.array([5000.0, 4000, 3500, 100])
    assert not peaks_at_start(events, exposure, stayers=np.array([700, 400, 3300, 40]))


def test_a_wide_first_bin_does_not_hide_the_first_month(tmp_path):
    tables = run(cohort([0.05] + [0.005] * 47, 300), tmp_path)
    assert "5.0% a month up to a tenure of 1 month" in timing.tenure(tables, MONTHS)
    assert tables["hazard_by_tenure"]["end"][1] > 2


def test_a_steady_rate_seldom_gets_a_break():
    rng, exposure = np.random.default_rng(1), np.linspace(2000, 100, 40)
    bins = pd.DataFrame({"exposure": exposure, "stayers": np.nan})
    steps = [timing._step(bins.assign(events=rng.poisson(0.01 * exposure))) for _ in range(300)]
    assert np.mean([step is not None for step in steps]) < 0.03


def test_a_median_at_the_cap_is_in_doubt_but_one_at_a_cliff_is_not(tmp_path):
    frame = capped(400)
    frame.loc[frame["tenure"] > 46, "tenure"] = 46
    assert "in doubt" in standing.retention(run(frame, tmp_path / "cap"), MONTHS)
    cliff = run(cohort([0.01] * 11 + [0.6] + [0.01] * 3, 1000), tmp_path / "cliff")
    assert standing.retention(cliff, MONTHS) == "Half of customers have left by a tenure of 12 months."


def test_the_median_of_a_level_is_in_doubt_only_if_few_have_left(tmp_path):
    new = pd.DataFrame({"tenure": [1, 2] * 20 + [3], "churn": [0] * 40 + [1]})
    plans = {"Basic": cohort([0.02] * 30, 1000), "Pass": cohort([0.03, 0.03, 1], 400), "New": new}
    tables = run(pd.concat(rows.assign(plan=plan) for plan, rows in plans.items()), tmp_path, groups=["plan"])
    levels = tables.records("survival_summary", variable="plan")
    assert [row.level for row in levels if timing.is_doubtful_median(tables, row)] == ["New"]


def test_two_levels_are_compared_where_enough_have_left(tmp_path):
    plans = {"Basic": [0.01] * 12 + [0.08] * 12, "Plus": [0.0] * 12 + [0.02] * 12}
    frame = pd.concat(cohort(hazards, 60).assign(plan=plan) for plan, hazards in plans.items())
    tables = run(frame, tmp_path, groups=["plan"], horizons=[6, 24])
    assert reasons.group(tables, "plan", MONTHS).startswith("After 24 months")


@pytest.mark.parametrize(("events", "claim"), [([198, 196], "No cause clearly leads"), ([250, 150], "“Price” leads")])
def test_a_cause_leads_only_beyond_chance(tmp_path, events, claim):
    counts = {"cause": ["Price", "Moved"], "events": events, "share": np.divide(events, sum(events))}
    assert causes.commonest(written(tmp_path, causes=counts | {"pooled": 0, "kind": "other"})).startswith(claim)


@pytest.mark.parametrize(("leavers", "named"), [(2, 0), (40, 2)])
def test_ratios_by_cause_need_more_than_a_handful_of_leavers(tmp_path, leavers, named):
    ratio, margin = np.array([0.12, 2.0]), np.exp(1.96 * np.sqrt(1 / np.array([leavers, 14]) + 1 / 80))
    term = {"variable": "plan", "level": "Free", "period_start": np.nan, "status": "ok", "kind": "level"}
    ratios = term | {"hazard_ratio": ratio, "lower": ratio / margin, "upper": ratio * margin}
    test = {"variable": ["plan"], "verdict": "clear", "p_value": 0.001, "chi_square": 11.0}
    assert len(causes.most_different(written(tmp_path, cause_coefficients=ratios, cause_contrasts=test))) == named


def test_an_absurd_ratio_is_no_headline(tmp_path):
    tables = written(tmp_path, model_doubts={"doubt": ["absurd"], "variable": ["plan"]})
    assert reasons.hazard_ratios(tables, MONTHS) == "The ratios for plan are too extreme to rely on."


def test_a_rival_with_a_closer_total_is_explained(tmp_path):
    methods = {"method": ["flexible", "cox"], "trials": 3, "mean_error": [1.06, 0.46], "chosen": [True, False]}
    trials = {"method": ["flexible", "cox"] * 3, "brier": [0.08, 0.09, 0.11, 0.12, 0.14, 0.09]}
    assert "in 1 of 3 trials" in trust.closer_rival(
        written(tmp_path, forecast_methods=methods, forecast_backtests=trials)
    )


@pytest.mark.parametrize("first", [0, 1])
def test_retention_in_whole_years_says_whom_it_counts(tmp_path, first):
    frame = cohort([0.1] * 8, 1000).assign(tenure=lambda it: it["tenure"] - 1 + first)
    tables = run(frame, tmp_path, {"time_unit": "years"}, horizons=[1, 5])
    notes = " ".join(footing.notes(tables, Measures("years", "", False), Data()))
    assert ("the 10.0% who left at a tenure of 0" in notes and "90.0% lasted the full 1 year" in notes) == (first == 0)

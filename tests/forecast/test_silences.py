"""The forecast of a log of visits knows how long each customer has been silent."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

from survpipe.config.reader import load_config
from survpipe.data.customers import Customers
from survpipe.data.rewind import rewound
from survpipe.forecast.after_silence import given_silence
from survpipe.forecast.cox.forecaster import CoxForecaster
from survpipe.forecast.scoring import score
from survpipe.forecast.silences import PastSilences, days_silent
from survpipe.forecast.totals import churner_limits
from survpipe.ingest import read_customers
from survpipe.report.findings import advice, standing, timing
from survpipe.report.measures import Measures
from survpipe.workflow.stored_forecast import load_forecast
from tests.forecast.test_from_files import calculated, listed, run
from tests.forecast.visitors import DATA, GRACE, TODAY, time_to_churn, visits
from tests.pipeline import run_steps

LOG = visits(2500, seed=0)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    config = f"data: {{{DATA}}}\ngroups: [plan]\nforecast: {{horizon: 1}}"
    folder = tmp_path_factory.mktemp("visits")
    return run_steps(run(folder, {"visits.csv": LOG[LOG["day"] <= TODAY]}, config).config, folder, "estimate_curves")


def read(folder, log, data=DATA, more=""):
    log.to_csv(folder / "visits.csv", index=False)
    (folder / "churn.yaml").write_text(f"data: {{{data}}}\n{more}")
    config = load_config(folder / "churn.yaml")
    return read_customers(config).customers, config


@pytest.mark.parametrize("method", ["flexible", "cox"])
@pytest.mark.parametrize(("months", "least_auc"), [(1, 0.96), (4, 0.75)])
def test_the_total_the_ranking_and_the_stay_match_what_followed(job, method, months, least_auc):
    forecast = load_forecast(job)
    forecaster, active = forecast.forecaster, forecast.active
    if method == "cox":
        forecaster = given_silence(CoxForecaster.fit(job.customers, job.config, None), job.customers, 1)
    time, chance = time_to_churn(LOG, active), forecaster.chances(active, months).probability
    total, lower, upper = churner_limits(forecaster, active, months)
    assert lower <= (time <= months).sum() <= upper < 1.12 * total
    assert roc_auc_score(time <= months, chance) > least_auc - 0.03 * (method == "cox")
    stay, _, variance = forecaster.remaining(active, months, 0)
    assert stay.mean() == pytest.approx(np.minimum(time, months).mean(), rel=0.03)
    assert variance.mean() == pytest.approx(np.mean((np.minimum(time, months) - stay) ** 2), rel=0.25)


def test_the_time_that_remains_is_the_area_under_the_path(job):
    forecast, times = load_forecast(job), np.arange(0.005, 4, 0.01)
    some = forecast.active.take(slice(None, None, 20))
    forecaster = replace(forecast.forecaster, usual=CoxForecaster.fit(job.customers, job.config, None))
    staying = 1 - forecaster.path(some, list(times))
    areas = [staying.sum(axis=0) / 100, np.exp(-0.1 * times) @ staying / 100]
    assert_allclose(forecaster.remaining(some, 4, 0.1)[:2], areas, rtol=0.005, atol=0.005)


def test_the_list_holds_nobody_at_risk_who_cannot_leave_in_time(job):
    table = listed(job)
    seen = LOG[LOG["day"] <= TODAY].groupby("id")["day"].max()[table["id"].astype(int)].to_numpy()
    assert (pd.to_datetime(table["last_seen"]) == seen).all()
    silent, chance = (TODAY - seen.astype("datetime64[D]")).astype(int), table["churn_probability"]
    assert not chance[silent < GRACE - 31].any() and not table["risk_factors_text"][silent < GRACE - 31].any()
    assert (chance[silent > GRACE - 28] > 0).all() and chance[silent == GRACE].min() == 1
    assert table["risk_factors_text"][:50].str.match("Last seen on|Seen only on").all()
    assert_allclose(score(job.build, job.build / "visits.csv")[0]["churn_probability"], chance)


def test_the_backtests_beat_the_trailing_rate_and_the_silent_are_to_be_won_back(job):
    brier = job.table("forecast_methods").set_index("method")["brier"]
    assert max(brier["flexible"], brier["cox"]) < brier["trailing"] / 2
    first, silent = job.tables().first("recommendations"), days_silent(load_forecast(job).active)
    whom = f"{np.count_nonzero(silent > 22)} customers who are over halfway to 45 days of silence."
    assert advice.whom(first, Measures.of(job.config)) == whom


def test_the_page_does_not_take_the_rule_for_a_finding(job):
    tables, measures = job.tables(), Measures.of(job.config)
    assert not job.table("hazard_by_tenure")["spike"].any()
    assert timing.tenure(tables, measures).startswith(("From a tenure of 2 months on", "Churn falls with tenure"))
    assert "in the first" not in timing.tenure(tables, measures)
    assert "all who came only once" in timing.tenure_caption(tables, measures)
    assert standing.retention(tables, measures).endswith("45 days of silence included.")
    months = job.table("calendar_churn")  # the log opens on 9 November 2023, so nobody can leave before Christmas
    assert months["month_text"][~months["partial"]].iloc[0] == "2024-01"


def test_an_earlier_day_knows_only_the_visits_up_to_it(tmp_path):
    log, day = LOG[(LOG["id"] < 300) & (LOG["day"] <= TODAY)], TODAY - 100
    earlier = DATA.replace(str(TODAY), str(day))
    tables = [
        read(tmp_path, log[log["day"] <= day], earlier)[0],
        read(tmp_path, log, earlier + ", backdated: true")[0],
        rewound(read(tmp_path, log)[0], day),
    ]
    known = []
    for each in tables:
        active, past = each.take(each.is_active()), PastSilences.of(each, 1)
        silences = zip(each.id[past.row], past.day, past.habit, past.length, strict=True)
        known.append((dict(zip(active.id, days_silent(active), strict=True)), sorted(silences)))
    assert known[0] == known[1] == known[2] and len(known[0][1]) > 1000


def test_each_past_silence_has_the_columns_of_its_own_day_also_in_a_stored_part(tmp_path):
    log = LOG[(LOG["id"] < 300) & (LOG["day"] <= TODAY)].sample(frac=1, random_state=1)
    log["plan"] = np.random.default_rng(1).choice(["basic", "plus"], len(log))
    customers, _ = read(tmp_path, log, more="groups: [plan]\nmodel: {trusted: [plan]}")
    customers.take(customers.customer % 2 == 0).write(tmp_path / "part.parquet")
    part = Customers.read(tmp_path / "part.parquet")
    past = PastSilences.of(part, 1)
    log = log[log["id"].astype(str).isin(part.id)].sort_values(["id", "day"])
    log["length"] = (log.groupby("id")["day"].shift(-1) - log["day"]).dt.days.fillna(99).clip(upper=GRACE + 1)
    log = log[log["day"] < TODAY - GRACE]
    found = zip(part.id[past.row].astype(int), past.day, part.labels["plan"][past.row], past.length, strict=True)
    assert sorted(found) == sorted(log.itertuples(index=False, name=None))


def test_without_any_grace_everyone_leaves_tomorrow(tmp_path):
    log = LOG[(LOG["id"] < 300) & (LOG["day"] <= TODAY)]
    customers, config = read(tmp_path, log, DATA.replace(f"days: {GRACE}", "days: 0"))
    customers = replace(customers, older_than_log=None)
    forecaster = given_silence(CoxForecaster.fit(customers, config, None), customers, 1)
    assert forecaster.chances(customers.take(customers.is_active()), 0.1).probability.min() == 1


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_calculator_counts_even_months(tmp_path):
    config = f"data: {{{DATA}, time_unit: weeks}}\ngroups: [plan]"
    job = run(tmp_path, {"visits.csv": LOG[LOG["day"] <= TODAY]}, config)
    forecast = load_forecast(job)
    expected = [forecast.forecaster.usual.chances(forecast.active, horizon).probability for horizon in (2.5, 55)]
    assert_allclose(calculated(job, forecast.active), expected, rtol=1e-8)


def test_a_silence_of_90_days_is_over_within_three_months(tmp_path):
    _, config = read(tmp_path, LOG[LOG["day"] <= TODAY], DATA.replace(f"grace_days: {GRACE}", "grace_days: 90"))
    tables = run_steps(config, tmp_path, "read_data", "time_churn").tables()
    assert timing.tenure(tables, Measures.of(config)).startswith("From a tenure of 3 months on")

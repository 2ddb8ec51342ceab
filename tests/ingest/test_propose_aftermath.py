"""What follows from tenure or from leaving is told from honest drivers, by its values and by its looks."""

import numpy as np
import pandas as pd
import pytest
import yaml

from survpipe.data.customers import Customers, Facts
from survpipe.ingest.propose.aftermath import Aftermath
from tests.ingest.proposals import bills, business, proposal, unedited
from tests.ingest.test_leaks import World


def sign(world, x, is_agreed=False):
    numbers, labels = ({}, {"x": pd.Categorical(x)}) if x.dtype.kind in "UO" else ({"x": x * 1.0}, {})
    rows = np.arange(world.n)
    customers = Customers(
        Facts([], [], 1), pd.Series(rows), rows, rows, world.t, world.e, numbers=numbers, labels=labels
    )
    return Aftermath(customers, customers).sign_in("x", is_agreed, changes=False)


LATER = {
    "ever upgraded": (lambda w: w.rng.exponential(100, w.n) < w.t, "goes with tenure"),
    "a noisy total": (lambda w: w.rng.poisson(w.rng.gamma(0.4, 1, w.n) * (w.t + 15)), "goes with tenure"),
    "current age": (lambda w: np.floor(18 + 50 * w.u + w.t / 3), "goes with tenure"),
    "blurred bands": (lambda w: np.array(list("abc"))[np.digitize(w.t + 9 * w.z, [10, 30])], "goes with tenure"),
    "rated at a first ticket": (lambda w: np.where(w.rng.exponential(30, w.n) < w.t, w.z, np.nan), "being blank goes"),
    "mostly switched off on leaving": (lambda w: w.u < np.where(w.e, 0.1, 0.85), "too stark"),
    "idle days": (lambda w: w.z + 1.6 * w.e, "too good"),
    "often cleared on leaving": (lambda w: np.where(w.u < np.where(w.e, 0.4, 0.1), np.nan, w.z), "blank for"),
    "a rare level of leavers": (lambda w: np.where(w.e & (w.u < 0.02), "a", "b"), "customers with 'a' churned"),
}


@pytest.mark.parametrize(("column", "words"), LATER.values(), ids=LATER)
def test_values_show_what_came_later(column, words):
    world = World(0, 3000)
    assert words in sign(world, column(world))


HONEST = {
    "flag": (lambda w: w.u < 0.3, lambda w: 1.1 * (w.u < 0.3), False),
    "amount": (lambda w: w.z, lambda w: 0.6 * w.z, False),
    "levels": (lambda w: (w.u * 5).astype(int).astype(str), lambda w: 0.3 * np.floor(w.u * 5), False),
    "contract": (lambda w: np.where(w.u < 0.5, "monthly", "annual"), lambda w: np.where(w.u < 0.5, 1.5, -1.5), True),
    "price": (lambda w: w.fee, lambda w: w.fee / 20 - 3, True),
}


@pytest.mark.parametrize(("column", "risk", "is_agreed"), HONEST.values(), ids=HONEST)
def test_honest_drivers_show_no_sign(column, risk, is_agreed):
    for seed, n in enumerate((400, 5000)):
        for follow_up in ((0, 60), (12, 36), (24, 24)):
            world = World(seed, n, risk, follow_up)
            assert sign(world, column(world), is_agreed) is None, (n, follow_up)
    tiny = [World(seed, 60, risk, (12, 36)) for seed in range(30)]
    assert sum(bool(sign(world, column(world), is_agreed)) for world in tiny) <= 3


def test_a_driver_stays_where_tenures_ignore_the_risk():
    world = World(0, 5000)
    world.e = world.u < 1 / (1 + np.exp(-0.8 * world.z))
    assert sign(world, world.z) is None


def test_names_and_levels_settle_what_values_cannot(tmp_path):
    rng, rows = np.random.default_rng(0), business(size=1500)
    later = ["DaysSinceLastLogin", "nps", "auto_renew", "logins30d", "projects_created", "current_plan", "risk_band"]
    early = ["credit_score", "marital_status", "support_plan", "balance_at_signup", "num_products", "height"]
    columns = {name: rng.integers(1, 4, len(rows)) for name in later + early}
    columns |= {"kind": rng.choice(["At risk", "Other"], len(rows)), "widgets": rng.poisson(2, len(rows))}
    amounts = {"deductible": 250 * rng.integers(0, 6, len(rows)), "distance_km": rng.integers(0, 20, len(rows))}
    columns, early = columns | amounts, [*early, *amounts]
    config = yaml.safe_load(text := proposal(tmp_path, rows.assign(**columns)))
    assert set(config["model"]["covariates"]) == {"plan", *early}
    assert set(config["groups"]) <= {"plan", *early}
    assert "put it back" in text


def test_usage_in_snapshots_stays_if_each_row_has_its_own(tmp_path):
    rng, rows = np.random.default_rng(0), bills(business())
    rows = rows[["who", "plan"]].assign(month=rows.start.dt.to_period("M").dt.start_time)
    rows = rows.assign(logins=rng.poisson(9, len(rows)), risk_score=rng.random(len(rows)))
    config = unedited(tmp_path, rows.assign(avg_logins=rows.groupby("who").logins.transform("mean")))[0]
    assert (config.data.rows, config.model.covariates) == ("snapshots", ["plan", "logins"])


def test_a_term_that_caps_the_tenure_is_no_driver():
    world = World(0, 3000)
    is_capped = world.u < 0.4
    world.t, world.e = world.rng.uniform(0, np.where(is_capped, 10, 25)), world.rng.random(world.n) < 0.1
    assert "only through the tenures" in sign(world, np.where(is_capped, "T10", "Life"), is_agreed=True)

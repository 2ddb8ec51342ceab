import numpy as np
import pandas as pd
import pytest

from survpipe.data.customers import Customers, Facts
from survpipe.ingest.checks import leaks
from survpipe.ingest.simulation import simulate
from tests.ingest.reading import DURATIONS, read, refusal, saved


class World:
    """Customers whose churn depends on `risk` alone."""

    def __init__(self, seed, n, risk=None, follow_up=(0, 60)):
        self.rng, self.n = np.random.default_rng(seed), n
        self.z, self.u, self.fee = self.rng.normal(size=n), self.rng.random(n), self.rng.uniform(20, 120, n)
        leaves = self.rng.exponential(1 / (0.03 * np.exp(risk(self) if risk else np.zeros(n))))
        last_seen = self.rng.uniform(*follow_up, n)
        self.t, self.e = np.ceil(np.minimum(leaves, last_seen)), leaves <= last_seen

    def evidence(self, x):
        numbers, labels = ({}, {"x": pd.Categorical(x)}) if x.dtype.kind in "UO" else ({"x": x * 1.0}, {})
        rows = np.arange(self.n)
        customers = Customers(
            Facts([], [], 1), pd.Series(rows), rows, rows, self.t, self.e, None, self.fee, None, numbers, labels
        )
        return leaks.find_leaks(customers, ["x"], seed=1).get("x")


LEAKS = {
    "lifetime spend": (lambda w: w.fee * w.t * w.rng.normal(1, 0.05, w.n), "the revenue times tenure"),
    "spend with a set-up fee": (lambda w: 900 + w.fee * w.t, "the revenue times tenure"),
    "lifetime logins": (lambda w: w.rng.poisson(w.rng.gamma(2, 2, w.n) * w.t), "accumulates"),
    "few lifetime tickets": (lambda w: w.rng.poisson(0.1 * w.t), "accumulates"),
    "spend with refunds": (lambda w: np.where(w.u < 0.03, -20, w.rng.uniform(20, 120, w.n) * w.t), "with tenure"),
    "spend as a debit": (lambda w: -w.rng.uniform(20, 120, w.n) * w.t, "with tenure"),
    "standardised spend": (lambda w: (w.rng.uniform(20, 120, w.n) * w.t - 1300) / 1200, "with tenure"),
    "logarithm of logins": (lambda w: np.log1p(w.rng.poisson(w.rng.gamma(4, 2, w.n) * w.t)), "accumulates"),
    "spend of tiny and huge accounts": (lambda w: np.exp(2 * w.z) * w.t, "accumulates"),
    "days in role": (lambda w: np.floor(w.u * w.t * 30.4), "bounded"),
    "months since a change": (lambda w: np.minimum(w.t, np.ceil(w.rng.exponential(10, w.n))), "bounded"),
    "months of experience": (lambda w: w.t + (w.u > 0.2) * w.rng.integers(1, 120, w.n), "includes the tenure"),
    "shifted tenure": (lambda w: 5000 - w.t, "another form"),
    "tenure band": (lambda w: np.where(w.t > 12, "old", "new"), "bands"),
    "label": (lambda w: np.where(w.e, "gone", "here"), "by its value"),
    "label with errors": (lambda w: w.e ^ (w.u < 0.02), "by its value"),
    "current revenue": (lambda w: np.where(w.e, 0, w.fee), "by its value"),
    "score made afterwards": (lambda w: np.where(w.e, 65 + 35 * w.u, 80 * w.u), "by its value"),
    "reason or none": (lambda w: np.where(w.e & (w.u < 0.6), np.where(w.z > 0, "price", "moved"), "-"), "by its value"),
    "reason, often blank": (lambda w: np.where(w.e & (w.u < 0.4), "price", None), "being blank"),
    "reason, also of those on notice": (
        lambda w: np.where(w.u < np.where(w.e, 0.7, 0.03), "price", None),
        "being blank",
    ),
    "rare reason or none": (lambda w: np.where(w.e & (w.u < 0.2), "price", "none"), "by its value"),
    "switched off on leaving": (lambda w: np.where(~w.e & (w.u < 0.6), "on", "off"), "nobody churned"),
    "next invoice": (lambda w: np.where(w.e, np.nan, w.fee), "being blank"),
}


@pytest.mark.parametrize("name", LEAKS)
@pytest.mark.parametrize("n", [400, 3000])
def test_leaks_are_found(name, n):
    column, words = LEAKS[name]
    world = World(0, n)
    assert words in (world.evidence(column(world)) or "")


HONEST = {
    "contract": (lambda w: np.where(w.u < 0.5, "monthly", "annual"), lambda w: np.where(w.u < 0.5, 1.5, -1.5)),
    "flag": (lambda w: w.u < 0.5, lambda w: np.where(w.u < 0.5, -1.5, 1.5)),
    "term": (lambda w: np.array([1, 12, 24])[(3 * w.u).astype(int)], lambda w: 2 - 2 * np.floor(3 * w.u)),
    "strong score": (lambda w: w.z, lambda w: 2 * w.z),
    "heavy-tailed usage": (lambda w: np.exp(2 * w.z), lambda w: -1.4 * w.z),
    "satisfaction": (lambda w: 100 * w.u, lambda w: 2 - 4 * w.u),
    "age": (lambda w: 18 + 50 * w.u + w.t / 12, None),
    "income": (lambda w: 3000 + 80 * w.t + w.rng.gamma(2, 700, w.n), None),
    "small count": (lambda w: np.minimum(w.rng.poisson(0.7, w.n), w.t), None),
    "rare level without churn": (lambda w: np.where(~w.e & (w.u < 0.01), "staff", "other"), None),
    "often blank": (lambda w: np.where(w.u < 0.3, np.nan, w.z), None),
    "many levels": (lambda w: (w.u * 25).astype(int).astype(str), None),
    "constant": (lambda w: np.ones(w.n), None),
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_predictors_pass(name):
    column, risk = HONEST[name]
    for seed, n in enumerate((15, 60, 300, 3000)):
        for follow_up in ((0, 60), (12, 36), (24, 24)):
            world = World(seed, n, risk, follow_up)
            assert world.evidence(column(world)) is None, (n, follow_up)


def test_a_risk_that_sorts_the_outcomes_but_shortens_stays_is_no_label():
    world = World(0, 1000)
    monthly = np.arange(1000) < 500
    world.e = monthly ^ (np.arange(1000) % 50 == 0)
    assert "by its value" in world.evidence(monthly)
    world.t = np.where(monthly, np.ceil(world.t / 4), world.t)
    assert world.evidence(monthly) is None


def test_a_fixed_term_does_not_include_the_tenure():
    world = World(0, 2000)
    term = world.rng.integers(6, 37, world.n)
    world.t, world.e = np.minimum(world.t, term), world.e | (world.t >= term)
    assert world.evidence(term) is None


def test_one_amount_at_which_everybody_left_is_judged_like_a_level():
    world = World(0, 3000)
    gone = world.e & (world.u < 0.2)
    assert "by its value" in world.evidence(np.where(gone, 0, world.fee))


def test_a_leak_is_refused_unless_trusted(tmp_path, monkeypatch):
    monkeypatch.setattr(leaks, "SAMPLE_SIZE", 300)
    world = World(0, 600)
    frame = pd.DataFrame({"id": range(600), "tenure": world.t, "churn": world.e, "x": world.fee * world.t})
    path = saved(tmp_path, frame)
    assert "model.trusted" in refusal(path, model={"covariates": "x"})
    column = read(path, model={"covariates": "x", "trusted": "x"}).tables["data_columns"].iloc[-1]
    assert column["trusted"]
    assert "with tenure" in column["leak_text"]


def test_a_history_may_sum_up_the_past_but_not_the_future(tmp_path):
    frame = simulate(600, 1, "plan_changes").customers.rename(columns={"customer_id": "id"})
    customer = frame.groupby("id")
    frame["spent_before"] = frame["entry"] * frame["monthly_charges"]
    frame["spent_by_the_end"] = frame["tenure"] * frame["monthly_charges"]
    frame["spent_ever"] = customer["tenure"].transform("max") * frame["monthly_charges"]
    frame["ever_left"] = customer["churn"].transform("max")
    names = ["service_plan", "monthly_charges", *frame.columns[-4:]]
    reading = read(
        saved(tmp_path, frame), DURATIONS | {"entry": "entry"}, model={"covariates": names, "trusted": names}
    )
    columns = reading.tables["data_columns"]
    assert list(columns["variable"][columns["leak_text"] != ""]) == ["spent_by_the_end", "spent_ever", "ever_left"]

"""The calculator as a reader uses it."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from survpipe.data.artefacts import SIMULATED
from survpipe.data.tables import read_csv
from tests.pipeline import config_of, run_report


@pytest.fixture(scope="module")
def export():
    """Nobody has security without internet, or pays much without it. One account pays far more than the rest."""
    rng, rows = np.random.default_rng(2), 800
    internet = np.resize(["fibre", "none"], rows)
    security = np.where(internet == "fibre", rng.choice(["on", "off"], rows), "off")
    fee = np.where(internet == "fibre", rng.uniform(50, 110, rows), rng.uniform(18, 26, rows)).round(2)
    fee[0], leaves = 187.35, rng.exponential(np.where(internet == "fibre", 15, 45))
    seen = rng.uniform(1, 30, rows)
    outcome = {"tenure": np.minimum(leaves, seen).round(1), "churn": (leaves < seen).astype(int)}
    return pd.DataFrame({"id": np.arange(rows), "internet": internet, "security": security, "fee": fee, **outcome})


@pytest.fixture(scope="module")
def job(export, tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("form"), {"covariates": ["internet", "security", "fee"]}
    return run_report(config_of(export, folder, {"id": "id"}, model=model, horizons=[6]), folder)


@pytest.fixture
def page(visit, job):
    page = visit(job, viewport={"width": 390, "height": 500})
    page.locator("#calculator summary").click()
    return page


def enter(page, **values):
    """Describes customer A, and returns the result."""
    customer = page.get_by_role("group", name="Customer A")
    for name, value in values.items():
        field = customer.get_by_label(name)
        field.select_option(value) if name in ("internet", "security") else field.fill(str(value))
    return page.locator("output").first


def test_it_gives_the_action_lists_number(page, job, export):
    for row in read_csv(job.folder / "customers/at_risk.csv").iloc[::120].itertuples():
        customer = export.loc[int(row.id)]
        result = enter(page, **customer[["internet", "security", "fee", "tenure"]]).locator("strong")
        assert float(result.get_attribute("data-probability")) == approx(row.churn_probability, rel=1e-4)


def test_it_gives_the_lists_number_with_dates_and_contracts_too(visit, demo):
    page = visit(demo, unfolded=True)
    form = page.get_by_role("group", name="Customer A")
    latest = pd.read_parquet(demo.folder / SIMULATED).groupby("Customer id").last()
    for row in read_csv(demo.folder / "customers/at_risk.csv").query("scheduled_end == ''").iloc[::700].itertuples():
        customer = latest.loc[int(row.id)]
        for name in ("Plan", "Channel", "Payment method", "Contract"):
            form.get_by_label(name).select_option(customer[name])
        form.get_by_label("billing interval").select_option(index=int(customer["Contract"] == "Annual"))
        result = enter(page, Seats=customer["Seats"], Tenure=row.tenure).locator("strong")
        assert float(result.get_attribute("data-probability")) == approx(row.churn_probability, rel=1e-3, abs=1e-6)


def test_it_starts_with_a_risky_and_a_safe_customer_who_exist(page):
    risky, safe = (float(each.get_attribute("data-probability")) for each in page.locator("output strong").all())
    assert risky > 1.5 * safe
    assert "No customer" not in page.inner_text(".results")


def test_it_names_the_field_that_is_wrong(page):
    assert "“fee” needs a number." in enter(page, fee="").inner_text()
    assert "“Tenure so far (months)” cannot be negative." in enter(page, fee=60, tenure=-1).inner_text()
    assert page.locator("[aria-invalid=true]").count() == 1


def test_it_says_when_nobody_has_the_combination(page):
    result = enter(page, internet="none", security="on", fee=20)
    assert "No customer has internet “none” with security “on”" in result.inner_text()
    assert "No customer has internet “none” with fee 100" in enter(page, security="off", fee=100).inner_text()
    assert "No customer has fee 900" in enter(page, internet="fibre", fee=900).inner_text()


def test_no_real_customer_is_out_of_range_and_none_is_quoted(page, export):
    for row in export.sort_values("fee").iloc[[0, -1]].itertuples():
        assert "No customer" not in enter(page, internet=row.internet, security=row.security, fee=row.fee).inner_text()
    assert "187.35" not in page.content()


def test_the_result_stays_in_view(page):
    page.get_by_label("Look ahead").scroll_into_view_if_needed()
    box = page.locator("output").first.bounding_box()
    assert 0 <= box["y"] < 500 - box["height"]

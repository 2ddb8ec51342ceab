"""The page in real Chromium."""

import numpy as np
import pytest
from pytest import approx

from survpipe.forecast.cox.extended import ExtendedModel
from survpipe.workflow.stored_model import load_model
from tests.report.pages import ODD_COLUMN, ODD_LEVELS

PHONE = {"width": 390, "height": 844}
UNFOLD = "document.querySelectorAll('details').forEach((details) => (details.open = true))"


@pytest.fixture(params=["demo", "odd"])
def job(request):
    return request.getfixturevalue(request.param)


def test_nothing_overflows_on_a_phone(visit, job):
    page = visit(job, viewport=PHONE)
    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_no_text_is_cut_off_at_the_edge_of_a_figure(visit, job):
    page = visit(job)
    page.evaluate(UNFOLD)
    outside = """[...document.querySelectorAll('svg text')].filter((text) => {
        const own = text.getBoundingClientRect(), frame = text.closest('svg').getBoundingClientRect();
        const across = Math.max(frame.left - own.left, own.right - frame.right);
        return Math.max(across, frame.top - own.top, own.bottom - frame.bottom) > 2;
    }).map((text) => text.closest('svg').firstElementChild.textContent + ': ' + text.textContent)"""
    assert page.evaluate(outside) == []


def test_the_findings_fit_the_first_screen(visit, demo):
    box = visit(demo, viewport={"width": 1366, "height": 768}).locator("#summary").bounding_box()
    assert box["y"] + box["height"] <= 768


def test_odd_labels_are_shown_as_text(visit, odd):
    page = visit(odd)
    assert page.inner_text("h1") == "</title><i>Churn</i>"
    assert page.locator("b, i, u, s").count() == 0
    assert set(ODD_LEVELS) <= set(page.locator("#curves th").all_inner_texts())
    assert set(ODD_LEVELS) <= set(page.locator("#what-if option").all_text_contents())


def test_the_calculator_agrees_with_python(visit, odd):
    page, rng = visit(odd), np.random.default_rng(8)
    forecaster = ExtendedModel.of(odd.customers, odd.config, load_model(odd))
    customer = page.get_by_role("group", name="Customer B")
    for level, tenure, horizon in zip(ODD_LEVELS, [0, 3.5, 4, 11, 27, 60], [6, 1, 0.01, 12, 6, 3], strict=True):
        profile = {ODD_COLUMN: level, "__proto__": str(rng.choice(["north", "south"]))}
        for name, value in profile.items():
            customer.get_by_label(name).select_option(value)
        numbers = {"fee": int(rng.integers(5, 95)), "seats": int(rng.integers(12, 28))}
        for name, value in (numbers | {"Tenure so far": tenure}).items():
            customer.get_by_label(name).fill(str(value))
        page.get_by_label("Look ahead").fill(str(horizon))
        expected, extrapolated = forecaster.profile_probability(profile | numbers, tenure, horizon)
        assert float(customer.locator("strong").get_attribute("data-probability")) == approx(expected, rel=1e-6)
        assert customer.locator("strong").inner_text() == f"{expected:.1%}"
        assert ("past the longest tenure" in customer.inner_text()) == extrapolated


def test_the_calculator_explains_a_blank(visit, demo):
    customer = visit(demo).get_by_role("group", name="Customer A")
    customer.get_by_label("monthly_charges").fill("")
    assert "Fill in every number" in customer.inner_text()


def test_every_table_is_offered_and_a_saved_one_is_the_file(visit, odd):
    page = visit(odd)
    tables = {path.name for path in (odd.folder / "tables").iterdir()}
    assert set(page.locator("#downloads button").all_inner_texts()) == tables
    with page.expect_download() as saving:
        page.locator("#curves button[data-save=retention]").first.press("Enter")
    assert saving.value.suggested_filename == "retention.csv"
    assert saving.value.path().read_text("utf-8-sig") == (odd.folder / "tables/retention.csv").read_text("utf-8")


def test_the_keyboard_reaches_the_contents_and_unfolds_the_methods(visit, demo):
    page = visit(demo)
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.url.endswith("#actions")
    methods = page.get_by_text("Conventions are those of")
    assert not methods.is_visible()
    page.locator("#methods summary").first.press("Enter")
    assert methods.is_visible()


def test_without_javascript_only_the_calculator_and_downloads_are_lost(visit, demo):
    full, plain = visit(demo), visit(demo, java_script_enabled=False)
    assert plain.locator("button:visible, input:visible").count() == 0
    assert "needs JavaScript" in plain.inner_text("#calculator")
    kept = "section:not(#calculator, #downloads)"
    words = [[word for text in page.locator(kept).all_inner_texts() for word in text.split()] for page in (full, plain)]
    assert [word for word in words[0] if word != "CSV"] == [word for word in words[1] if word != "CSV"]


def test_print_unfolds_everything_and_drops_the_controls(visit, demo):
    page = visit(demo, viewport={"width": 690, "height": 1000})
    page.emulate_media(media="print")
    assert "Conventions are those of" in page.inner_text("#methods")
    assert page.locator("button:visible").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 690

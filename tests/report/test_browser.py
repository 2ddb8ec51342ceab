"""The page in real Chromium: on a desktop, a phone and paper."""

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.pipeline import config_of, run_report
from tests.report.pages import ODD_LEVELS

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 780}
A4 = {"width": 703, "height": 1017}  # inside the page's margins

BROKEN_WORDS = """() => {
    const broken = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        if (walker.currentNode.parentElement.closest("script, svg, code, pre, option")) continue;
        for (const word of walker.currentNode.data.matchAll(/[A-Za-z0-9_$][A-Za-z0-9_,.]*[A-Za-z0-9%]/g)) {
            const range = new Range();
            range.setStart(walker.currentNode, word.index);
            range.setEnd(walker.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1 && word[0].length < 25) broken.push(word[0]);
        }
    }
    return broken;
}"""

FAULTY_LABELS = """() => [...document.querySelectorAll(".drawing")].flatMap((drawing) => {
    const frame = drawing.getBoundingClientRect();
    const labels = [...drawing.querySelectorAll("text")].map((text) => [text.textContent, text.getBoundingClientRect()])
        .filter(([, box]) => box.width);
    const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
    return labels.filter(([, box], place) => box.height < 12
        || Math.max(frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom) > 3
        || labels.slice(0, place).some(([, other]) => overlap(box, other))
    ).map(([text]) => `${drawing.ariaLabel}: ${text}`);
})"""

OVERFLOWING_TABLES = """() => [...document.querySelectorAll("table")].filter((table) =>
    table.getBoundingClientRect().width > table.parentElement.getBoundingClientRect().width + 1
).map((table) => table.parentElement.ariaLabel)"""


@pytest.fixture(params=["demo", "odd"])
def job(request):
    return request.getfixturevalue(request.param)


def test_on_a_phone_nothing_overflows_breaks_or_shrinks(visit, job):
    page = visit(job, unfolded=True, viewport=PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.evaluate(BROKEN_WORDS) == []
    assert page.evaluate(FAULTY_LABELS) == []


def test_on_a_desktop_no_label_is_cut_off_or_covered(visit, job):
    assert visit(job, unfolded=True, viewport=DESKTOP).evaluate(FAULTY_LABELS) == []


def test_paper_unfolds_everything_and_loses_no_column(visit, job):
    page = visit(job, viewport=A4)
    page.emulate_media(media="print")
    assert "Conventions are those of" in page.inner_text("#methods")
    assert page.locator("button:visible").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= A4["width"]
    assert page.evaluate(OVERFLOWING_TABLES) == []
    assert page.evaluate(BROKEN_WORDS) == []
    assert page.evaluate(FAULTY_LABELS) == []
    headings = page.locator("#retention thead th").all_inner_texts()
    assert all(any(text.startswith(f"{time:g} month") for text in headings) for time in job.config.horizons)


def test_axe_finds_no_barrier(visit, demo):
    found = Axe().run(visit(demo, unfolded=True, viewport=DESKTOP)).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"][:200]) for each in found] == []


def test_the_sentence_figures_and_chart_fit_the_first_screen(visit, demo):
    page = visit(demo, viewport={"width": 1366, "height": 768})
    chart = page.locator("#headline .drawing").bounding_box()
    assert chart["y"] + chart["height"] <= 768
    assert 3 <= page.locator("#headline dt").count() <= 4


def test_the_statistics_stay_in_view_and_their_depth_is_folded(visit, demo):
    text = visit(demo, viewport=DESKTOP).inner_text("main")
    for shown in ("Number at risk", "Hazard ratio", "Proportional hazards.", "Functional form.", "Cross-check."):
        assert shown in text
    assert not any(folded in text for folded in ("χ²", "Schoenfeld", "PHReg", "SHA-256"))


def test_a_file_of_many_columns_still_gets_a_short_page(visit, tmp_path):
    rng, rows = np.random.default_rng(9), 1500
    columns = {f"Service{number}": rng.choice(["No", "Yes", "Other"][: 2 + (number < 4)], rows) for number in range(17)}
    leaves = rng.exponential(60 / np.exp(0.5 * sum(cells == "Yes" for cells in list(columns.values())[:6])))
    seen = rng.uniform(1, 72, rows)
    frame = pd.DataFrame({**columns, "fee": rng.uniform(20, 110, rows), "tenure": np.minimum(leaves, seen).round()})
    keys = {"groups": list(columns)[:3], "model": {"covariates": [*columns, "fee"]}}
    config = config_of(frame.assign(churn=leaves < seen), tmp_path, {"revenue": "fee"}, **keys)
    page = visit(run_report(config, tmp_path), viewport=DESKTOP)
    assert page.evaluate("document.documentElement.scrollHeight") <= 6400
    assert len(page.inner_text("body").split()) <= 1500


def test_odd_labels_are_shown_as_text(visit, odd):
    page = visit(odd, unfolded=True)
    assert page.inner_text("h1") == "</title><i>Churn</i>"
    assert page.locator("b, i, u, s").count() == 0
    assert set(ODD_LEVELS) <= set(page.locator("#reasons th").all_inner_texts())
    assert set(ODD_LEVELS) <= set(page.locator("#what-if option").all_text_contents())


def test_every_table_is_offered_and_a_saved_one_is_the_file(visit, odd):
    page = visit(odd, unfolded=True)
    tables = {path.name for path in (odd.folder / "tables").iterdir()}
    assert set(page.locator("#downloads button").all_inner_texts()) == tables
    with page.expect_download() as saving:
        page.locator("#retention button[data-save=retention]").first.press("Enter")
    assert saving.value.suggested_filename == "retention.csv"
    assert saving.value.path().read_text("utf-8-sig") == (odd.folder / "tables/retention.csv").read_text("utf-8")


def test_the_keyboard_reaches_the_questions_and_unfolds_the_methods(visit, demo):
    page = visit(demo)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.url.endswith("#forecast")
    methods = page.get_by_text("Conventions are those of")
    assert not methods.is_visible()
    page.locator("#methods summary").press("Enter")
    assert methods.is_visible()


def test_without_javascript_only_the_calculator_and_downloads_are_lost(visit, demo):
    full, plain = visit(demo), visit(demo, java_script_enabled=False)
    assert full.inner_text("main").replace("CSV", "").split() == plain.inner_text("main").replace("CSV", "").split()
    plain.locator("#calculator summary").click()
    assert "needs JavaScript" in plain.inner_text("#calculator")
    assert plain.locator("button:visible, input:visible").count() == 0

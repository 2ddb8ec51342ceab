import shutil

import numpy as np
import pandas as pd
import pytest

from survpipe.base.bundled import bundled
from survpipe.config.reader import load_config
from tests.pipeline import config_of, run_report
from tests.report.pages import ODD_COLUMN, ODD_LEVELS


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return run_report(load_config(bundled("config/config.yaml")), tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="session")
def odd(tmp_path_factory):
    """Dates, awkward labels and every kind of term."""
    rng, rows, folder = np.random.default_rng(7), 900, tmp_path_factory.mktemp("odd")
    level, fee = rng.integers(len(ODD_LEVELS), size=rows), rng.uniform(10, 90, rows).round(2)
    start = np.datetime64("2022-01-01") + rng.integers(900, size=rows)
    end = start + rng.exponential(600 / np.exp(0.3 * level + (fee - 50) / 60)).astype(int)
    columns = {"id": [f"SECRET-{row:04}" for row in range(rows)], "start": start, "end": end, "fee": fee}
    labels = {ODD_COLUMN: np.array(ODD_LEVELS)[level], "__proto__": rng.choice(["north", "south"], rows)}
    dates = {"duration": None, "event": None, "start_date": "start", "end_date": "end", "as_of": "2024-06-30"}
    model = {
        "covariates": [ODD_COLUMN, "fee", "seats"],
        "strata": ["__proto__"],
        "splines": {"fee": 3},
        "time_varying": {"seats": [4]},
        "interactions": [[ODD_COLUMN, "seats"]],
    }
    frame = pd.DataFrame(columns | labels | {"pays": 1e6 * fee, "seats": rng.normal(20, 4, rows).round()})
    keys = {"title": "</title><i>Churn</i>", "model": model, "backtest": {"as_of": "2024-01-31"}}
    keys["horizons"] = [1, 2, 3, 6, 9, 12, 18, 24]
    keys |= {"profiles": {"<u>one</u>": {}}, "bootstrap": {"replicates": 20}, "forecast": {"control_share": 0.1}}
    return run_report(
        config_of(frame, folder, {"id": "id", "revenue": "pays", "currency": "<s>", **dates}, **keys), folder
    )


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH. Debian's package is `chromium`.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a report. Afterwards, any console error or request beyond the file itself fails the test."""
    contexts, faults = [], []

    def open_report(job, unfolded=False, **options):
        contexts.append(browser.new_context(**options))
        page, address = contexts[-1].new_page(), (job.folder / "report.html").as_uri()
        page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: request.url != address and faults.append(request.url))
        page.set_default_timeout(15_000)
        page.goto(address)
        if unfolded:
            page.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
        return page

    yield open_report
    for context in contexts:
        context.close()
    assert not faults

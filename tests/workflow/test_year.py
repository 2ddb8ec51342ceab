"""A year of monthly exports through the real command, with each fault planted that would read as good news."""

import json
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

from tests.workflow.support import Project
from tests.workflow.test_history import forge

MONTH_ENDS = [str(day) for day in np.arange("2024-02", "2025-02", dtype="M8[M]").astype("M8[D]") - 1]
SPIKE = "2024-07-31"


def company(size=2500):
    """Steady, but for July, in which the customers of the basic plan leave four times as fast."""
    rng = np.random.default_rng(3)
    start, plan = np.datetime64("2021-06-01") + rng.integers(0, 1310, size), rng.choice(["basic", "plus"], size)
    end = start + np.ceil(rng.exponential(800, size)).astype(int)
    in_july = np.datetime64("2024-07-01") + rng.integers(0, 31, size)
    is_hit = (plan == "basic") & (start < in_july) & (in_july < end) & (rng.random(size) < 0.12)
    ids = [f"CUST{number:05}" for number in range(size)]
    return pd.DataFrame({"id": ids, "joined": start, "left": np.where(is_hit, in_july, end), "plan": plan})


def export_of(day):
    known = company().query("joined <= @day")
    return known.assign(left=known["left"].where(known["left"] <= day))


def text_of(page):
    return " ".join(unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]+>", " ", page.read_text())).split())


def test_a_year_of_exports(tmp_path, command):
    project = Project(tmp_path, groups=["plan"])

    def run(day, table, *more, status=0):
        project.write(table)
        return command(*project.arguments("--as-of", day, *more), status=status)

    def assert_refused(day, table, words):
        report = (project.out / "report.html").read_bytes()
        message = run(day, table, status=2).err
        assert words in message and "--accept-export" in message
        assert (project.summary["status"], (project.out / "report.html").read_bytes()) == ("refused", report)
        assert "The last attempt was refused" in text_of(project.out / "index.html")

    def assert_true_of(day, last):
        summary, page, truth = project.summary, text_of(project.out / "report.html"), export_of(day)
        assert (summary["as_of"], summary["accepted"]) == (day, [])
        counts = len(truth), truth["left"].count(), truth["left"].isna().sum()
        assert tuple(summary["headline"][key] for key in ("customers", "events", "active")) == counts
        assert [alert["alert"] for alert in summary["alerts"]] == ["churn_up"] * (day == SPIKE)
        assert ("Churn has risen" in page, "plan is basic" in page) == (day == SPIKE,) * 2
        assert "CUST0" not in page and "refused" not in text_of(project.out / "index.html")
        if last:
            leavers = ((truth["joined"] <= last) & (truth["left"] > last)).sum()
            assert summary["headline"]["forecast_check"]["actual_churners"] == pytest.approx(leavers)
            assert f"Since {pd.Timestamp(last):%-d %B %Y}" in page

    for last, day in zip([None, *MONTH_ENDS], MONTH_ENDS, strict=False):
        table = export_of(day)
        match day[5:7]:
            case "03":
                assert_refused(day, export_of(last), "the same file")
            case "04":
                blanked = table["left"].mask((table["left"] < "2023-10") & (table.index % 4 > 0))
                assert_refused(day, table.assign(left=blanked), "churn undone")
            case "05":
                assert_refused("2024-02-29", export_of("2024-02-29"), "backdated")
            case "06":
                project.config = project.config.rename(tmp_path / "renamed.yaml")
                assert_refused(day, table[: len(table) * 4 // 5], "vanished")
            case "10":
                run(day, table[: len(table) * 4 // 5], "--accept-export")
                bad = project.latest
                assert bad.manifest["accepted"] == project.summary["accepted"] == ["rewritten"]
                assert "accepted despite its check" in text_of(project.out / "report.html")
        run(day, table)
        assert_true_of(day, last)
        if day == SPIKE:
            project.configure(groups=["plan"], title="July, again")
            run(day, table)
            assert_true_of(day, last)

    history = json.loads(command("history", "--out", project.out, "--json").out)
    standing = [entry for entry in history if not entry["superseded_by"]]
    assert [entry["as_of"] for entry in standing] == MONTH_ENDS
    assert [entry["as_of"] for entry in standing[:-1] if entry["outcome"]["as_of"] == SPIKE] == ["2024-06-30"]

    forge(project.latest, "changes/forecast_check.csv")
    assert "changes/forecast_check.csv: differs" in command("reproduce", project.latest.folder, status=1).err
    command("prune", "--out", project.out, "--keep", 3)
    assert project.run_ids == [entry["run_id"] for entry in standing[-3:]]
    assert bad.id not in project.run_ids
    printed = command("reproduce", project.out / "runs" / standing[-3]["run_id"]).out
    assert re.search("Not recomputed, since the earlier run .*changes/forecast_check.csv", printed)

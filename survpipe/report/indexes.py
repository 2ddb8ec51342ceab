"""The pages that lead to several reports: one for the history of runs, and one for segments."""

from typing import TYPE_CHECKING, Any

from survpipe.data import wording
from survpipe.report.rendering import render

if TYPE_CHECKING:
    import pandas as pd

_TRENDS = {"active": "Active customers", "expected_churners": "Expected to leave", "concordance": "Concordance"}


def history_page(runs: list[dict[str, Any]], failure: dict[str, Any] | None) -> str:
    """`runs` go from oldest to newest. `failure` is the summary of a last attempt that made no run."""
    histories = []
    for number, name in enumerate(dict.fromkeys(run["history"] for run in reversed(runs))):
        own = [run for run in runs if run["history"] == name]
        standing = sorted((run for run in own if not run["superseded_by"]), key=_day)
        histories.append(
            {
                "standing": standing[::-1],
                "superseded": [run for run in reversed(own) if run["superseded_by"]],
                "figures": _trends(standing, f"config{number}") if len(standing) > 1 else {},
            }
        )
    return render("history.html", histories=histories, newest=runs[-1], failure=failure)


def segments_page(
    title: str, variable: str, unit: str, comparison: "pd.DataFrame", retention: "pd.DataFrame", run_id: str
) -> str:
    from survpipe.report.figures import style, svg, trends

    known = retention.dropna(subset="survival").groupby("time")
    with style.styled():
        figures = {
            f"Retention at {wording.span(time, unit)}": svg.to_svg(
                trends.across_segments(rows, unit), f"horizon{number}"
            )
            for number, (time, rows) in enumerate(known)
        }
    rows = {"segments": list(comparison.itertuples()), "cells": list(retention.itertuples())}
    return render("segments.html", title=title, variable=variable, unit=unit, figures=figures, run_id=run_id, **rows)


def _day(run: dict[str, Any]) -> str:
    return run["as_of"] or run["created"]


def _trends(runs: list[dict[str, Any]], name: str) -> dict[str, str]:
    # These are slow to import, and a first run has no trend to draw.
    import pandas as pd

    from survpipe.report.figures import style, svg, trends

    days, unit = [_day(run)[:10] for run in runs], runs[-1]["time_unit"]
    cells = [
        {"run": place, **cell}
        for place, run in enumerate(runs)
        if run["time_unit"] == unit
        for cell in run["retention"]
    ]
    retention = pd.DataFrame(cells, columns=["run", "time", "survival", "lower", "upper"], dtype=float)
    horizons = [cell["time"] for cell in runs[-1]["retention"]][: style.MOST_LINES]
    retention = retention.rename(columns={"survival": "value"})
    by_horizon = {wording.span(time, unit): retention[retention["time"] == time] for time in horizons}
    drawings = {}
    with style.styled():
        for key, title in _TRENDS.items():
            values = pd.DataFrame({"run": range(len(runs)), "value": [run[key] for run in runs]}, dtype=float)
            if values["value"].notna().any():
                drawings[title] = trends.over_runs({"": values}, days, title)
        if by_horizon:
            drawings["Retention"] = trends.over_runs(by_horizon, days, "Retention", as_percent=True)
        return {
            title: svg.to_svg(drawing, f"{name}-{number}") for number, (title, drawing) in enumerate(drawings.items())
        }

"""The pages that lead to several reports: one for the history of runs, and one for segments."""

from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from survpipe.data import wording
from survpipe.report.rendering import render

if TYPE_CHECKING:
    import pandas as pd


def history_page(runs: list[dict[str, Any]]) -> str:
    """`runs` go from oldest to newest. Each config's runs are plotted apart."""
    by_config: dict[str, list[dict[str, Any]]] = {}
    for run in runs:
        by_config.setdefault(run["config_name"], []).append(run)
    histories = [
        {"config_name": name, "runs": own, "figures": _trends(own, f"config{number}") if len(own) > 1 else []}
        for number, (name, own) in enumerate(by_config.items())
    ]
    return render("history.html", histories=histories)


def segments_page(
    title: str, variable: str, time_unit: str, comparison: "pd.DataFrame", retention: "pd.DataFrame"
) -> str:
    from survpipe.report.figures import style, svg, trends

    known = retention.dropna(subset="survival").groupby("time")
    with style.styled():
        drawings = (trends.across_segments(rows, time_unit) for _, rows in known)
        figures = [Markup(svg.to_svg(drawing, f"horizon{number}")) for number, drawing in enumerate(drawings)]
    segments, cells = list(comparison.itertuples()), list(retention.itertuples())
    return render(
        "segments.html", title=title, variable=variable, unit=time_unit, segments=segments, cells=cells, figures=figures
    )


def _trends(runs: list[dict[str, Any]], name: str) -> list[Markup]:
    # These are slow to import, and a first run has no trend to draw.
    import pandas as pd

    from survpipe.report.figures import style, svg, trends

    runs = sorted(runs, key=lambda run: run["as_of"] or run["created"])
    days, unit = [str(run["as_of"] or run["created"])[:10] for run in runs], runs[-1]["time_unit"]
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
    with style.styled():
        drawings = [trends.over_runs(by_horizon, days, "Retention", as_percent=True)] if by_horizon else []
        for key in ("customers", "expected_churners", "concordance"):
            values = pd.DataFrame({"run": range(len(runs)), "value": [run[key] for run in runs]}, dtype=float)
            if values["value"].notna().any():
                drawings.append(trends.over_runs({"": values}, days, key.replace("_", " ").capitalize()))
        return [Markup(svg.to_svg(drawing, f"{name}-{number}")) for number, drawing in enumerate(drawings)]

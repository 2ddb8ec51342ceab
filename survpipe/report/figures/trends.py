"""Headline figures across runs and across segments."""

import numpy as np
import pandas as pd

from survpipe.data import wording
from survpipe.report.figures import style
from survpipe.report.figures.style import Drawing

MOST_SEGMENTS = 40


def over_runs(series: dict[str, pd.DataFrame], days: list[str], title: str, *, as_percent: bool = False) -> Drawing:
    """Each series has `run` (a place in `days`) and `value`, and may have limits.

    The axis reaches down to 0, so that a small change looks small.
    """
    axes = style.canvas()
    lines = {}
    for place, (name, rows) in enumerate(series.items()):
        if "lower" in rows:
            style.band(axes, rows["run"], rows, style.line(place)["color"])
        [lines[name]] = axes.plot(rows["run"], rows["value"], marker="o", markersize=6, **style.line(place))
    if as_percent:
        style.percent_axis(axes.yaxis)
    style.ticks(axes.xaxis, np.arange(len(days)), days, 4)
    axes.set(xlim=(-0.4, len(days) - 0.6), ylim=(0, 1.08 * axes.get_ylim()[1]))
    return Drawing(axes, f"{title} by run", lines if any(lines) else {})


def across_segments(retention: pd.DataFrame, unit: str) -> Drawing:
    """Retention at one horizon, best first."""
    title = f"Retention at {wording.span(retention['time'].iloc[0], unit)}"
    shown = retention.head(MOST_SEGMENTS).sort_values("survival", ascending=False, kind="stable")
    axes = style.rows([style.shortened(name, 24) for name in shown["segment"]])
    places = np.arange(len(shown))
    axes.hlines(places, shown["lower"], shown["upper"], color=style.INDIGO)
    axes.plot(shown["survival"], places, "o", color=style.INDIGO, markersize=8)
    style.percent_axis(axes.xaxis)
    return Drawing(axes, f"{title} by segment", grid="x")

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
    figure, axes = style.canvas(2.9)
    lines = {}
    for place, (name, rows) in enumerate(series.items()):
        if "lower" in rows:
            style.band(axes, rows["run"], rows, style.line(place)["color"])
        [lines[name]] = axes.plot(rows["run"], rows["value"], marker="o", markersize=4, **style.line(place))
    if as_percent:
        style.percent_axis(axes.yaxis)
    else:
        axes.yaxis.set_major_formatter(lambda value, _: wording.number(value, 4))
    style.sparse_ticks(axes, np.arange(len(days)), days, 4)
    axes.set(ylabel=title, xlim=(-0.4, len(days) - 0.6), ylim=(0, 1.08 * axes.get_ylim()[1]))
    return Drawing(figure, f"{title} by run", lines if any(lines) else {})


def across_segments(retention: pd.DataFrame, unit: str) -> Drawing:
    """Retention at one horizon, best first."""
    title = f"Retention at {wording.span(retention['time'].iloc[0], unit)}"
    shown = retention.head(MOST_SEGMENTS).sort_values("survival", ascending=False, kind="stable")
    figure, axes = style.canvas(0.8 + 0.24 * max(len(shown), 4))
    places = np.arange(len(shown))
    axes.hlines(places, shown["lower"], shown["upper"], color=style.BLUE, linewidth=1.8)
    axes.plot(shown["survival"], places, "s", color=style.BLUE, markersize=5)
    axes.set_yticks(places, [style.shortened(name, 26) for name in shown["segment"]])
    axes.set(xlabel=title, ylim=(len(shown) - 0.4, -0.6))
    style.percent_axis(axes.xaxis)
    return Drawing(figure, f"{title} by segment")

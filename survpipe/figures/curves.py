"""Survival curves: raw with their risk table, transformed, adjusted and predicted."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from survpipe import wording
from survpipe.figures import style
from survpipe.figures.style import Drawing

ByLevel = dict[str, pd.DataFrame]


def survival(curves: ByLevel, at_risk: ByLevel, variable: str, p_value: float | None, unit: str) -> Drawing:
    """Kaplan-Meier curves with their bands, over a table of the numbers at risk at each tick."""
    table_height = 0.28 + 0.2 * len(curves)
    figure = Figure(figsize=(style.WIDTH, 3.2 + table_height), layout="constrained")
    axes, table = figure.subplots(2, height_ratios=[2.6, table_height])
    handles = []
    for place, curve in enumerate(curves.values()):
        start = pd.DataFrame({"time": [0.0], "survival": 1.0, "lower": 1.0, "upper": 1.0})
        steps = pd.concat([start, style.thinned(curve, "time", "survival")])
        style.band(axes, steps["time"], steps, style.COLOURS[place], step="post")
        handles += axes.step(steps["time"], steps["survival"], where="post", **style.line(place))
    if variable:
        style.legend(figure, handles, list(curves))
    if not wording.is_missing(p_value):
        axes.set_title(f"Log-rank {wording.p_clause(p_value)}", loc="right", fontweight="normal", fontsize=9)
    ticks = next(iter(at_risk.values()))["time"]
    last = max(ticks.max(), *(curve["time"].max() for curve in curves.values())) or 1.0
    _retention_axes(axes, unit)
    axes.set_xticks(ticks, [wording.number(tick) for tick in ticks])
    axes.set_xlim(-0.045 * last, 1.02 * last)
    _risk_table(table, at_risk, axes.get_xlim())
    return Drawing(figure, f"Share of customers retained by tenure{f', by {variable}' if variable else ''}")


def _risk_table(axes: Axes, at_risk: ByLevel, limits: tuple[float, float]) -> None:
    axes.set(xlim=limits, ylim=(len(at_risk) - 0.5, -0.5), xticks=[], frame_on=False)
    axes.grid(False)
    axes.set_title("Number at risk", fontsize=9, color=style.GREY, pad=2)
    axes.set_yticks(range(len(at_risk)), [style.shortened(level or "All", 14) for level in at_risk], fontsize=8.5)
    axes.tick_params(axis="y", pad=6)
    for place, rows in enumerate(at_risk.values()):
        for time, size in zip(rows["time"], rows["n_risk"], strict=True):
            axes.text(time, place, _compact_count(size), ha="center", va="center", fontsize=8.5, in_layout=False)


def _compact_count(size: float) -> str:
    if size >= 999_500:
        return f"{size / 1e6:.3g}M"
    return f"{size / 1e3:.0f}k" if size >= 100_000 else wording.count(size)


def cumulative_hazard(curves: ByLevel, variable: str, unit: str) -> Drawing:
    figure, axes = style.canvas(3.0)
    handles = []
    for place, curve in enumerate(curves.values()):
        steps = style.thinned(curve, "time", "cumulative_hazard")
        x, y = np.r_[0, steps["time"]], np.r_[0, steps["cumulative_hazard"]]
        handles += axes.step(x, y, where="post", **style.line(place))
    style.legend(figure, handles, list(curves))
    axes.set(xlabel=f"Tenure ({unit})", ylabel="Cumulative hazard", xlim=0, ylim=0)
    return Drawing(figure, f"Cumulative hazard by {variable}")


def log_log(curves: ByLevel, variable: str, unit: str) -> Drawing:
    figure, axes = style.canvas(3.0)
    handles = []
    for place, curve in enumerate(curves.values()):
        inside = curve[(curve["time"] > 0) & curve["survival"].between(0, 1, inclusive="neither")]
        logs = pd.DataFrame({"x": np.log(inside["time"]), "y": np.log(-np.log(inside["survival"]))})
        steps = style.thinned(logs, "x", "y")
        handles += axes.step(np.exp(steps["x"]), steps["y"], where="post", **style.line(place))
    style.legend(figure, handles, list(curves))
    axes.set(xlabel=f"Tenure ({unit}, log scale)", ylabel="log(−log retention)")
    if np.isfinite(axes.dataLim.x0):
        axes.set_xscale("log")
        style.plain_log_axis(axes.xaxis)
    return Drawing(figure, f"Log-log plot by {variable}")


def predicted(curves: ByLevel, description: str, unit: str) -> Drawing:
    """Curves from the model, with bands where the table has limits."""
    figure, axes = style.canvas(3.3)
    handles: list[Any] = []
    for place, curve in enumerate(curves.values()):
        x, y = np.r_[0, curve["time"]], np.r_[1, curve["survival"]]
        handles += axes.step(x, y, where="post", **style.line(place))
        if "lower" in curve:
            style.band(axes, curve["time"], curve, style.COLOURS[place], step="post")
    style.legend(figure, handles, list(curves))
    _retention_axes(axes, unit)
    axes.set_xlim(left=0)
    return Drawing(figure, description)


def _retention_axes(axes: Axes, unit: str) -> None:
    axes.set(xlabel=f"Tenure ({unit})", ylabel="Still a customer", ylim=(0, 1.02))
    style.percent_axis(axes.yaxis)

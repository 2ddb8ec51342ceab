"""Survival curves: raw with their risk table, transformed, adjusted and predicted."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survpipe.data import wording
from survpipe.report.figures import margins, style
from survpipe.report.figures.style import Drawing

ByLevel = dict[str, pd.DataFrame]

_HEIGHT = 3.4


def survival(curves: ByLevel, at_risk: ByLevel, variable: str, p_value: float | None, unit: str) -> Drawing:
    """Kaplan-Meier curves with their bands, over a table of the numbers at risk at each tick."""
    figure, axes = style.canvas(_HEIGHT + (margins.RISK_HEADING + margins.RISK_ROW * len(curves)) / 72)
    lines = _retention_curves(axes, curves, unit)
    ticks = next(iter(at_risk.values()))["time"]
    style.tenure_axis(axes, max(ticks.max(), _last(curves)), unit)
    axes.set_xticks(ticks, [wording.number(tick) for tick in ticks])
    if not wording.is_missing(p_value):
        axes.set_title(f"Log-rank {wording.p_clause(p_value)}", loc="right", fontweight="normal", fontsize=9)
    axes.set_title("As observed" if variable else "All customers")
    _risk_table(figure.add_axes((0, 0, 1, 0.1), xlim=axes.get_xlim(), frame_on=False), at_risk)
    description = f"Share of customers retained by tenure{f', by {variable}' if variable else ''}"
    return Drawing(figure, description, lines if variable else {}, table_rows=len(at_risk))


def _risk_table(axes: Axes, at_risk: ByLevel) -> None:
    axes.set(ylim=(len(at_risk) - 0.5, -0.5), xticks=[])
    axes.grid(False)
    axes.set_title("Number at risk", fontsize=9, color=style.GREY, pad=3)
    axes.set_yticks(
        range(len(at_risk)), [style.shortened(level or "All", 14) + "\N{EN SPACE}" for level in at_risk], fontsize=8.5
    )
    for place, rows in enumerate(at_risk.values()):
        for time, size in zip(rows["time"], rows["n_risk"], strict=True):
            axes.text(time, place, _compact_count(size), ha="center", va="center_baseline", fontsize=8.5)


def _compact_count(size: float) -> str:
    if size >= 999_500:
        return f"{size / 1e6:.3g}M"
    return f"{size / 1e3:.0f}k" if size >= 100_000 else wording.count(size)


def predicted(curves: ByLevel, title: str, description: str, unit: str) -> Drawing:
    figure, axes = style.canvas(_HEIGHT)
    axes.set_title(title)
    return Drawing(figure, description, _retention_curves(axes, curves, unit))


def _retention_curves(axes: Axes, curves: ByLevel, unit: str) -> dict[str, object]:
    """With bands where the table has limits."""
    lines: dict[str, object] = {}
    for place, (level, curve) in enumerate(curves.items()):
        rows = style.thinned(curve, "time", "survival")
        time = np.r_[0, rows["time"]]
        if "lower" in rows:
            style.band(
                axes, time, {end: np.r_[1, rows[end]] for end in ("lower", "upper")}, style.COLOURS[place], step="post"
            )
        [lines[level]] = axes.step(time, np.r_[1, rows["survival"]], where="post", **style.line(place))
    axes.set(ylabel="Still a customer", ylim=(0, 1.02))
    style.percent_axis(axes.yaxis)
    style.tenure_axis(axes, _last(curves), unit)
    return lines


def cumulative_hazard(curves: ByLevel, variable: str, unit: str) -> Drawing:
    figure, axes = style.canvas(3.0)
    lines = {}
    for place, (level, curve) in enumerate(curves.items()):
        steps = style.thinned(curve, "time", "cumulative_hazard")
        x, y = np.r_[0, steps["time"]], np.r_[0, steps["cumulative_hazard"]]
        [lines[level]] = axes.step(x, y, where="post", **style.line(place))
    axes.set(ylabel="Cumulative hazard", ylim=0)
    style.tenure_axis(axes, _last(curves), unit)
    return Drawing(figure, f"Cumulative hazard by {variable}", lines)


def log_log(curves: ByLevel, variable: str, unit: str) -> Drawing:
    figure, axes = style.canvas(3.0)
    lines = {}
    for place, (level, curve) in enumerate(curves.items()):
        inside = curve[(curve["time"] > 0) & curve["survival"].between(0, 1, inclusive="neither")]
        logs = pd.DataFrame({"x": np.log(inside["time"]), "y": np.log(-np.log(inside["survival"]))})
        steps = style.thinned(logs, "x", "y")
        [lines[level]] = axes.step(np.exp(steps["x"]), steps["y"], where="post", **style.line(place))
    axes.set(xlabel=f"Tenure ({unit}, log scale)", ylabel="log(−log retention)")
    if np.isfinite(axes.dataLim.x0):
        axes.set_xscale("log")
        style.plain_log_axis(axes.xaxis)
    return Drawing(figure, f"Log-log plot by {variable}", lines)


def _last(curves: ByLevel) -> float:
    return float(max(curve["time"].max() for curve in curves.values()))

"""Survival curves: raw with their risk table, transformed, adjusted and predicted."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survpipe.data import wording
from survpipe.report.figures import style
from survpipe.report.figures.style import Drawing

ByLevel = dict[str, pd.DataFrame]


def survival(curves: ByLevel, at_risk: ByLevel, variable: str, unit: str, *, is_exact: bool = True) -> Drawing:
    """Retention with its bands, over the numbers at risk. Without exact times, straight lines cross the intervals."""
    axes = style.canvas(190 if variable else 220)
    lines = _retention_curves(axes, curves, unit, "post" if is_exact else None)
    if at_risk:
        times = next(iter(at_risk.values()))["time"]
        style.tenure_axis(axes, max(times.max(), _last(curves)), unit)
        style.ticks(axes.xaxis, times, [wording.number(time) for time in times])
    counts = [[_compact_count(size) for size in rows["n_risk"]] for rows in at_risk.values()]
    description = f"Share of customers retained by tenure, by {variable}" if variable else "Share retained by tenure"
    return Drawing(axes, description, lines if variable else {}, counts)


def _compact_count(size: float) -> str:
    return wording.count(size) if size < 100_000 else wording.compact(float(f"{size:.3g}"))


def predicted(curves: ByLevel, description: str, unit: str) -> Drawing:
    axes = style.canvas()
    return Drawing(axes, description, _retention_curves(axes, curves, unit, "post"))


def _retention_curves(axes: Axes, curves: ByLevel, unit: str, step: str | None) -> dict[str, object]:
    """With bands where the table has limits."""
    lines: dict[str, object] = {}
    for place, (level, curve) in enumerate(curves.items()):
        rows = style.thinned(curve, "time", "survival")
        time = np.r_[0, rows["time"]]
        if "lower" in rows:
            limits = {end: np.r_[1, rows[end]] for end in ("lower", "upper")}
            style.band(axes, time, limits, style.COLOURS[place], step=step)
        [lines[level]] = axes.plot(
            time, np.r_[1, rows["survival"]], drawstyle=step and "steps-post", **style.line(place)
        )
    axes.set_ylim(-0.01, 1.01)
    style.percent_axis(axes.yaxis)
    style.tenure_axis(axes, _last(curves), unit)
    return lines


def causes(incidence: pd.DataFrame, unit: str) -> Drawing:
    """Stacked, so that the top is the share who have left for any cause. The rarest causes share the last colour."""
    grid = incidence.pivot(index="time", columns="cause", values="incidence")[incidence["cause"].unique()].dropna()
    if grid.shape[1] > style.MOST_LINES:
        named, rest = grid.iloc[:, : style.MOST_LINES - 1], grid.iloc[:, style.MOST_LINES - 1 :]
        grid = named.assign(**{f"{rest.shape[1]} more causes": rest.sum(axis=1)})
    axes = style.canvas()
    areas = axes.stackplot(grid.index, grid.to_numpy().T, colors=style.COLOURS, alpha=0.85, linewidth=0, step="post")
    style.tenure_axis(axes, grid.index.max(), unit)
    style.percent_axis(axes.yaxis)
    return Drawing(axes, "Share of customers gone for each cause, by tenure", dict(zip(grid, areas, strict=True)))


def cumulative_hazard(curves: ByLevel, variable: str, unit: str) -> Drawing:
    axes, lines = style.canvas(), {}
    for place, (level, curve) in enumerate(curves.items()):
        steps = style.thinned(curve, "time", "cumulative_hazard")
        x, y = np.r_[0, steps["time"]], np.r_[0, steps["cumulative_hazard"]]
        [lines[level]] = axes.step(x, y, where="post", **style.line(place))
    axes.set(ylabel="Cumulative hazard", ylim=0)
    style.tenure_axis(axes, _last(curves), unit)
    return Drawing(axes, f"Cumulative hazard by {variable}", lines)


def log_log(curves: ByLevel, variable: str, unit: str) -> Drawing:
    axes, lines = style.canvas(), {}
    for place, (level, curve) in enumerate(curves.items()):
        inside = curve[(curve["time"] > 0) & curve["survival"].between(0, 1, inclusive="neither")]
        logs = pd.DataFrame({"x": np.log(inside["time"]), "y": np.log(-np.log(inside["survival"]))})
        steps = style.thinned(logs, "x", "y")
        [lines[level]] = axes.step(np.exp(steps["x"]), steps["y"], where="post", **style.line(place))
    axes.set(xlabel=f"Tenure ({unit}, log scale)", ylabel="log(−log retention)")
    if np.isfinite(axes.dataLim.x0):
        axes.set_xscale("log")
        style.plain_log_axis(axes.xaxis)
    return Drawing(axes, f"Log-log plot by {variable}", lines)


def _last(curves: ByLevel) -> float:
    return float(max(curve["time"].max() for curve in curves.values()))

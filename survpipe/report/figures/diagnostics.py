"""Residual plots. Bin means stand in for the points, so a figure's size does not grow with the data."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survpipe.data import wording
from survpipe.report.figures import style
from survpipe.report.figures.style import Drawing

_MOST_DOTS, _EXTREME_DOTS, _MOST_ROWS = 700, 25, 25


def schoenfeld(smooth: pd.DataFrame, bins: pd.DataFrame, unit: str) -> Drawing:
    title = wording.term(smooth["variable"].iloc[0], smooth["level"].iloc[0])
    axes = style.canvas(140, title)
    _smooth_over_bins(axes, "position", smooth, bins)
    axes.step(smooth["position"], smooth["coef"], where="post", color=style.INK, linewidth=1, linestyle=(0, (3, 3)))
    ticks = smooth.iloc[np.linspace(0, len(smooth) - 1, 5).astype(int)]
    style.ticks(axes.xaxis, ticks["position"], [wording.number(time, 2) for time in ticks["time"]])
    axes.set(xlabel=f"Tenure ({unit})", ylabel="Log hazard ratio")
    return Drawing(axes, f"Scaled Schoenfeld residuals over tenure for {title}")


def functional_form(smooth: pd.DataFrame, bins: pd.DataFrame) -> Drawing:
    variable = smooth["variable"].iloc[0]
    axes = style.canvas(140, variable)
    _smooth_over_bins(axes, "value", smooth, bins)
    style.guide(axes, 0)
    axes.set(xlabel="Value", ylabel="Excess churn")
    return Drawing(axes, f"Martingale residuals against {variable}")


def _smooth_over_bins(axes: Axes, x: str, smooth: pd.DataFrame, bins: pd.DataFrame) -> None:
    style.band(axes, smooth[x], smooth)
    axes.plot(bins[x], bins["mean"], "o", color=style.GREY, markersize=3.5)
    axes.plot(smooth[x], smooth["fitted"], color=style.INDIGO)


def deviance(residuals: pd.DataFrame) -> Drawing:
    """Evenly spaced ranks of the residuals, and the most extreme ones."""
    ranks = np.arange(len(residuals))
    spread = np.linspace(0, len(ranks) - 1, _MOST_DOTS).astype(int)
    kept = np.unique(np.r_[ranks[:_EXTREME_DOTS], spread, ranks[-_EXTREME_DOTS:]])
    shown = residuals.iloc[np.argsort(residuals["deviance"].to_numpy())[kept]]
    axes = style.canvas()
    axes.plot(shown["linear_predictor"], shown["deviance"], "o", color=style.INDIGO, alpha=0.4, markersize=4)
    style.guide(axes, 0)
    axes.set(xlabel="Risk score (linear predictor)", ylabel="Deviance residual")
    return Drawing(axes, "Deviance residuals against the risk score")


def influence(table: pd.DataFrame) -> Drawing:
    shown = table.loc[table["largest"].nlargest(_MOST_ROWS).index.sort_values()]
    labels = [
        style.shortened(wording.term(row.variable, row.level), 22)
        + ("" if wording.is_missing(row.period_start) else f" ({wording.number(row.period_start)}+)")
        for row in shown.itertuples()
    ]
    axes, places = style.rows(labels), np.arange(len(shown))
    axes.hlines(places, shown["lowest"], shown["highest"], color=style.SILVER, linewidth=1)
    axes.hlines(places, shown["low"], shown["high"], color=style.INDIGO, linewidth=7)
    axes.plot(np.r_[shown["lowest"], shown["highest"]], np.r_[places, places], "o", color=style.INK, markersize=4)
    axes.set_xlabel("Shift, in standard errors")
    return Drawing(axes, "Influence of single customers on each coefficient", grid="x")

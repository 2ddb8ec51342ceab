"""When people leave: by tenure, by sign-up cohort and by calendar month."""

import numpy as np
import pandas as pd
from matplotlib.patches import Patch

from survpipe.data import wording
from survpipe.report.figures import style
from survpipe.report.figures.style import Drawing

_MOST_LABELLED_COLUMNS = 14


def hazard(table: pd.DataFrame, unit: str) -> Drawing:
    figure, axes = style.canvas(3.1)
    middle = (table["start"] + table["end"]) / 2
    colours = np.where(table["spike"], style.VERMILION, style.BLUE)
    axes.bar(middle, table["hazard"], width=0.86 * (table["end"] - table["start"]), color=colours, alpha=0.75)
    axes.vlines(middle, table["lower"], table["upper"], color=style.INK, linewidth=0.7, alpha=0.7)
    # The last bins hold few customers, and their limits would flatten the rest.
    top = 1.1 * np.nanmax([table["hazard"].max(), table["upper"].quantile(0.8), 1e-9])
    style.tenure_axis(axes, table["end"].max(), unit)
    axes.set(ylabel=f"Churn rate per {unit.removesuffix('s')}", ylim=(0, top))
    style.percent_axis(axes.yaxis)
    return Drawing(figure, "Churn rate by tenure, with 95% limits")


def cohorts(table: pd.DataFrame, unit: str) -> Drawing:
    grid = table.pivot(index="cohort_text", columns="time", values="survival")
    sizes = table.groupby("cohort_text")["customers"].first()
    figure, axes = style.canvas(1.0 + 0.21 * max(len(grid), 5))
    shades = axes.pcolormesh(np.ma.masked_invalid(grid), cmap="Blues", vmin=0, vmax=1, edgecolor="white", linewidth=0.4)
    key = {}
    if grid.shape[1] <= _MOST_LABELLED_COLUMNS:
        for (row, column), share in np.ndenumerate(grid.to_numpy()):
            if not np.isnan(share):
                colour = "white" if share > 0.6 else style.INK
                axes.text(column + 0.5, row + 0.5, f"{100 * share:.0f}", size=8, color=colour, ha="center", va="center")
    else:
        key = {wording.percent(share, 0): Patch(color=shades.cmap(share)) for share in (0.0, 0.25, 0.5, 0.75, 1.0)}
    axes.set_yticks(np.arange(len(grid)) + 0.5, [f"{name} ({sizes[name]:,})" for name in grid.index], fontsize=8.5)
    style.sparse_ticks(axes, np.arange(grid.shape[1]) + 0.5, [wording.number(time) for time in grid.columns], 12)
    axes.set(xlabel=f"Tenure ({unit})", ylabel="Signed up (customers)", frame_on=False, ylim=(len(grid), 0))
    axes.grid(False)
    return Drawing(figure, "Percent retained, by sign-up cohort and tenure", key)


def calendar(table: pd.DataFrame) -> Drawing:
    figure, axes = style.canvas(3.0)
    place = np.arange(len(table))
    style.band(axes, place, table)
    axes.plot(place, table["rate"], color=style.BLUE)
    if len(table) <= 60:
        axes.scatter(
            place, table["rate"], s=16, c=np.where(table["partial"], "white", style.BLUE), ec=style.BLUE, zorder=3
        )
    style.sparse_ticks(axes, place, list(table["month_text"]), 6)
    top = 1.15 * np.nanmax([table["rate"].max(), table["upper"].quantile(0.8), 1e-9])
    axes.set(xlabel="Calendar month", ylabel="Churn rate per month", ylim=(0, top))
    style.percent_axis(axes.yaxis)
    return Drawing(figure, "Churn rate by calendar month, with 95% limits")

"""When people leave: by tenure, by sign-up cohort and by calendar month."""

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap

from survpipe.data import wording
from survpipe.report.figures import style
from survpipe.report.figures.style import Drawing
from survpipe.report.measures import Measures

_SHADES = LinearSegmentedColormap.from_list("retention", ["#fafaff", "#dcdafa", "#938bf0"])


def hazard(table: pd.DataFrame, measures: Measures) -> Drawing:
    axes = style.canvas()
    table = table.assign(**{name: table[name] * measures.units_per_period for name in ("hazard", "lower", "upper")})
    middle, colours = (table["start"] + table["end"]) / 2, np.where(table["spike"], style.ORANGE, style.LILAC)
    style.bars(axes, middle, table["hazard"], colours, width=0.8 * (table["end"] - table["start"]).to_numpy())
    axes.vlines(middle, table["lower"], table["upper"], color=style.INK, linewidth=1, alpha=0.4)
    style.tenure_axis(axes, table["end"].max(), measures.unit)
    axes.set(ylabel=f"Churn rate per {measures.period}", ylim=(0, _top(table["hazard"], table["upper"])))
    style.percent_axis(axes.yaxis)
    return Drawing(axes, "Churn rate by tenure, with 95% limits")


def _top(rate: pd.Series, upper: pd.Series) -> float:
    """The bins with few customers have wide limits, which would flatten the rest."""
    return float(1.1 * np.nanmax([rate.max(), upper.quantile(0.8), 1e-9]))


def cohorts(table: pd.DataFrame, unit: str) -> Drawing:
    grid = table.pivot(index="cohort_text", columns="time", values="survival")
    sizes = table.groupby("cohort_text")["customers"].first()
    axes = style.rows([f"{name} ({wording.count(sizes[name])})" for name in grid.index], 20)
    row, column = np.nonzero(grid.notna().to_numpy())
    shares = grid.to_numpy()[row, column]
    style.bars(axes, column, row + 0.46, _SHADES(shares), bottom=row - 0.46, width=0.95)
    for x, y, share in zip(column.tolist(), row.tolist(), shares, strict=True):
        axes.text(x, y, wording.count(100 * share), color=style.INK)
    style.ticks(axes.xaxis, range(grid.shape[1]), [wording.number(time) for time in grid.columns])
    axes.set(xlabel=f"Tenure ({unit})", ylabel="Signed up (customers)", xlim=(-0.5, grid.shape[1] - 0.5))
    return Drawing(axes, "Percent retained, by sign-up cohort and tenure", grid="")


def calendar(table: pd.DataFrame) -> Drawing:
    axes, place, partial = style.canvas(), np.arange(len(table)), table["partial"].to_numpy()
    style.band(axes, place, table)
    axes.plot(place, table["rate"], color=style.INDIGO)
    axes.plot(place[partial], table["rate"][partial], "o", color=style.INDIGO, mfc="white", markeredgewidth=1.5)
    style.month_axis(axes, place, table["month_text"])
    axes.margins(x=0.01)
    axes.set(ylabel="Churn rate per month", ylim=(0, _top(table["rate"], table["upper"])))
    style.percent_axis(axes.yaxis)
    return Drawing(axes, "Churn rate by calendar month, with 95% limits")

"""How predictions compared with what happened."""

import numpy as np
import pandas as pd

from survpipe.data import wording
from survpipe.report.figures import style
from survpipe.report.figures.style import Drawing


def calibration(table: pd.DataFrame, observed: str, title: str) -> Drawing:
    """`observed` names the column with the share that really left."""
    figure, axes = style.panel(title, 3.1)
    top = 1.05 * np.nanmax(np.r_[table["predicted"], table[observed], table["upper"], 1e-3])
    axes.plot([0, top], [0, top], color=style.GREY, linewidth=0.9, linestyle=(0, (3, 3)))
    axes.vlines(table["predicted"], table["lower"], table["upper"], color=style.BLUE, linewidth=1, alpha=0.6)
    axes.plot(table["predicted"], table[observed], "o", color=style.BLUE, markersize=4.5)
    axes.set(xlabel="Predicted churn", ylabel="Actual churn", xlim=(0, top), ylim=(0, top))
    style.percent_axis(axes.xaxis)
    style.percent_axis(axes.yaxis)
    return Drawing(figure, f"Predicted against actual churn: {title}")


def lift(table: pd.DataFrame, unit: str) -> Drawing:
    title = f"Lift at {wording.span(table['time'].iloc[0], unit)}"
    figure, axes = style.panel(title, 3.1)
    axes.bar(table["decile"], table["lift"], color=style.BLUE, alpha=0.8)
    style.guide(axes, 1)
    axes.set(xlabel="Risk decile (1 is the riskiest)", ylabel="Churn against the average", xticks=table["decile"])
    axes.yaxis.set_major_formatter(lambda value, _: f"{wording.number(value)}×")
    return Drawing(figure, title)

"""How predictions compared with what happened."""

import numpy as np
import pandas as pd

from survpipe.data import wording
from survpipe.report.figures import style
from survpipe.report.figures.style import Drawing


def calibration(table: pd.DataFrame, observed: str, title: str) -> Drawing:
    """`observed` names the column with the share that really left."""
    axes = style.canvas(170, title)
    top = 1.05 * np.nanmax(np.r_[table["predicted"], table[observed], table["upper"], 1e-3])
    axes.plot([0, top], [0, top], color=style.GREY, linewidth=0.9, linestyle=(0, (3, 3)))
    axes.vlines(table["predicted"], table["lower"], table["upper"], color=style.INDIGO, linewidth=1, alpha=0.6)
    axes.plot(table["predicted"], table[observed], "o", color=style.INDIGO, markersize=7)
    axes.set(xlabel="Predicted churn", ylabel="Actual churn", xlim=(0, top), ylim=(0, top))
    style.percent_axis(axes.xaxis)
    style.percent_axis(axes.yaxis)
    return Drawing(axes, f"Predicted against actual churn: {title}")


def lift(table: pd.DataFrame, unit: str) -> Drawing:
    title = f"Lift at {wording.span(table['time'].iloc[0], unit)}"
    axes = style.canvas(170, title)
    style.bars(axes, table["decile"], table["lift"], style.INDIGO)
    style.guide(axes, 1)
    axes.set(xlabel="Risk decile (1 is the riskiest)", ylabel="Churn against the average", ylim=0)
    style.ticks(axes.xaxis, table["decile"], [wording.count(decile) for decile in table["decile"]])
    style.number_axis(axes.yaxis, lambda value: f"{wording.number(value)}×")
    return Drawing(axes, title)

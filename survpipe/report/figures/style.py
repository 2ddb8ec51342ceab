"""The look that every figure shares."""

import math
from dataclasses import dataclass, field
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from survpipe.data import wording
from survpipe.report.figures.margins import text_width
from survpipe.stats.core.round_times import round_times

# Okabe and Ito's colour-blind-safe palette, without its yellow. Dashes keep the lines apart in grey print.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
)
DASHES = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (3, 3)), (0, (8, 2)))
INK, GREY, FAINT = "#1c2733", "#5b6875", "#e3e8ed"
MOST_LINES = len(COLOURS)
MOST_POINTS = 150

# Inches. A figure this narrow keeps its text legible on a phone.
WIDTH, PANEL_WIDTH = 5.4, 3.7

SETTINGS: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "survpipe",
    "text.parse_math": False,  # a label such as "$5 to $9" is not a formula
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": INK,
    "axes.edgecolor": "#aab4be",
    "axes.labelcolor": GREY,
    "axes.labelsize": 9.5,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "xtick.color": "#aab4be",
    "xtick.labelcolor": GREY,
    "ytick.labelcolor": GREY,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 1.7,
}


@dataclass(frozen=True)
class Drawing:
    figure: Figure
    description: str  # read out in place of the picture
    legend: dict[str, Any] = field(default_factory=dict)  # the artist for each label
    table_rows: int = 0  # of numbers at risk, in a second axes


def canvas(height: float = 3.2, width: float = WIDTH) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height))
    return figure, figure.add_axes((0.13, 0.15, 0.84, 0.75))


def panel(title: str, height: float = 2.5) -> tuple[Figure, Axes]:
    """One of a row of small figures."""
    figure, axes = canvas(height, PANEL_WIDTH)
    axes.set_title(shortened(title, 38))
    axes.locator_params(nbins=5)
    return figure, axes


def styled() -> Any:
    """A context in which neither the user's matplotlibrc nor their backend changes a figure."""
    defaults = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    return mpl.rc_context(defaults | SETTINGS)


def shortened(text: str, most: int) -> str:
    """To the width of `most` ordinary letters. Cut in the middle, since labels often differ only at their ends."""
    text = printable(text)
    most = min(most, int(0.62 * most * len(text) / (text_width(text, 1) or 1)))
    return text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def line(place: int) -> dict[str, Any]:
    return {"color": COLOURS[place % MOST_LINES], "linestyle": DASHES[place % MOST_LINES]}


def band(axes: Axes, x: Any, table: Any, colour: str = BLUE, **options: Any) -> None:
    axes.fill_between(x, table["lower"], table["upper"], color=colour, alpha=0.16, linewidth=0, **options)


def guide(axes: Axes, y: float) -> None:
    axes.axhline(y, color=GREY, linewidth=0.9, linestyle=(0, (3, 3)))


def tenure_axis(axes: Axes, last: float, unit: str) -> None:
    """Ticks at the round times that the risk tables use, and room for the first count beside its label."""
    ticks = round_times(last, unit, 9)
    axes.set_xticks(ticks, [wording.number(tick) for tick in ticks])
    axes.set(xlabel=f"Tenure ({unit})", xlim=(-0.045 * (last or 1), 1.02 * (last or 1)))


def percent_axis(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{wording.number(100 * share)}%"))


def plain_log_axis(axis: Any) -> None:
    """Ticks such as 0.5, 1 and 2 on a log axis, whose limits are already set."""
    low, high = sorted(axis.get_view_interval())
    decades = np.log10(high / low)
    steps = (1, 1.5, 2, 3, 5, 7) if decades < 1.1 else (1, 2, 5) if decades < 2.6 else (1,)
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]) if decades < 0.5 else LogLocator(subs=steps, numticks=7))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: wording.number(value, 4)))


def sparse_ticks(axes: Axes, places: Any, labels: list[str], most: int) -> None:
    every = math.ceil(len(labels) / most)
    axes.set_xticks(places[::every], labels[::every])


def thinned(table: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    """Rows at even distances along a monotone curve, which keep every jump that the eye can see."""
    if len(table) <= MOST_POINTS:
        return table
    travelled = sum(abs(table[name] - table[name].iloc[0]).to_numpy() / (np.ptp(table[name]) or 1) for name in (x, y))
    changes = np.flatnonzero(np.diff(np.floor(travelled * MOST_POINTS / 2))) + 1
    return table.iloc[np.unique(np.r_[0, changes, len(table) - 1])]

"""The look that every figure shares, and its way to a small, repeatable SVG."""

import io
import math
import re
import warnings
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from survpipe import wording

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
# Layout is measured in Matplotlib's own font, which is wider than any of these, so text never overflows.
_PAGE_FONTS = "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif"


@dataclass(frozen=True)
class Drawing:
    figure: Figure
    description: str  # read out in place of the picture


def canvas(height: float = 3.2, width: float = WIDTH) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots()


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


def to_svg(drawing: Drawing, name: str) -> str:
    buffer = io.StringIO()
    metadata = {"Title": _printable(drawing.description), "Date": None, "Creator": None, "Format": None, "Type": None}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, with its own fonts
        drawing.figure.savefig(buffer, format="svg", metadata=metadata)
    svg = buffer.getvalue()
    svg = re.sub(r"(?s)<metadata>.*?</metadata>|<style.*?</style>|<!--.*?-->", "", svg[svg.index("<svg") :])
    # Users' text is escaped and lies between tags, so rewriting the tags cannot touch it.
    return re.sub(r"<[^>]+>", lambda tag: _compact(tag[0], name), re.sub(r">\s+<", "><", svg)) + "\n"


def _compact(tag: str, name: str) -> str:
    if tag.startswith("<svg"):
        return f'{tag[:-1]} role="img" font-family="{_PAGE_FONTS}" stroke-linejoin="round">'
    tag = re.sub(r"font-family: [^;\"]+;? ?", "", re.sub(r"\s+", " ", re.sub(r'^<g id="[^"]*"', "<g", tag)))
    tag = re.sub(r'( id="|href="#|url\(#)', rf"\g<1>{name}-", tag)  # ids must be unique across the page
    return re.sub(r'(?: d| x| y)="[^"]*"', lambda path: re.sub(r"(\.\d)\d+", r"\1", path[0]), tag)


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since labels often differ only at their ends."""
    text = _printable(text)
    return text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def line(place: int) -> dict[str, Any]:
    return {"color": COLOURS[place % MOST_LINES], "linestyle": DASHES[place % MOST_LINES]}


def band(axes: Axes, x: Any, table: pd.DataFrame, colour: str = BLUE, **options: Any) -> None:
    axes.fill_between(x, table["lower"], table["upper"], color=colour, alpha=0.16, linewidth=0, **options)


def guide(axes: Axes, y: float) -> None:
    axes.axhline(y, color=GREY, linewidth=0.9, linestyle=(0, (3, 3)))


def legend(figure: Figure, handles: list[Any], labels: list[str]) -> None:
    # Labels go in directly, as Matplotlib would hide one that starts with an underscore.
    labels = [shortened(label, 30) for label in labels]
    columns = max(1, min(len(labels), 66 // (max(map(len, labels)) + 7)))
    figure.legend(handles, labels, loc="outside upper left", ncols=columns, borderaxespad=0.1, columnspacing=1.4)


def percent_axis(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{wording.number(100 * share)}%"))


def plain_log_axis(axis: Any) -> None:
    """Ticks such as 0.5, 1 and 2 on a log axis, whose limits are already set."""
    low, high = sorted(axis.get_view_interval())
    decades = np.log10(high / low)
    locator = LogLocator(subs=(1, 2, 5) if decades < 2.6 else (1,), numticks=7)
    axis.set_major_locator(MaxNLocator(5) if decades < 0.9 else locator)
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

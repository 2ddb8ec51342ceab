"""The look that every figure shares. Lengths are pixels."""

import math
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FixedFormatter, FixedLocator, LogLocator, MaxNLocator

from survpipe.data import wording
from survpipe.stats.core.round_times import round_times

# They differ in lightness as well as hue, for colour-blind readers. On paper the page also dashes the lines.
INDIGO, ORANGE, TEAL, PINK, SKY, SLATE = COLOURS = ("#5147e5", "#ea7c1c", "#0f9d8a", "#b5276f", "#55b3f0", "#334155")
INK, GREY, SILVER, FAINT, LILAC = "#1a1f36", "#5b6478", "#b4bccb", "#eaedf3", "#b9b5f5"
MOST_LINES = len(COLOURS)
MOST_POINTS = 150
WIDTH = 520  # of the plot in a file. In a page it takes the room that there is.
ROW = 22

_SETTINGS: Any = {"lines.linewidth": 2, "lines.markersize": 6, "lines.markeredgewidth": 0, "patch.linewidth": 0}
_PLAIN = partial(wording.number, digits=4)
_ROUND_STEPS = [1, 2, 2.5, 5, 10]


@dataclass(frozen=True)
class Drawing:
    axes: Axes
    description: str  # read out in place of the picture
    legend: dict[str, Any] = field(default_factory=dict)  # the artist for each label
    at_risk: Sequence[Sequence[str]] = ()  # for each line, a count under each tick
    grid: Literal["x", "y", ""] = "y"
    headings: Collection[int] = ()  # the ticks of the y axis that head the rows below them


def canvas(height: float = 190, title: str = "") -> Axes:
    """The plot fills the figure, since its labels stand outside."""
    axes = Figure(figsize=(WIDTH / 72, height / 72), dpi=72).add_axes((0, 0, 1, 1), label=shortened(title, 38))
    for axis in (axes.xaxis, axes.yaxis):
        number_axis(axis)
    return axes


def rows(labels: list[str], height: int = ROW) -> Axes:
    """A plot with a row for each label, from the top down."""
    axes = canvas(height * max(len(labels), 2))
    ticks(axes.yaxis, range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    return axes


def styled() -> Any:
    """A context in which neither the user's matplotlibrc nor their backend changes a figure."""
    defaults = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    return mpl.rc_context(defaults | _SETTINGS)


def text_width(text: str, size: float = 12) -> float:
    """A little more than the page's fonts need."""
    wide = sum(unicodedata.east_asian_width(character) in "WF" or character in "MWmw%@…" for character in text)
    capitals = sum(character.isupper() for character in text)
    narrow = sum(character in " .,:'()fijlrt" for character in text)
    return size * (0.57 * len(text) + 0.4 * wide + 0.12 * capitals - 0.26 * narrow)


def shortened(text: str, most: int) -> str:
    """To the width of `most` ordinary letters. Cut in the middle, since labels often differ only at their ends."""
    text = printable(text)
    most = min(most, int(0.62 * most * len(text) / (text_width(text, 1) or 1)))
    return text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def line(place: int) -> dict[str, Any]:
    return {"color": COLOURS[place % MOST_LINES], "gid": f"line-{place % MOST_LINES}"}


def band(axes: Axes, x: Any, table: Any, colour: str = INDIGO, **options: Any) -> Any:
    return axes.fill_between(x, table["lower"], table["upper"], color=colour, alpha=0.14, linewidth=0, **options)


def bars(axes: Axes, x: Any, top: Any, colour: Any, *, bottom: Any = 0, width: Any = 0.7) -> Any:
    """As one collection, which is far quicker than Matplotlib's patch for each bar."""
    left, right, low, high = np.broadcast_arrays(np.asarray(x) - width / 2, np.asarray(x) + width / 2, bottom, top)
    corners = np.array([[left, low], [left, high], [right, high], [right, low]], dtype=float).transpose(2, 0, 1)
    collection = axes.add_collection(PolyCollection(list(np.nan_to_num(corners)), facecolors=colour))
    axes.autoscale_view()
    return collection


def guide(axes: Axes, y: float) -> None:
    axes.axhline(y, color=GREY, linewidth=1, linestyle=(0, (3, 3)))


def ticks(axis: Any, places: Any, labels: list[str], most: int = 1000) -> None:
    every = math.ceil(len(labels) / most) or 1
    axis.set_major_locator(FixedLocator(list(places)[::every]))
    axis.set_major_formatter(FixedFormatter(labels[::every]))


def number_axis(axis: Any, shown: Callable[[float], str] = _PLAIN, *, whole: bool = False) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=_ROUND_STEPS, integer=whole))
    axis.set_major_formatter(lambda value, _: shown(round(value, 12)))


def percent_axis(axis: Any) -> None:
    number_axis(axis, lambda share: f"{wording.number(100 * share)}%")


def money_axis(axis: Any, currency: str) -> None:
    number_axis(axis, lambda amount: wording.with_currency(wording.compact(amount), currency))


def tenure_axis(axes: Axes, last: float, unit: str) -> None:
    """Ticks at the round times that the risk tables use."""
    times = round_times(last, unit, 9)
    ticks(axes.xaxis, times, [wording.number(time) for time in times])
    axes.set(xlabel=f"Tenure ({unit})", xlim=(0, 1.01 * (last or 1)))


def month_axis(axes: Axes, places: Any, months: Any) -> None:
    """At most 13 ticks, a round number of months apart."""
    numbers = np.array([str(month)[:7] for month in months], dtype="datetime64[M]").astype(int)
    every = next((step for step in (1, 2, 3, 6) if np.ptp(numbers) < 13 * step), 12 * (np.ptp(numbers) // 156 + 1))
    _, first = np.unique(numbers, return_index=True)
    shown = [place for place in first if numbers[place] % every == 0]
    labels = [wording.month(np.datetime64(int(numbers[place]), "M"), short=True) for place in shown]
    ticks(axes.xaxis, np.asarray(places)[shown], labels)


def plain_log_axis(axis: Any) -> None:
    """Ticks such as 0.5, 1 and 2 on a log axis, whose limits are already set."""
    low, high = sorted(axis.get_view_interval())
    decades = np.log10(high / low)
    steps = (1, 1.5, 2, 3, 5) if decades < 1 else (1, 2, 5) if decades < 2.4 else (1,)
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]) if decades < 0.5 else LogLocator(subs=steps, numticks=7))
    axis.set_major_formatter(lambda value, _: wording.number(value, 4))


def thinned(table: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    """Rows at even distances along a monotone curve, which keep every jump that the eye can see."""
    if len(table) <= MOST_POINTS:
        return table
    travelled = sum(abs(table[name] - table[name].iloc[0]).to_numpy() / (np.ptp(table[name]) or 1) for name in (x, y))
    changes = np.flatnonzero(np.diff(np.floor(travelled * MOST_POINTS / 2))) + 1
    return table.iloc[np.unique(np.r_[0, changes, len(table) - 1])]

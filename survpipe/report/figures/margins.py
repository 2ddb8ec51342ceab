"""Margins from the length of the labels. Matplotlib's own layout would draw every figure three times."""

import unicodedata
from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Points.
_TICK_TEXT, _LINE, _EDGE = 9.5, 15, 4
_BELOW = 34  # for tick labels and the axis label
RISK_ROW, RISK_HEADING = 13, 18


def text_width(text: str, size: float) -> float:
    """A little more than the page's fonts need."""
    wide = sum(unicodedata.east_asian_width(character) in "WF" or character in "MWmw%@…" for character in text)
    capitals = sum(character.isupper() for character in text)
    return size * (0.53 * len(text) + 0.45 * wide + 0.15 * capitals)


def fit_margins(figure: Figure, legend_rows: int, table_rows: int) -> None:
    """Places the first axes and, if it has `table_rows`, the second one below it."""
    width, height = figure.get_size_inches() * 72
    axes = figure.axes[0]
    has_title = axes.get_title("left") or axes.get_title("right")
    left = _EDGE + max(_widest(each) + 6 + _LINE * bool(each.get_ylabel()) for each in figure.axes)
    top = _EDGE + _LINE * (legend_rows + bool(has_title)) + (4 if legend_rows or not has_title else 0)
    table = RISK_ROW * table_rows
    bottom = _BELOW + (table + RISK_HEADING if table_rows else 0)
    across = (width - left - _LINE) / width
    axes.set_position((left / width, bottom / height, across, (height - top - bottom) / height))
    if table_rows:
        figure.axes[1].set_position((left / width, 1 / height, across, table / height))
    axes.xaxis.set_label_coords(left / width + across / 2, (bottom - 20) / height, figure.transFigure)
    label_x = left - _widest(axes) - 8
    axes.yaxis.set_label_coords(label_x / width, (bottom + height - top) / 2 / height, figure.transFigure)


def _widest(axes: Axes) -> float:
    labels: Iterable[str] = axes.yaxis.get_major_formatter().format_ticks(list(axes.yaxis.get_majorticklocs()))
    is_names = not axes.get_ylabel()  # these are set smaller than numbers
    return max((text_width(label, _TICK_TEXT - is_names) for label in labels), default=0)

"""A drawing as a small, repeatable SVG.

The outer element holds the legend's entries and the plot, each an SVG of its own. Inside the plot, x is a percentage.
So a page that drops the outer element (`rendering.fluid`) can give the plot any width without shrinking its text.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from markupsafe import escape
from matplotlib.colors import to_hex, to_rgba
from matplotlib.lines import Line2D

from survpipe.report.figures import style
from survpipe.report.figures.marks import across, marks_of, paint
from survpipe.report.figures.style import WIDTH, Drawing, text_width

_FONT = 'font-family="-apple-system, \'Segoe UI\', Roboto, Helvetica, Arial, sans-serif" font-size="12"'
_LINE, _GAP, _SWATCH = 18, 8, 16
# The narrowest that a figure gets while page.css shows each class of words, margins included. The last is a phone.
_ROOM = {"wide": 900, "roomy": 440, "": 290}
_EVERY = (1, 2, 3, 4, 6, 12)


@dataclass(frozen=True)
class _Word:
    """A text that is centred on x, and may be left out where its neighbours would touch it."""

    x: float
    y: float
    text: str
    colour: str = style.GREY


def to_svg(drawing: Drawing, name: str) -> str:
    axes = drawing.axes
    axes.autoscale_view()
    height = round(axes.bbox.height)
    x_ticks, y_ticks = _ticks(axes, 0), [(height - y, label) for y, label in _ticks(axes, 1)]
    words = list(_centred_words(drawing, x_ticks, height))
    widths = [text_width(label, 13 if row in drawing.headings else 12) for row, (_, label) in enumerate(y_ticks)]
    left = round(max([*widths, 40 if drawing.at_risk else 16]) + _GAP)
    right = round(max([4, *(text_width(word.text) / 2 - (WIDTH - word.x) * 0.25 for word in words)]))
    captions = [str(text) for text in (axes.get_label(), axes.get_ylabel()) if text]
    top = _GAP + _LINE * len(captions) + 4 * bool(captions)
    bottom = 24 + _LINE * (bool(axes.get_xlabel()) + len(drawing.at_risk)) + (_LINE + 4) * bool(drawing.at_risk)
    plot = [
        *_grid(drawing, x_ticks, y_ticks, height),
        marks_of(axes),
        *_labels(drawing, y_ticks, height, left),
        *(
            _text(caption, -left, 14 + _LINE * row - top, _emphasis(caption == axes.get_label()))
            for row, caption in enumerate(captions)
        ),
        *_thinned(words, left + right),
    ]
    width = left + WIDTH + right
    legend, legend_height = _legend(drawing.legend, width)
    file_width, file_height = width + 2 * _GAP, legend_height + top + height + bottom + 2 * _GAP
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{file_width}" height="{file_height}" '
        f'viewBox="{-_GAP} {-_GAP} {file_width} {file_height}" '
        f'role="img" aria-label="{escape(style.printable(drawing.description))}" data-figure="{name}">{legend}'
        f'<svg class="plot" x="{left}" y="{legend_height + top}" width="{WIDTH}" height="{height}" overflow="visible" '
        f'style="--top:{top}px;--right:{right}px;--bottom:{bottom}px;--left:{left}px" {_FONT} fill="{style.GREY}" '
        f'stroke-linejoin="round">{"".join(plot)}</svg></svg>\n'
    )


def _ticks(axes: Any, dimension: int) -> list[tuple[float, str]]:
    """Those in view, each with its distance from the lower left corner."""
    axis = (axes.xaxis, axes.yaxis)[dimension]
    values = list(axis.get_majorticklocs())
    labels = axis.get_major_formatter().format_ticks(values)
    places = (axes.transData.transform((value, value))[dimension] for value in values)
    length = axes.bbox.size[dimension]
    return [(place, label) for place, label in zip(places, labels, strict=True) if -0.5 <= place <= length + 0.5]


def _grid(drawing: Drawing, x_ticks: list[Any], y_ticks: list[Any], height: int) -> Iterator[str]:
    yield f'<g stroke="{style.FAINT}">'
    if drawing.grid == "y":
        yield from (f'<line x2="100%" y1="{y:.1f}" y2="{y:.1f}"/>' for y, _ in y_ticks)
    if drawing.grid == "x":
        yield from (f'<line x1="{across(x, WIDTH)}" x2="{across(x, WIDTH)}" y2="{height}"/>' for x, _ in x_ticks)
    yield "</g>"


def _labels(drawing: Drawing, y_ticks: list[Any], height: int, left: int) -> Iterator[str]:
    for row, (y, label) in enumerate(y_ticks):
        if drawing.headings:
            yield _text(label, -left, y + 4, _emphasis(row in drawing.headings))
        else:
            yield _text(label, -_GAP, y + 4, ' text-anchor="end"')
    if label := drawing.axes.get_xlabel():
        yield _text(label, "100%", height + 2 * _LINE, ' text-anchor="end"')
    if drawing.at_risk:
        yield _text("Number at risk", -left, _at_risk_row(height, -1))
    for row in range(len(drawing.at_risk)):
        line = Line2D([], [], **style.line(row))
        yield _swatch(line, -left, _at_risk_row(height, row) - 4)


def _at_risk_row(height: int, row: int) -> int:
    return height + _LINE * (4 + row)


def _centred_words(drawing: Drawing, x_ticks: list[Any], height: int) -> Iterator[_Word]:
    yield from (_Word(x, height + _LINE, label) for x, label in x_ticks)
    for row, counts in enumerate(drawing.at_risk):
        for (x, _), count in zip(x_ticks, counts, strict=True):
            yield _Word(x, _at_risk_row(height, row), count, style.INK)
    for text in drawing.axes.texts:
        x, y = text.get_transform().transform(text.get_position())
        yield _Word(x, height - y + 4, text.get_text(), to_hex(text.get_color()))


def _thinned(words: list[_Word], margins: int) -> Iterator[str]:
    """Every column of words that there is room for: more of them in a wide figure than in a narrow one."""
    widths: dict[float, float] = defaultdict(float)
    for word in words:
        widths[round(word.x, 1)] = max(widths[round(word.x, 1)], text_width(word.text))

    def fitting(columns: list[float], room: float) -> list[float]:
        for every in _EVERY:
            pairs = pairwise(columns[::every])
            if all((b - a) * (room - margins) / WIDTH >= (widths[a] + widths[b]) / 2 + 3 for a, b in pairs):
                return columns[::every]
        return columns[:1]

    columns, classes = sorted(widths), dict[float, str]()
    for name, room in _ROOM.items():
        columns = fitting(columns, room)
        classes |= dict.fromkeys(columns, name)
    yield '<g text-anchor="middle">'
    for word in words:
        if (needs := classes.get(round(word.x, 1))) is not None:
            colour = "" if word.colour == style.GREY else f' fill="{word.colour}"'
            yield _text(word.text, across(word.x, WIDTH), word.y, colour + _shown_with(needs))
    yield "</g>"


def _shown_with(room: str) -> str:
    """A file is too narrow for the words that only a wide page shows."""
    return {"wide": ' class="wide" display="none"', "roomy": ' class="roomy"', "": ""}[room]


def _legend(artists: dict[str, Any], room: int) -> tuple[str, int]:
    """The entries, and the height that they take."""
    entries, x, y = [], 0, 0
    for name, artist in artists.items():
        label = style.shortened(name, 34)
        width = round(_SWATCH + text_width(label) + 2.5 * _GAP)
        if x + width > room:
            x, y = 0, y + _LINE
        entries.append(
            f'<svg class="key" x="{x}" y="{y}" width="{width}" height="{_LINE}" overflow="visible" {_FONT}>'
            f'<g fill="{style.INK}">{_swatch(artist, 0, 9)}{_text(label, _SWATCH + 6, 13)}</g></svg>'
        )
        x += width
    return "".join(entries), y + _LINE + 4 if entries else 0


def _swatch(artist: Any, x: float, y: float) -> str:
    if not isinstance(artist, Line2D):
        return (
            f'<rect x="{x + 4}" y="{y - 6}" width="12" height="12" rx="3"{paint("fill", artist.get_facecolor()[0])}/>'
        )
    stroke = f'{paint("stroke", to_rgba(artist.get_color()))} stroke-width="2"'
    if artist.get_linestyle() == "None":
        return f'<circle cx="{x + 10}" cy="{y}" r="3.5"{paint("fill", to_rgba(artist.get_markerfacecolor()))}{stroke}/>'
    dashes = ' stroke-dasharray="4 2"' if artist.is_dashed() else ""
    return f'<path d="M{x} {y}h{_SWATCH}"{stroke}{dashes} class="{artist.get_gid() or "line"}"/>'


def _emphasis(is_heading: bool) -> str:
    return f' fill="{style.INK}" font-weight="600"' if is_heading else ""


def _text(text: str, x: float | str, y: float, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y:.0f}"{attributes}>{escape(style.printable(text))}</text>'

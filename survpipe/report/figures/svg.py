"""A drawing as a small, repeatable SVG that can sit in a page beside others."""

import io
import math
import re
import warnings

from survpipe.report.figures import margins
from survpipe.report.figures.style import Drawing, printable, shortened

_PAGE_FONTS = "-apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"


def to_svg(drawing: Drawing, name: str) -> str:
    margins.fit_margins(drawing.figure, _add_legend(drawing), drawing.table_rows)
    buffer = io.StringIO()
    metadata = {"Title": printable(drawing.description), "Date": None, "Creator": None, "Format": None, "Type": None}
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


def _add_legend(drawing: Drawing) -> int:
    """Returns the number of its rows."""
    # Labels go in directly, as Matplotlib would hide one that starts with an underscore.
    if not (labels := [shortened(label, 30) for label in drawing.legend]):
        return 0
    widest = max(margins.text_width(label, 9) for label in labels) + 38
    columns = max(1, min(len(labels), int(72 * drawing.figure.get_figwidth() // widest)))
    handles = list(drawing.legend.values())
    drawing.figure.legend(handles, labels, loc="upper left", ncols=columns, borderaxespad=0, columnspacing=1.4)
    return math.ceil(len(labels) / columns)

"""The template environment that every page shares. All text is escaped, and a misspelt name is an error."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from survpipe import __version__
from survpipe.base.bundled import bundled
from survpipe.data import wording

_NUMBERS = ("change", "count", "fixed", "number", "p_clause", "p_value", "percent", "ratio")
_WORDS = ("day", "listing", "month", "plural", "span", "stretch")


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def fluid(svg: str) -> Markup:
    """A figure without its fixed frame, so that the legend wraps and the plot stretches. It was escaped when drawn."""
    frame = re.fullmatch(r'(?s)<svg [^>]*( role="img"[^>]*)>(.*)</svg>\s*', svg)
    assert frame
    return Markup(f'<div class="drawing"{frame[1]}>{frame[2]}</div>')


@cache
def _environment() -> Environment:
    folder = bundled("templates")
    environment = Environment(loader=FileSystemLoader(folder), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {name: getattr(wording, name) for name in _NUMBERS + _WORDS} | {"fluid": fluid}
    environment.tests["missing"] = wording.is_missing
    environment.globals |= {
        "version": __version__,
        "wording": wording,
        "asset": lambda name: Markup((folder / name).read_text(encoding="utf-8")),
    }
    return environment

"""The template environment that every page shares. All text is escaped, and a misspelt name is an error."""

from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from survpipe import __version__
from survpipe.base.bundled import bundled
from survpipe.data import wording

_FILTERS = ("count", "fixed", "listing", "number", "p_clause", "p_value", "percent", "plural", "ratio", "span")


def render(template: str, **context: Any) -> str:
    folder = bundled("templates")
    environment = Environment(loader=FileSystemLoader(folder), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {name: getattr(wording, name) for name in _FILTERS}
    environment.tests["missing"] = wording.is_missing
    environment.globals |= {
        "version": __version__,
        "wording": wording,
        "asset": lambda name: Markup((folder / name).read_text(encoding="utf-8")),
    }
    return environment.get_template(template).render(context)

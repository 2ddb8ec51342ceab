"""What is known about names, statuses and billing systems. The knowledge itself is in `knowledge/`."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from survpipe.base.names import event_key, words_of

PERIODS = ("day", "week", "month", "quarter", "year")


@cache
def known(topic: str) -> Any:
    return yaml.safe_load((files(__package__) / "knowledge" / f"{topic}.yaml").read_text(encoding="utf-8"))


def hint(name: str, role: str) -> int:
    """How strongly a column's name suggests the role: 0 for not at all."""
    patterns, words = _patterns("names", role), words_of(name)
    return next((len(patterns) - place for place, pattern in enumerate(patterns) if pattern.search(words)), 0)


def is_made_of(name: str, *roles: str) -> bool:
    """Whether each word of the name suggests one of the roles."""
    return all(any(hint(word, role) for role in roles) for word in words_of(name).split())


def period_in(name: str) -> str | None:
    periods = [period for period in PERIODS if hint(name, period)]
    return periods[0] if len(periods) == 1 else None


def meaning(value: str, *among: str) -> str | None:
    """The first of these meanings that a status has."""
    words = event_key(value) if value[:1].isdigit() else words_of(value)
    return next((it for it in among if any(pattern.match(words) for pattern in _patterns("statuses", it))), None)


def says(text: str, entry: str) -> bool:
    """Whether any line of an entry of the knowledge matches."""
    return any(pattern.search(words_of(text)) for pattern in _compiled(entry))


def _patterns(topic: str, entry: str) -> list[re.Pattern[str]]:
    return _compiled(known(topic)[entry], "(?:date|dt)?" * (topic == "names"))  # as in `termdate`


@cache
def _compiled(entry: str, glued: str = "") -> list[re.Pattern[str]]:
    lines = (line.replace("*", r"\w*").replace(" ", " ?") for line in entry.splitlines())
    return [re.compile(rf"\b(?:{line}){glued}\b") for line in lines]

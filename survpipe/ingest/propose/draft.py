"""A config in the making: each key with the reason for it, and its rendering as YAML."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from survpipe.ingest.problems import printable
from survpipe.ingest.propose.profile import Profile

_WIDTH = 110
_PLAIN = re.compile(r"[A-Za-z/][\w./-]*(?: [\w./-]+)*|\d{4}-\d\d-\d\d", re.ASCII)
_KEYWORDS = {"yes", "no", "true", "false", "on", "off", "null", "y", "n"}  # text to us, but not to other readers


@dataclass(frozen=True)
class Setting:
    key: str
    value: Any  # None: the user has to choose
    why: str
    offered: bool = False  # shown as a comment, for the user to take up


@dataclass
class Draft:
    notes: list[str] = field(default_factory=list)
    data: list[Setting] = field(default_factory=list)
    top: list[Setting] = field(default_factory=list)
    model: list[Setting] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)

    def as_yaml(self) -> str:
        lines = [line for note in self.notes for line in _comment(note)]
        lines += ["data:", *_section(self.data, "  "), *_section(self.top, "")]
        if self.model:
            lines += ["model:", *_section(self.model, "  ")]
        if self.left_out:
            lines += ["", "# Left out of the model:"]
            lines += (line for name, why in self.left_out.items() for line in _comment(f"- {name}: {why}."))
        return "\n".join(lines) + "\n"


def open_choice(key: str, what: str, candidates: Sequence[Profile]) -> Setting:
    names = ", ".join(profile.name for profile in candidates[:30]) or "none found"
    return Setting(key, None, f"CHOOSE {what}. Candidates: {names}.")


def chosen(settings: list[Setting]) -> dict[str, Any]:
    return {setting.key: setting.value for setting in settings if setting.value is not None and not setting.offered}


def _section(settings: list[Setting], indent: str) -> Iterator[str]:
    for setting in settings:
        yield from _comment(setting.why, indent)
        start = f"{indent}{'# ' * setting.offered}{setting.key}:"
        line = start if setting.value is None else f"{start} {_flow(setting.value)}"
        if len(line) > _WIDTH and isinstance(setting.value, list) and not setting.offered:
            yield from (start, *(f"{indent}  - {_flow(item)}" for item in setting.value))
        else:
            yield line


def _comment(text: str, indent: str = "") -> list[str]:
    one_line = printable(" ".join(text.split()), 2000)
    return [f"{indent}# {line}" for line in textwrap.wrap(one_line, _WIDTH, break_on_hyphens=False)]


def _flow(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if not isinstance(value, str):
        return f"{value:.12g}"
    if _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=float("inf")).strip()

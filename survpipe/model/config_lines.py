"""Changes to the model, as lines to paste into the config."""

import sys
from typing import Any

import yaml

from survpipe.config.model import Model


def config_lines(settings: Model, mended: Model) -> str:
    """Each line holds its key's whole new value, so it replaces any line that the config has for that key."""
    before = settings.model_dump()
    changed = {key: value for key, value in mended.model_dump().items() if value != before[key]}
    return "\n".join(f"  {key}: {_one_line(value)}" for key, value in changed.items())


def _one_line(value: Any) -> str:
    text = yaml.safe_dump(
        _plain(value), default_flow_style=True, allow_unicode=True, sort_keys=False, width=sys.maxsize
    )
    return text.strip()


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value

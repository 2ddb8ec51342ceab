"""The config keys that changed."""

from typing import Any

import pandas as pd

from survpipe.config.schema import Config
from survpipe.config.shown import HIDDEN, shown_keys
from survpipe.data.customers import Facts

_ROUTINE = {"data.path", "data.as_of"}
_HOW_CHURN_IS_COUNTED = ("rows", "grace_days", "ignore", "paid_from", "window", "censored", "started", "subscription")


def method_changes(then: Config, before: Facts, now: Config, after: Facts) -> pd.DataFrame:
    """What makes the two runs count customers differently, so that a difference says nothing about customers."""
    keys = [f"data.{key}" for key in _HOW_CHURN_IS_COUNTED if getattr(then.data, key) != getattr(now.data, key)]
    if before.method != after.method and then.data.is_dated:
        keys.insert(0, "release")
    return pd.DataFrame({"change": keys}, dtype=str)


def config_changes(then: Config, now: Config) -> pd.DataFrame:
    old, new = (_flattened(config.model_dump(mode="json")) for config in (then, now))
    chosen = {key for each in (now, then) for key in _flattened(each.model_dump(mode="json", exclude_defaults=True))}
    # A model that comes or goes would otherwise list all its defaults.
    listed = {**new, **old}.keys() if then.model and now.model else chosen
    changed = sorted(key for key in listed - _ROUTINE if old.get(key) != new.get(key))
    before, after = (_flattened(shown_keys(config, with_defaults=True)) for config in (then, now))
    texts = ((key, _text(before.get(key)), _text(after.get(key))) for key in changed)
    rows = [(key, was, "(changed)" if text in (was, HIDDEN) else text) for key, was, text in texts]
    return pd.DataFrame(rows, columns=["key", "previous_text", "current_text"], dtype=str)


def _flattened(keys: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in keys.items():
        flat |= _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _text(value: Any) -> str:
    """As it would be typed; empty if it is not set."""
    if isinstance(value, list):
        return ", ".join(f"[{_text(item)}]" if isinstance(item, list) else _text(item) for item in value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value)

"""The part of the config that a rule names: all that its step sees, and all that makes it run again."""

from collections.abc import Collection
from typing import Any, TypeVar

from survpipe.config.events import Events
from survpipe.config.schema import Config
from survpipe.config.section import Section
from survpipe.config.source import Data

THIS_RUN = "this_run"  # in place of keys: the whole config, the templates, and the run's name and date

S = TypeVar("S", bound=Section)


def values_of(config: Config, keys: Collection[str]) -> dict[str, Any]:
    values = visible_config(config, keys).model_dump(mode="json", warnings=False)
    # Of a file's name only the ending can change how it is read, so a moved or renamed export is not read again.
    sources: list[Data | Events] = [config.data, *config.events]
    for table, settings in zip((values["data"], *values.get("events", [])), sources, strict=False):
        table["path"] = settings.path and settings.path.suffix.lower()
    return values | ({"titles": [table.title for table in config.events]} if "events" in keys else {})


def visible_config(config: Config, keys: Collection[str]) -> Config:
    """Every step sees `data`, but for a currency that is only a label. To ask for an unlisted key is an error."""
    if THIS_RUN in keys:
        return config
    hidden = set() if config.data.currency_column else {"currency"}
    data = {f"data.{name}" for name in type(config.data).model_fields.keys() - hidden}
    return _only(config, {*data, *keys})


def _only(section: S, keys: Collection[str]) -> S:
    narrowed = section.model_copy()
    for name, value in section:
        inner = {key.removeprefix(f"{name}.") for key in keys if key.startswith(f"{name}.")}
        if name in keys or (inner and value is None):
            continue
        if inner:
            vars(narrowed)[name] = _only(value, inner)
        else:
            del vars(narrowed)[name]
    return narrowed

"""The config as a page may show it. The page gets passed around, so it holds no folder, query, id or address."""

import re
from pathlib import Path
from typing import Any

from survpipe.config.schema import Config

HIDDEN = "(not shown)"
_WORDS = re.compile(r"[^\d@]*")


def shown_keys(config: Config, *, with_defaults: bool = False) -> dict[str, Any]:
    keys = config.model_dump(mode="json", exclude_defaults=not with_defaults)
    for source in (keys["data"], *keys.get("events", [])):
        if source.get("path"):
            source["path"] = Path(source["path"]).name
        if source.get("sql"):
            source["sql"] = dict.fromkeys(source["sql"], HIDDEN)
    # Statuses are worth showing, but test accounts are ignored by their ids or addresses.
    for column, values in keys["data"].get("ignore", {}).items():
        values[:] = [value if column != config.data.id and _WORDS.fullmatch(value) else HIDDEN for value in values]
    return keys

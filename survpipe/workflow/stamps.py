"""Content hashes of everything that a run depends on. File dates play no part."""

import hashlib
import json
import platform
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

from survpipe import __version__
from survpipe.base.bundled import PACKAGE, bundled
from survpipe.base.files import sha256_of
from survpipe.config.schema import Config

LIBRARIES = (
    *("numpy", "scipy", "pandas", "pyarrow", "statsmodels", "matplotlib", "jinja2", "snakemake"),
    *("pydantic", "pyyaml", "python-calamine", "chardet", "sqlalchemy", "threadpoolctl", "psutil"),
)

# No analysis reads these keys, so changing one only makes a new page.
_PRESENTATION = {"title", "gates", "alerts"}


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in LIBRARIES}
    return {"python": platform.python_version(), "survpipe": __version__, **libraries}


def stamps(config: Config, input_sha256: str, software: dict[str, str]) -> dict[str, str]:
    keys = config.model_dump(mode="json")
    path = config.data.path
    # Of a file's name only the ending can change how it is read, so a moved or renamed export is not read again.
    keys["data"]["path"] = path and path.suffixes[-2:]
    presentation = {key: keys.pop(key) for key in sorted(_PRESENTATION)}
    rules = [bundled("Snakefile"), *bundled("workflow/rules").glob("*.smk")]
    templates = bundled("templates")
    return {
        "data": input_sha256,
        "config": digest(keys),
        "code": digest([_hashes(PACKAGE.rglob("*.py"), PACKAGE), _hashes(rules, bundled("")), software]),
        "page": digest([_hashes(templates.rglob("[!.]*"), templates), presentation, path and path.name]),
    }


def _hashes(paths: Iterable[Path], root: Path) -> list[tuple[str, str]]:
    return [(path.relative_to(root).as_posix(), sha256_of(path)) for path in sorted(paths) if path.is_file()]

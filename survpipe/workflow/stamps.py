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
    *(
        "numpy",
        "scipy",
        "pandas",
        "pyarrow",
        "duckdb",
        "statsmodels",
        "scikit-learn",
        "matplotlib",
        "jinja2",
        "snakemake",
    ),
    *("pydantic", "pyyaml", "ruamel.yaml", "python-calamine", "chardet", "sqlalchemy", "babel", "xlsxwriter"),
    *("threadpoolctl", "psutil", "rich"),
)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in LIBRARIES}
    return {"python": platform.python_version(), "survpipe": __version__, **libraries}


def stamps(config: Config, inputs: list[str], software: dict[str, str]) -> dict[str, str]:
    keys = config.model_dump(mode="json")
    for table in (keys["data"], *keys["events"]):
        table["path"] = table["path"] and Path(table["path"]).name
    rules = [bundled("Snakefile"), *bundled("workflow/rules").glob("*.smk")]
    code = (
        path
        for path in PACKAGE.rglob("[!.]*")
        if not {"__pycache__", "_bundled"} & set(path.relative_to(PACKAGE).parts)
    )
    templates = bundled("templates")
    return {
        "data": digest(inputs),
        "config": digest(keys),
        "code": digest([_hashes(code, PACKAGE), _hashes(rules, bundled("")), software]),
        "page": digest(_hashes(templates.rglob("[!.]*"), templates)),
    }


def _hashes(paths: Iterable[Path], root: Path) -> list[tuple[str, str]]:
    return [(path.relative_to(root).as_posix(), sha256_of(path)) for path in sorted(paths) if path.is_file()]

"""A finished run and its manifest. `docs/auditing.md` describes the format."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from survpipe.base.errors import Failure
from survpipe.base.files import sha256_of

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
_REQUIRED = {
    *("run_id", "sequence", "created", "config", "config_file", "input", "versions", "stamps"),
    *("previous_run_id", "previous_checksum", "headline", "steps", "files", "checksum"),
}


class NewerFormat(Failure):
    """A later release of survpipe wrote this run."""


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        try:
            manifest = json.loads(path.read_bytes())
            is_newer = manifest["format_version"] > FORMAT_VERSION
        except OSError as error:
            raise Failure(f"{path}: {error.strerror}. Name a run's folder, such as results/latest.") from None
        except (ValueError, KeyError, TypeError):
            raise Failure(f"{path}: damaged, or not a manifest of survpipe.") from None
        if is_newer:
            raise NewerFormat(
                f"{path}: written in format {manifest['format_version']}, and this release reads up to format "
                f"{FORMAT_VERSION}. Upgrade survpipe."
            )
        if absent := _REQUIRED - manifest.keys():
            raise Failure(f"{path}: damaged. It lacks {', '.join(sorted(absent))}.")
        if not isinstance(manifest["files"], dict) or any(map(_leads_outside, manifest["files"])):
            raise Failure(f"{path}: damaged. It must list files inside the run.")
        return cls(folder, manifest)

    @property
    def id(self) -> str:
        return self.manifest["run_id"]

    @property
    def format(self) -> int:
        return self.manifest["format_version"]

    @property
    def as_of(self) -> str | None:
        return self.manifest["config"]["data"]["as_of"]

    @property
    def is_backdated(self) -> bool:
        return self.manifest["config"]["data"]["backdated"]

    @property
    def input_sha256(self) -> str:
        return self.manifest["input"]["sha256"]

    @property
    def is_simulated(self) -> bool:
        return self.manifest["input"]["kind"] == "simulation"

    @property
    def pointer(self) -> dict[str, str]:
        """What a later run's jobs need to find this one."""
        recorded = {"checksum": self.manifest["checksum"], "input_sha256": self.input_sha256, "as_of": self.as_of or ""}
        return {"run_id": self.id, "path": str(self.folder), **recorded}

    @property
    def is_sealed(self) -> bool:
        return self.manifest["checksum"] == checksum_of(self.manifest)

    def is_whole(self) -> bool:
        return self.is_sealed and not mismatches(self.folder, self.manifest["files"])

    def faults(self) -> dict[str, str]:
        """Each file that is `changed`, `missing` or `added`."""
        listed = self.manifest["files"]
        found = {} if self.is_sealed else {MANIFEST: "changed"}
        added = sorted(set(files_under(self.folder)) - listed.keys() - {MANIFEST})
        return found | mismatches(self.folder, listed) | dict.fromkeys(added, "added")


def checksum_of(manifest: Mapping[str, Any]) -> str:
    """One hash for the whole run: of the manifest's other keys, which include the hash of every file."""
    keys = {key: value for key, value in manifest.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(keys, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def mismatches(folder: Path, hashes: Mapping[str, str]) -> dict[str, str]:
    """The listed files that are `changed` or `missing`."""

    def state(name: str) -> str | None:
        path = folder / name
        if not path.is_file():
            return "missing"
        return None if sha256_of(path) == hashes[name] else "changed"

    with ThreadPoolExecutor(4) as pool:
        return {name: fault for name, fault in zip(hashes, pool.map(state, hashes), strict=True) if fault}


def _leads_outside(name: str) -> bool:
    return name.startswith("/") or ".." in name.split("/")


def files_under(folder: Path) -> Iterable[str]:
    """Relative names. A link counts as a file, and is not followed."""
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name).relative_to(folder).as_posix() for name in files + links)

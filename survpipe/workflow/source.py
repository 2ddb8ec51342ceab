"""A run's inputs: hashed once, and watched until they have been read."""

from dataclasses import dataclass
from pathlib import Path

from survpipe.base.errors import Refusal
from survpipe.base.files import parquet_parts, sha256_of
from survpipe.config.events import Events
from survpipe.config.schema import Config
from survpipe.config.source import Data
from survpipe.data.artefacts import QUERY_SNAPSHOT, side_snapshot
from survpipe.workflow.stamps import digest

_BYTES_PER_SIMULATED_CUSTOMER = 50
_PACKING = 5  # roughly how much larger a packed file would be as plain text


@dataclass(frozen=True)
class Source:
    kind: str  # file, sql or simulation
    name: str
    sha256: str
    size: int  # roughly, in bytes of plain text: what a job's resources are estimated from
    state: list[list[int]] | None = None  # of a file, from before it was hashed

    @property
    def recorded(self) -> dict[str, str]:
        return {"kind": self.kind, "name": self.name, "sha256": self.sha256}


def identify(config: Config, folder: Path) -> Source:
    """Hashes the input. A query runs now, and its rows are kept in `folder` for the steps to read."""
    data = config.data
    if data.simulate:
        size = data.simulate.customers * _BYTES_PER_SIMULATED_CUSTOMER
        return Source("simulation", "simulated customers", digest(data.simulate.model_dump()), size)
    return _identify_table(data, folder / QUERY_SNAPSHOT)


def identify_side_tables(config: Config, folder: Path) -> list[Source]:
    return [_identify_table(table, folder / side_snapshot(place)) for place, table in enumerate(config.events)]


def _identify_table(table: Data | Events, snapshot: Path) -> Source:
    if table.sql is None:
        assert table.path is not None
        return _identify_file(table.path)
    from survpipe.ingest.formats.sql import snapshot_query

    snapshot.parent.mkdir(parents=True, exist_ok=True)
    content = snapshot_query(table.sql, snapshot, "events.sql" if isinstance(table, Events) else "data.sql")
    return Source("sql", "database query", content, snapshot.stat().st_size * _PACKING)


def require_unchanged(source: Source, path: Path | None) -> None:
    """Refuses a file that was rewritten after it was hashed, since the recorded hash would be of other data."""
    if path is None or (path.exists() and _state_of(_parts_of(path)) == source.state):
        return
    if _identify_file(path).sha256 != source.sha256:
        raise Refusal(f"{path}: the file changed while it was being read. Run again once the export is complete.")


def _identify_file(path: Path) -> Source:
    """A folder of Parquet parts is hashed by their names and their hashes."""
    try:
        parts = _parts_of(path)
        state = _state_of(parts)
        if not all(part.is_file() for part in parts):
            raise Refusal(f"{path}: not a regular file. Name the export itself.")
        hashes = {part.relative_to(path).as_posix(): sha256_of(part) for part in parts}
    except OSError as error:
        raise Refusal(
            f"{path}: cannot read the data: {error.strerror}. Check its path in the config, or --data."
        ) from None
    is_plain = path.suffix.lower() in (".csv", ".tsv", ".txt")
    size = sum(part[0] for part in state) * (1 if is_plain else _PACKING)
    return Source("file", path.name, digest(hashes) if path.is_dir() else hashes["."], size, state)


def _parts_of(path: Path) -> list[Path]:
    return parquet_parts(path) if path.is_dir() else [path]


def _state_of(parts: list[Path]) -> list[list[int]]:
    """Any write moves the change time, even one that puts the modification time back."""
    return [[status.st_size, status.st_mtime_ns, status.st_ctime_ns] for status in map(Path.stat, parts)]

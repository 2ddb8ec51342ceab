"""What each job wrote, and from which settings. Snakemake does not notice a damaged file, nor a killed run's."""

import json
import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from survpipe.archive.manifest import files_under, mismatches
from survpipe.archive.output import Output
from survpipe.base.files import write_text
from survpipe.workflow.segments import without_segment

_FOLDER = "records"


@dataclass(frozen=True)
class Record:
    """A job writes its record before its outputs, so that they are known to be ours however it ends."""

    rule: str
    segment: str
    outputs: list[str]  # as the rule declares them
    needs: list[str]  # the rules that made its inputs
    keys: list[str]  # of the config: its rule's, and those of every rule before it
    digest: str
    files: dict[str, str] | None = None  # the hash of each output that holds something. None until it has finished

    def path_in(self, build: Path) -> Path:
        return build / _FOLDER / f"{self.segment}{self.rule}.json"

    def write(self, build: Path) -> None:
        write_text(self.path_in(build), json.dumps(asdict(self), indent=1))

    def files_among(self, outputs: Collection[str]) -> dict[str, str]:
        """An output may be a folder."""
        files = self.files or {}
        return {name: sha256 for name, sha256 in files.items() if name in outputs or _parent(name) in outputs}


def read_records(build: Path) -> list[Record]:
    records = []
    for path in sorted((build / _FOLDER).rglob("*.json")):
        with suppress(ValueError, TypeError):
            records.append(Record(**json.loads(path.read_bytes())))
    return records


def rule_graph(build: Path, rule: str, segment: str) -> dict[str, list[str]]:
    """This job's rule and those of its inputs, each with the rules that it needs, less those needed through another."""
    records = read_records(build)
    [last] = (record for record in records if (record.rule, record.segment) == (rule, segment))
    needs: dict[str, set[str]] = {name: set() for name in (*last.needs, rule)}
    for record in records:
        if record.rule in needs and (record.segment == segment or not segment):
            needs[record.rule].update(record.needs)
    earlier = {rule: set(direct) for rule, direct in needs.items()}
    for _ in needs:
        earlier = {rule: found.union(*(earlier.get(one, ()) for one in found)) for rule, found in earlier.items()}
    return {
        rule: sorted((direct & needs.keys()).difference(*(earlier.get(one, ()) for one in direct)))
        for rule, direct in sorted(needs.items(), key=lambda item: (len(earlier[item[0]]), item[0]))
    }


def discard_unfit(out: Output, digest_of: Callable[[list[str]], str], outputs: Collection[str]) -> None:
    """Deletes the work of each job that is unfinished, damaged or of other settings, for Snakemake to make again.

    `outputs` are the names that the rules declare. Snakemake would clear them, so one that is no job's is set aside.
    """
    build, records = out.build, read_records(out.build)
    maker = {name: record for record in records for name in record.outputs}
    for name in list(files_under(build)):
        output = next((one for one in (name, _parent(name)) if without_segment(one) in outputs), None)
        if output is None or not (build / output).exists():
            continue
        if output not in maker:
            out.set_aside(build / output)
        elif name != output and name not in (maker[output].files or [name]) and not Path(name).name.startswith("."):
            out.set_aside(build / name)
    for record in records:
        if record.files is None or record.digest != digest_of(record.keys) or not _is_whole(build, record):
            _discard(build, record)


def _is_whole(build: Path, record: Record) -> bool:
    files = record.files or {}
    unused = (build / name for name in record.outputs if name not in files)
    is_as_left = all(path.is_dir() or (path.is_file() and not path.stat().st_size) for path in unused)
    return is_as_left and not mismatches(build, files)


def _discard(build: Path, record: Record) -> None:
    for path in (build / name for name in record.outputs):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    record.path_in(build).unlink()


def _parent(name: str) -> str:
    return name.rpartition("/")[0]

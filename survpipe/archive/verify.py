"""`survpipe verify`: a run's files against its manifest, and its manifest against the runs that came after it."""

from contextlib import suppress
from pathlib import Path

from survpipe.archive.manifest import MANIFEST, Run
from survpipe.base.errors import Failure


def verify(folder: Path) -> str:
    run = Run.open(folder)
    faults = [f"{fault}: {name}" for name, fault in run.faults().items()]
    faults += [f"changed: {MANIFEST} (run {later.id} recorded another checksum for it)" for later in _disputing(run)]
    if faults:
        raise Failure("\n".join([f"Run {run.id} does not match its manifest.", *faults]))
    return (
        f"Run {run.id} is intact: all {len(run.manifest['files'])} files match its manifest.\n"
        f"Checksum: {run.manifest['checksum']}"
    )


def _disputing(run: Run) -> list[Run]:
    """A manifest can be rewritten along with its checksum, but a run that was compared with it kept the old one."""
    neighbours = []
    for path in sorted(run.folder.resolve().parent.glob(f"*Z-*/{MANIFEST}")):
        with suppress(Failure):
            neighbours.append(Run.open(path.parent))
    return [
        later
        for later in neighbours
        if later.is_sealed
        and later.manifest["previous_run_id"] == run.id
        and later.manifest["previous_checksum"] != run.manifest["checksum"]
    ]

"""Takes what `read_data` wrote from a finished run, to reproduce it without its source."""

import shutil
from pathlib import Path

from survpipe.archive.manifest import Run
from survpipe.workflow.job import Job
from survpipe.workflow.plan import Plan


def run(job: Job) -> None:
    kept = Run.open(Path(str(Plan.read(job.build).kept_run)))
    for name in kept.manifest["files"].keys() & kept.manifest["steps"]["read_data"]:
        with job.output(name) as path:
            shutil.copyfile(kept.folder / name, path)

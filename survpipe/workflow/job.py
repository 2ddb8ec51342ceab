"""What a step sees: its config, its inputs, and a recorded way to write its artefacts."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from survpipe.base.files import replacing, sha256_of
from survpipe.config.schema import Config
from survpipe.data.artefacts import CUSTOMER_TABLE, PREVIOUS, SEGMENT

if TYPE_CHECKING:
    import pandas as pd

    from survpipe.data.customers import Customers
    from survpipe.data.tables import Tables

_MODULES = {
    "concordance": "measure_concordance",
    "cox": "fit_cox",
    "curves": "estimate_curves",
    "effects": "predict_effects",
    "figures": "draw_figures",
    "functional_form": "check_form",
    "gate": "check_export",
    "proportional_hazards": "check_hazards",
    "report": "write_report",
    "timing": "time_churn",
    "validation": "validate_cox",
}


@dataclass
class Job:
    """One step's work in one folder: the whole report's, or a segment's.

    A finished step leaves a receipt that lists its files. Only files on a receipt exist for later steps, so
    nothing that an earlier config or a killed job left behind can reach a report.
    """

    step: str
    folder: Path
    config: Config
    threads: int = 1
    written: list[str] = field(default_factory=list)
    upstream: list[str] | None = None  # the steps whose files it may see. None: all that have finished
    on_progress: Callable[[str], None] | None = None

    @cached_property
    def customers(self) -> "Customers":
        from survpipe.data.customers import Customers

        return Customers.read(self.folder / CUSTOMER_TABLE)

    def artefacts(self) -> list[str]:
        """The files of earlier steps, relative to the folder. A step that runs alongside never counts."""
        steps = self.upstream
        if steps is None:
            steps = [path.stem for path in self.folder.glob("receipts/*.json") if path.stem != self.step]
        receipts = (self.folder / f"receipts/{step}.json" for step in sorted(steps))
        return [name for path in receipts for name in json.loads(path.read_text(encoding="utf-8"))]

    def has(self, name: str) -> bool:
        return name in self.artefacts() or (name in (PREVIOUS, SEGMENT) and self.path(name).exists())

    def path(self, name: str) -> Path:
        return self.folder / name

    def tables(self) -> "Tables":
        from survpipe.data.tables import Tables

        return Tables({name: self.path(name) for name in self.artefacts()})

    def table(self, name: str) -> "pd.DataFrame":
        from survpipe.data.tables import read_csv

        return read_csv(self.folder / f"tables/{name}.csv")

    def optional_table(self, name: str) -> "pd.DataFrame | None":
        return self.table(name) if self.has(f"tables/{name}.csv") else None

    def read_json(self, name: str) -> Any:
        return json.loads((self.folder / name).read_text(encoding="utf-8"))

    @contextmanager
    def output(self, name: str) -> Iterator[Path]:
        """The path at which to write an artefact. Files under `work/` are not published."""
        with replacing(self.folder / name) as temporary:
            yield temporary
        self.written.append(name)

    def write_table(self, name: str, table: "pd.DataFrame", folder: str = "tables") -> None:
        from survpipe.data.tables import write_csv

        with self.output(f"{folder}/{name}.csv") as path:
            write_csv(path, table)

    def write_text(self, name: str, text: str) -> None:
        with self.output(name) as path:
            path.write_text(text, encoding="utf-8", newline="\n")

    def not_estimable(self, what: str, reason: str) -> None:
        """Records why this step has no result, for the report to say."""
        import pandas as pd

        self.write_table(f"{what}_not_estimable", pd.DataFrame({"reason": [reason]}))

    def progress(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)
        if self.on_progress:
            self.on_progress(message)

    def execute(self) -> None:
        """Calls the step's module. A job for one segment is named `step/segment`."""
        step = self.step.partition("/")[0]
        import_module(f"survpipe.workflow.steps.{_MODULES.get(step, step)}").run(self)

    def finish(self) -> None:
        hashes = {name: sha256_of(self.folder / name) for name in sorted(self.written)}
        with replacing(self.folder / f"receipts/{self.step}.json") as temporary:
            temporary.write_text(json.dumps(hashes, indent=1), encoding="utf-8")

"""What a step sees: its config, its input files, and a recorded way to write its outputs."""

import json
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from survpipe.base.errors import Failure
from survpipe.base.files import replacing
from survpipe.config.schema import Config
from survpipe.data.artefacts import CUSTOMER_TABLE

if TYPE_CHECKING:
    import pandas as pd

    from survpipe.data.customers import Customers
    from survpipe.data.tables import Tables


@dataclass
class Job:
    """One step's work for the whole report, or for one segment. Its methods take names relative to `folder`."""

    step: str
    build: Path
    config: Config
    inputs: Collection[str] = ()  # relative to the build folder. No other file exists for the step.
    segment: str = ""  # `segments/<slug>/`, or nothing for the whole report
    threads: int = 1
    on_progress: Callable[[str], None] | None = None
    written: list[str] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return self.build / self.segment

    @cached_property
    def customers(self) -> "Customers":
        from survpipe.data.customers import Customers

        return Customers.read(self.path(CUSTOMER_TABLE))

    def within(self, segment: str) -> Self:
        """The same inputs, seen from another segment's folder or from the whole report's."""
        return replace(self, segment=segment)

    def artefacts(self) -> list[str]:
        own = (name.removeprefix(self.segment) for name in self.inputs if name.startswith(self.segment))
        return sorted(name for name in own if not name.startswith("segments/"))

    def has(self, name: str) -> bool:
        return self.segment + name in self.inputs

    def path(self, name: str) -> Path:
        if not self.has(name):
            raise Failure(f"{name} is not among the inputs of the rule {self.step}.")
        return self.folder / name

    def tables(self) -> "Tables":
        from survpipe.data.tables import Tables

        return Tables({name: self.path(name) for name in self.artefacts()})

    def table(self, name: str) -> "pd.DataFrame":
        from survpipe.data.tables import read_csv

        return read_csv(self.path(f"tables/{name}.csv"))

    def optional_table(self, name: str) -> "pd.DataFrame | None":
        return self.table(name) if self.has(f"tables/{name}.csv") else None

    def read_json(self, name: str) -> Any:
        return json.loads(self.path(name).read_bytes())

    @contextmanager
    def output(self, name: str) -> Iterator[Path]:
        """The path at which to write an artefact. Files under `work/` are not published."""
        with replacing(self.folder / name) as temporary:
            yield temporary
        self.written.append(self.segment + name)

    def write_table(self, name: str, table: "pd.DataFrame", folder: str = "tables") -> None:
        from survpipe.data.tables import write_csv

        with self.output(f"{folder}/{name}.csv") as path:
            write_csv(path, table)

    def write_unless_empty(self, name: str, table: "pd.DataFrame") -> None:
        if not table.empty:
            self.write_table(name, table)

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
        import_module(f"survpipe.workflow.steps.{self.step}").run(self)

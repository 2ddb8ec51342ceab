"""Whole runs from Python: a data frame in, and tables, the forecaster and the report out."""

import html
import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from survpipe.archive.manifest import Run
from survpipe.archive.output import DEFAULT_OUT, Output
from survpipe.archive.summary import SUMMARY
from survpipe.base.errors import Failure
from survpipe.changes.previous import PreviousRun
from survpipe.data.customers import Customers
from survpipe.data.tables import read_csv
from survpipe.forecast.interface import Forecaster
from survpipe.forecast.scoring import score
from survpipe.workflow.environment import available_cores
from survpipe.workflow.launch import launch
from survpipe.workflow.plan import Request

Location = str | PathLike[str]


@dataclass(frozen=True, repr=False)
class Result:
    """A finished run. A notebook shows it as its report."""

    _run: Run
    _temporary: tempfile.TemporaryDirectory[str] | None = field(default=None, compare=False)

    @property
    def folder(self) -> Path:
        return self._run.folder

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def summary(self) -> dict[str, Any]:
        return json.loads((self.folder / SUMMARY).read_bytes())

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """`tables["retention"]` is `tables/retention.csv`, and `tables["changes/alerts"]` is `changes/alerts.csv`."""
        files = (name for name in self._run.manifest["files"] if name.startswith(("tables/", "changes/")))
        return _Frames({name.removeprefix("tables/").removesuffix(".csv"): name for name in files}, self)

    @property
    def action_list(self) -> pd.DataFrame:
        return self._stored.action_list.copy()

    @property
    def forecaster(self) -> Forecaster:
        return self._stored.forecaster[0]

    @property
    def active_customers(self) -> Customers:
        """As the forecaster reads them: `forecaster.chances(active_customers, 3).probability`."""
        customers = self._stored.forecaster[1]
        return customers.take(customers.is_active())

    def score(
        self, data: pd.DataFrame | Location, *side_tables: Location, as_of: date | str | None = None
    ) -> pd.DataFrame:
        """The action list of other customers, by this run's forecaster: what `survpipe score` prints."""
        day = date.fromisoformat(str(as_of)) if as_of else None
        with _as_file(data) as file:
            assert file is not None
            return score(self.folder, file, [Path(table) for table in side_tables], day)[0]

    @cached_property
    def _stored(self) -> PreviousRun:
        return PreviousRun(self.folder)

    def __repr__(self) -> str:
        return f"<survpipe run {self._run.id} in {self.folder}>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart. Its links would otherwise lead to the notebook.
        page = self.report.read_text(encoding="utf-8").replace("<head>", '<head><base href="about:srcdoc">', 1)
        frame = 'title="Churn report" style="width:100%;height:900px;border:0" sandbox="allow-scripts allow-downloads"'
        return f'<iframe {frame} srcdoc="{html.escape(page)}"></iframe>'


@dataclass(frozen=True, eq=False, repr=False)
class _Frames(Mapping[str, pd.DataFrame]):
    files: dict[str, str]
    result: Result  # which keeps a temporary folder alive

    def __getitem__(self, name: str) -> pd.DataFrame:
        return read_csv(self.result.folder / self.files[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __repr__(self) -> str:
        return f"<tables: {', '.join(self)}>"


def run(
    config: Location | Mapping[str, Any],
    data: pd.DataFrame | Location | None = None,
    *,
    out: Location | None = None,
    as_of: str | None = None,
    cores: int | None = None,
    accept_export: bool = False,
) -> Result:
    """What `survpipe run` does. `config` is a file, or its keys as a dict. Bad input raises `Refusal`.

    Without `out`, a config file's runs go to `results`, and a dict's to a folder that lasts as long as the result.
    """
    keys = {"data": {}, **config} if isinstance(config, Mapping) else None
    config_file = Path.cwd() / "(settings from Python)" if isinstance(config, Mapping) else Path(config).expanduser()
    temporary = tempfile.TemporaryDirectory(prefix="survpipe-") if keys and out is None else None
    output = Output(Path(temporary.name if temporary else out or DEFAULT_OUT).expanduser().resolve())
    with _as_file(data) as file:
        request = Request(config_file, output, keys, file, as_of and str(as_of), accept_export)
        plan = launch(request, cores or available_cores(), is_quiet=True)
    return replace(load(plan.folder), _temporary=temporary)


def load(run: Location) -> Result:
    """A run's folder, or an output folder for its newest run. Nothing is refitted, and nothing is unpickled."""
    folder = Path(run).expanduser()
    opened = Run.open((folder / "latest" if (folder / "latest").exists() else folder).resolve())
    if not opened.is_whole():
        raise Failure(f"Run {opened.id} does not match its manifest. `survpipe verify` names the files.")
    return Result(opened)


@contextmanager
def _as_file(data: pd.DataFrame | Location | None) -> Iterator[Path | None]:
    """A frame's named index is a column. Parquet takes one type for each column, so mixed cells go as text."""
    if not isinstance(data, pd.DataFrame):
        yield None if data is None else Path(data)
        return
    named = [name for name in data.index.names if name is not None and name not in data.columns]
    frame = data.reset_index(named).rename(columns=str)
    mixed = (name for name, cells in frame.items() if pd.api.types.infer_dtype(cells).startswith("mixed"))
    with tempfile.TemporaryDirectory(prefix="survpipe-") as scratch:
        path = Path(scratch) / "data-frame.parquet"
        frame.astype(dict.fromkeys(mixed, "str")).to_parquet(path, index=False)
        yield path

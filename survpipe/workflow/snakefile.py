"""What the Snakefile calls, so that bare `snakemake` and workflows that import ours do as the launcher does."""

import atexit
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NoReturn

from snakemake.common.configfile import load_configfile

from survpipe.archive.front import record_failure
from survpipe.archive.output import DEFAULT_OUT, Output
from survpipe.base.bundled import bundled
from survpipe.base.errors import Failure, Refusal, exit_status
from survpipe.workflow.events import job_error
from survpipe.workflow.launch import only_looks, planned
from survpipe.workflow.plan import PLANNED, Plan, Request
from survpipe.workflow.records import discard_unfit

_OPTIONS = {"out", "data", "as_of", "accept_export"}


class Session:
    """One reading of the Snakefile: its plan, and where its rules find the build folder.

    Alone, the workflow moves into that folder, so that rules name only short paths of our own. Inside another
    workflow it cannot, and `prefix` leads there.
    """

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self._workflow = workflow
        self._is_imported = not workflow.modifier.is_main_snakefile()
        self._is_launched = PLANNED in config
        self._runs_jobs = workflow.is_main_process and not (workflow.output_settings.dryrun or only_looks(sys.argv))
        self._held = ExitStack()
        atexit.register(self._held.close)
        try:
            self.plan = Plan.read(Path.cwd()) if self._is_launched else self._make_plan(config)
        except (Refusal, Failure, OSError) as error:
            _leave(error)
        self.prefix = f"{self.plan.out.build}/" if self._is_imported else ""
        if not self._is_imported:
            self._enter_build()

    def ready(self, rules: Any) -> None:
        """Call this after the last rule. From then on, every file in the build folder is current and undamaged."""
        if not self._runs_jobs:
            return
        outputs = {name.rpartition("}")[2] for rule in rules for name in rule.output if name.startswith(self.prefix)}
        discard_unfit(self.plan.out, self.plan.digest, outputs)
        # Our lock is held and the records are checked, so Snakemake's lock and marks can only be a killed run's.
        for name in ("locks", "incomplete"):
            shutil.rmtree(self.plan.out.build / ".snakemake" / name, ignore_errors=True)
        if not self._is_launched:
            atexit.register(self._explain_failure)

    def _make_plan(self, config: dict[str, Any]) -> Plan:
        options = {key: str(config[key]) for key in _OPTIONS if key in config and not isinstance(config[key], dict)}
        out = Output(Path(options.get("out", DEFAULT_OUT)).resolve())
        if not self._workflow.is_main_process:  # a job that Snakemake started on a cluster
            return Plan.read(out.build)
        if self._is_imported and {"{", "}"} & set(str(out.root)):
            raise Failure(f"{out.root}: Snakemake takes braces in a path for wildcards. Choose another `out`.")
        file, keys = self._users_config({key: value for key, value in config.items() if key not in options})
        request = Request(
            file,
            out,
            keys,
            Path(options["data"]) if "data" in options else None,
            options.get("as_of"),
            options.get("accept_export", "").lower() in ("true", "yes", "1"),
        )
        return self._held.enter_context(planned(request, writes=self._runs_jobs))[0]

    def _users_config(self, keys: dict[str, Any]) -> tuple[Path, dict[str, Any] | None]:
        """We read a file ourselves where we can, since Snakemake turns `NO` into false and accepts repeated keys."""
        files = list(dict.fromkeys(Path(file).absolute() for file in self._workflow.configfiles))
        if self._is_imported:
            if len(files) == 1 and keys in ({}, load_configfile(files[0])):
                return files[0], None
            return Path(self._workflow.main_snakefile), keys
        if len(files) > 1 or self._workflow.config_settings.config.keys() - _OPTIONS:
            raise Refusal(
                "Give one --configfile with every key in it. --config takes only out, data, as_of and accept_export."
            )
        return files[0] if files else bundled("config/config.yaml"), None

    def _enter_build(self) -> None:
        started_in = Path(os.environ.get("PWD", "") if self._is_launched else "").absolute()
        create_report = self._workflow.create_report

        def create_report_where_started(report_settings: Any, **others: Any) -> None:
            if hasattr(report_settings, "path"):
                report_settings.path = started_in / (report_settings.path or "report.html")
            create_report(report_settings=report_settings, **others)

        self._workflow.create_report = create_report_where_started
        out = self.plan.out
        os.chdir(out.build if out.has_build else self._held.enter_context(tempfile.TemporaryDirectory()))

    def _explain_failure(self) -> None:
        """Without the launcher, a job's message would only be in its log. Imported workflows get no `onerror`."""
        if error := job_error(self.plan.out.build):
            record_failure(self.plan.out, error)
            _leave(error)


def _leave(error: Exception) -> NoReturn:
    """Snakemake would wrap any exception, SystemExit included, in a traceback and exit with 1."""
    print(error, file=sys.stderr, flush=True)
    os._exit(exit_status(error))

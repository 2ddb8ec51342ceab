"""What the Snakefile calls, so that bare `snakemake` does all that `survpipe run` does."""

import atexit
import os
import shlex
import sys
from pathlib import Path
from typing import Any, NoReturn

from survpipe.archive.output import DEFAULT_OUT, Output
from survpipe.archive.summary import record_failure
from survpipe.base.bundled import bundled
from survpipe.base.errors import Failure, Refusal, exit_status
from survpipe.workflow.build import prepare
from survpipe.workflow.events import job_error
from survpipe.workflow.launch import plan_run
from survpipe.workflow.plan import Plan

_OPTIONS = {"out", "data", "as_of"}


def enter_build(workflow: Any) -> Plan:
    """Makes the build folder the working directory, so that rules name only short paths of our own.

    It is prepared here unless the launcher has done that, or this is a job that Snakemake started on a cluster.
    """
    options = {key: str(value) for key, value in workflow.config_settings.config.items()}
    if "prepared" in options:
        return Plan.read(Path.cwd())
    out = Output(Path(options.get("out", DEFAULT_OUT)).resolve())
    if workflow.is_main_process:
        try:
            _prepare(out, workflow.config_settings.configfiles, options)
        except (Refusal, Failure, OSError) as error:
            _leave(error)
    os.chdir(out.build)
    return Plan.read(out.build)


def explain_failure(workflow: Any, plan: Plan) -> None:
    """Without the launcher, a job's message would only be in its log."""
    if "prepared" not in workflow.config_settings.config:
        error = job_error(plan.out.build) or Failure("The workflow stopped. The last report is unchanged.")
        record_failure(plan.out, error)
        _leave(error)


def job_command(plan: Plan, job: str) -> str:
    """A rule's one command. It uses the interpreter that runs Snakemake, whose versions the manifest records."""
    python = shlex.quote(sys.executable).replace("{", "{{").replace("}", "}}")
    return f"{python} -P -m survpipe.workflow.steps {job} {{threads}} {plan.run_id} > {{log}} 2>&1"


def _prepare(out: Output, config_files: list[Path], options: dict[str, str]) -> None:
    if len(config_files) > 1 or options.keys() - _OPTIONS:
        raise Refusal("Give one --configfile with every key in it. --config takes only out, data and as_of.")
    config_file = config_files[0] if config_files else bundled("config/config.yaml")
    atexit.register(out.lock().close)  # which also keeps the file open until then
    try:
        data = Path(options["data"]) if "data" in options else None
        prepare(plan_run(config_file, out, data=data, as_of=options.get("as_of")))
    except BaseException as error:
        record_failure(out, error)
        raise


def _leave(error: Exception) -> NoReturn:
    """Snakemake would wrap any exception, SystemExit included, in a traceback and exit with 1."""
    print(error, file=sys.stderr, flush=True)
    os._exit(exit_status(error))

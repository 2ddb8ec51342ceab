# What the rules share.
#
# The export is no rule's input, since its path may hold braces and its date says nothing: `digest` holds its hash.
# A rule declares every file that its step can write. Those that the data do not call for stay empty, and unpublished.

import json
import math
import shlex
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod
from snakemake.utils import min_version

from survpipe.workflow.resources import model_megabytes, table_megabytes
from survpipe.workflow.segments import FOLDER_PATTERN, segment_config
from survpipe.workflow.settings import THIS_RUN
from survpipe.workflow.snakefile import Session

min_version("9.27")

SESSION = Session(workflow, config)
PLAN = SESSION.plan

INPUT_MB = sum(source.size for source in (PLAN.source, *PLAN.side_sources)) // 1_000_000
# On a small input threads gain nothing, and would keep other jobs waiting for a core.
THREADS = 4 if INPUT_MB >= 20 else 1
# Later jobs have others to run beside them, which use a core better than their own threads do.
SOME_THREADS = min(THREADS, max((workflow.resource_settings.cores or 2 * THREADS) // 2, 1))


wildcard_constraints:
    segment=f"({FOLDER_PATTERN})?",


def file(name, segment="{segment}"):
    """A file in the build folder. `segment` is empty for the whole report, and else a segment's folder."""
    return f"{SESSION.prefix}{segment}{name}"


def tables(*names, folder="tables"):
    return [file(f"{folder}/{name}.csv") for name in names]


def outputs(*made_by, segment=""):
    return [str(path).replace("{segment}", segment) for rule in made_by for path in rule.output]


def config_in(segment):
    return segment_config(PLAN.config) if segment else PLAN.config


def with_model(*paths):
    """Inputs that exist only if the config has a model."""
    return lambda wildcards: list(paths) if config_in(wildcards.segment).model else []


def side_tables(wildcards):
    return [file("customers/side_tables.parquet", segment="")] if PLAN.config.events else []


def digest(*keys):
    """The config keys that a step sees besides `data`, with a hash of their values, the data and the code."""
    return ",".join([*keys, PLAN.digest(keys)])


def step(name):
    """A rule's one command. It uses the interpreter that runs Snakemake, whose versions the manifest records."""
    python = shlex.quote(sys.executable).replace("{", "{{").replace("}", "}}")
    return (
        f"{python} -P -m survpipe.workflow.steps {name} --build {shlex.quote(SESSION.prefix or '.')}"
        " --run {resources.run_id} --threads {threads} --settings {params.settings}"
        " --input {input:q} --output {output:q} > {log:q} 2>&1"
    )


def log_of(name):
    return f"{SESSION.prefix}logs/{{segment}}{name}.log"


def environment(wildcards):
    """With `--sdm conda`, jobs activate the environment that runs Snakemake."""
    return sys.prefix if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method else None


def for_input(times):
    # A log is streamed, and a customer has many of its rows.
    is_log = PLAN.config.data.rows != "subscriptions"
    return min(times * INPUT_MB, 2500 + 2 * INPUT_MB) if is_log else 8 * INPUT_MB


def memory(wildcards, input, attempt):
    table = table_megabytes(Path(input.customers)) if "customers" in input.keys() else 0
    return attempt * (1000 + max(for_input(8), table))


def memory_to_read(wildcards, attempt):
    # A sorted log packs so well that even a small file fills DuckDB's share.
    return attempt * (1000 + for_input(50))


def memory_with_model(wildcards, input, attempt):
    matrix = model_megabytes(config_in(wildcards.segment).model, Path(input.customers))
    return memory(wildcards, input, attempt) + attempt * matrix


def minutes(wildcards, attempt):
    return attempt * (15 + INPUT_MB // 20)


# The run's id is a resource, because as a parameter it would make every rule run again.
PLAIN_JOB = {"mem_mb": memory, "runtime": minutes, "run_id": PLAN.run_id}
READING_JOB = PLAIN_JOB | {"mem_mb": memory_to_read}
MODEL_JOB = PLAIN_JOB | {"mem_mb": memory_with_model}
CUSTOMERS = file("customers/customers.parquet")
MODEL = file("model/cox.npz")

# What the rules share. Paths are relative to the build folder.
#
# A rule's outputs are its receipt and the artefacts that it always writes. The receipt lists the rest, which depend on
# the data: a model that cannot be estimated, for one, has no diagnostics.

import json
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod
from snakemake.utils import min_version

from survpipe.workflow.graph import PER_SEGMENT, stamps_of
from survpipe.workflow.snakefile import enter_build, explain_failure, job_command

min_version("9.27")

PLAN = enter_build(workflow)
GRAPH = PLAN.graph
EVERY_RECEIPT = [f"receipts/{step}.json" for step in GRAPH if step not in PER_SEGMENT]

INPUT_MB = PLAN.source.size // 1_000_000
# On a small input threads gain nothing, and would keep other jobs waiting for a core.
THREADS = 4 if INPUT_MB >= 20 else 1


wildcard_constraints:
    segment="[a-z0-9-]+",


def needs(step):
    """A rule's inputs: the stamps that it depends on, and the receipts of the steps before it."""

    def inputs(wildcards):
        stamps = [f"stamps/{name}" for name in stamps_of(GRAPH, step)]
        return stamps + [path for earlier in GRAPH[step] for path in receipts(earlier, wildcards)]

    return inputs


def receipts(step, wildcards):
    if step not in PER_SEGMENT:
        return [f"receipts/{step}.json"]
    if "segment" in wildcards.keys():
        return [f"receipts/{step}/{wildcards.segment}.json"]
    segments = json.loads(Path(checkpoints.split_segments.get().output.levels).read_bytes())
    return [f"receipts/{step}/{segment}.json" for segment in segments]


def command(job):
    return job_command(PLAN, job)


def environment(wildcards):
    """With `--sdm conda`, jobs activate the environment that runs Snakemake: the manifest records its versions."""
    return sys.prefix if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method else None


def memory(wildcards, attempt):
    return attempt * (1000 + 8 * INPUT_MB)


def minutes(wildcards, attempt):
    return attempt * (15 + INPUT_MB // 20)

"""Snakemake's command for jobs on this machine: without a limit on the rate of jobs, which no option can remove.

With a limit, a timer holds up its exit for a second. With a limit for every 0 seconds, it spins while jobs wait.
"""

import gc
import sys

gc.set_threshold(200_000)  # as in a job: most of a small run's time goes on imports

from snakemake.cli import args_to_api, parse_args  # noqa: E402

parser, arguments = parse_args(sys.argv[1:])
arguments.max_jobs_per_timespan = None
is_done = args_to_api(arguments, parser)
gc.freeze()
sys.exit(0 if is_done else 1)

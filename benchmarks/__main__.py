"""Run survpipe beside its peers, check that the answers agree, and print Markdown tables."""

import argparse
import os
import platform
import sys
from functools import partial

import numpy as np
from threadpoolctl import threadpool_info

from benchmarks import estimators, pipeline
from benchmarks.harness import WORK, Failed
from survpipe.stats.core.threads import thread_count

SECTIONS = {
    "peers": partial(estimators.against_peers, kinds=["days"]),
    "shapes": partial(estimators.against_peers, kinds=["distinct", "start-stop", "strata"]),
    "scaling": estimators.scaling,
    "run": pipeline.against_r,
    "revenue": pipeline.with_revenue,
    "run-scaling": pipeline.scaling,
    "payments": pipeline.payments,
    "wide": pipeline.wide,
    "overhead": pipeline.overhead,
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"default: all of {', '.join(SECTIONS)}")
    parser.add_argument("--rows", type=int, default=1_000_000, help="default: %(default)s")
    parser.add_argument("--payments", type=int, default=20_000_000, help="the log's rows; default: %(default)s")
    parser.add_argument("--earlier", default="3bf6d22", help="the commit to compare with; default: release 0.1.0's")
    parser.add_argument("--repeats", type=int, default=5, help="the best time counts; default: %(default)s")
    parser.add_argument("--peers", nargs="*", choices=list(estimators.PEERS), default=list(estimators.PEERS))
    parser.add_argument("--rscript", default=os.environ.get("RSCRIPT", "Rscript"), help="default: $RSCRIPT or Rscript")
    parser.add_argument(
        "--peers-python",
        default=os.environ.get("PEERS_PYTHON", WORK / "peers/bin/python"),
        help="has coxstream, lifelines and survival; default: $PEERS_PYTHON or benchmarks/.work/peers/bin/python",
    )
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(sorted(unknown))}; choose from {', '.join(SECTIONS)}")
    if options.rows < 1000 or options.repeats < 1:
        parser.error("--rows must be 1000 or more, and --repeats 1 or more")
    return options


def main() -> int:
    options = parse()
    blas = ", ".join(f"{pool['internal_api']} {pool.get('architecture', '')}" for pool in threadpool_info())
    print(
        f"{platform.system()} {platform.machine()}, {thread_count()} cores, load {os.getloadavg()[0]:.1f}, "
        f"Python {platform.python_version()}, NumPy {np.__version__} ({blas})"
    )
    failures = 0
    for name in options.sections or SECTIONS:
        try:
            SECTIONS[name](options)
        except Failed as failure:
            print(f"\nSection {name} failed: {failure}", file=sys.stderr)
            failures += 1
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())

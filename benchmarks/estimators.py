"""The fit, the PH test and concordance: against the peers, and at growing sizes."""

import sys
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import (
    HERE,
    Failed,
    heading,
    largest_difference,
    measure,
    python_of,
    row,
    seconds_text,
    why_not,
    workload,
)
from benchmarks.workload import KINDS

TASKS = {"fit": "Fit", "ph": "PH test", "concordance": "Concordance"}
# coxstream has neither entry nor strata. lifelines and PHReg loop in Python over times and strata.
PEERS = {
    "earlier": list(KINDS),
    "coxstream": ["days", "distinct"],
    "survival": list(KINDS),
    "R": list(KINDS),
    "lifelines": ["days"],
    "statsmodels": ["days"],
}
_LABELS = {
    "earlier": "The earlier release",
    "survival": "survival (PyPI)",
    "R": "R survival",
    "statsmodels": "statsmodels PHReg",
}
# The peers stop their searches at different tolerances.
_AGREEMENT = 1e-4


@dataclass(frozen=True)
class Timings:
    seconds: dict[str, float]
    answers: dict[str, list[float]]
    peak_gb: float


def against_peers(options: Namespace, kinds: list[str]) -> None:
    missing = {peer: _why_missing(peer, options) for peer in options.peers}
    for kind in kinds:
        data = workload(kind, options.rows)
        heading(f"{options.rows:,} rows, {KINDS[kind]}", "", *TASKS.values(), "Peak memory", "Largest difference")
        ours = _time("survpipe", data, options)
        row("survpipe", *(seconds_text(ours.seconds[task]) for task in TASKS), f"{ours.peak_gb:.2f} GB", "")
        for peer in (peer for peer in options.peers if kind in PEERS[peer]):
            if missing[peer]:
                row(_LABELS.get(peer, peer), f"skipped: {missing[peer]}", "", "", "", "")
            else:
                _compare(_LABELS.get(peer, peer), ours, _time(peer, data, options))


def scaling(options: Namespace) -> None:
    heading("Ten times the rows (growth in brackets)", "Rows", *TASKS.values(), "Peak memory")
    last = None
    for rows in (options.rows // 10, options.rows, options.rows * 10):
        found = _time("survpipe", workload("days", rows), options)
        figures = [*(found.seconds[task] for task in TASKS), found.peak_gb]
        cells = [*map(seconds_text, figures[:-1]), f"{found.peak_gb:.2f} GB"]
        if last:
            cells = [f"{cell} ({now / then:.1f}x)" for cell, now, then in zip(cells, figures, last, strict=True)]
        row(f"{rows:,}", *cells)
        last = figures


def _compare(peer: str, ours: Timings, theirs: Timings) -> None:
    cells = {task: f"{seconds_text(took)} ({took / ours.seconds[task]:.1f}x)" for task, took in theirs.seconds.items()}
    difference = max(largest_difference(ours.answers[task], answer) for task, answer in theirs.answers.items())
    row(peer, *(cells.get(task, "") for task in TASKS), f"{theirs.peak_gb:.2f} GB", f"{difference:.0e}")
    if difference > _AGREEMENT:
        raise Failed(f"{peer} disagrees.\nsurvpipe: {ours.answers}\n{peer}: {theirs.answers}")


def _time(engine: str, data: Path, options: Namespace) -> Timings:
    if engine == "R":
        found = measure(options.rscript, HERE / "engine.R", data, options.repeats)
    elif engine == "earlier":
        found = measure(*python_of(options.earlier), HERE / "engines.py", "survpipe", data, options.repeats)
    else:
        found = measure(_python(engine, options), "-P", HERE / "engines.py", engine, data, options.repeats)
    lines = [words for words in map(str.split, found.output.splitlines()) if words and words[0] in TASKS]
    answers = {words[0]: [float(word) for word in words[2:]] for words in lines}
    return Timings({words[0]: float(words[1]) for words in lines}, answers, found.peak_gb)


def _python(engine: str, options: Namespace) -> str:
    return sys.executable if engine in ("survpipe", "statsmodels") else options.peers_python


def _why_missing(peer: str, options: Namespace) -> str | None:
    if peer == "earlier":
        return why_not("git", "-C", HERE, "cat-file", "-e", options.earlier)
    if peer == "R":
        return why_not(options.rscript, "-e", "library(survival)")
    return why_not(_python(peer, options), "-P", "-c", f"import {peer}")

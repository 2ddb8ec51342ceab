"""Whole runs of `survpipe run`: against an R script, at ten times the rows, and against Snakemake's own start-up."""

import csv
import re
import sys
from argparse import Namespace
from pathlib import Path

from benchmarks.harness import (
    HERE,
    Failed,
    Measured,
    empty_folder,
    heading,
    largest_difference,
    measure,
    python_of,
    row,
    seconds_text,
    why_not,
    workload,
)

_SURVPIPE = Path(sys.executable).with_name("survpipe")


def against_r(options: Namespace) -> None:
    data = workload("export", options.rows)
    heading(f"From a CSV file of {options.rows:,} rows", "", "Time", "Peak memory of any process")
    repeats = min(options.repeats, 3)
    reason = why_not(options.rscript, "-e", "library(survival); library(data.table)")
    own, theirs = [], []
    for _ in range(repeats):  # in turns, since a shared machine's speed drifts
        found, out = _fresh_runs(data / "config.yaml", 1)
        own.append(found)
        theirs += [] if reason else [measure(options.rscript, HERE / "whole_run.R", data / "customers.csv")]
    ours, requests = _best(own), _requests(out)
    row("`survpipe run`, to the finished report", seconds_text(ours.seconds), f"{ours.peak_gb:.2f} GB")
    if reason:
        row("R script, numbers only", f"skipped: {reason}", "")
    else:
        r = _best(theirs)
        row("R script, numbers only", _against(r, ours), f"{r.peak_gb:.2f} GB")
        with (out / "latest/tables/cox_coefficients.csv").open(encoding="utf-8-sig") as table:
            coef = [float(record["coef"]) for record in csv.DictReader(table)]
        if largest_difference(coef, [float(word) for word in r.output.split()]) > 1e-6:
            raise Failed(f"R's coefficients differ.\nsurvpipe: {coef}\nR: {r.output}")
    rerun = _reruns(out, data / "config.yaml", options.repeats)
    ratio = rerun.seconds / _empty_snakemake(options.repeats).seconds
    cost = f"{seconds_text(rerun.seconds)} ({ratio:.2f}x an empty Snakemake run)"
    row("`survpipe run` again, nothing changed", cost, f"{rerun.peak_gb:.2f} GB")
    _changes(out, data / "config.yaml", ours, repeats)
    print(requests)


def with_revenue(options: Namespace) -> None:
    config, repeats = workload("priced", options.rows) / "config.yaml", min(options.repeats, 3)
    heading(f"{options.rows:,} rows with revenue", "", "Time", "Peak memory of any process")
    ours, out = _fresh_runs(config, repeats)
    requests = _requests(out)
    row("`survpipe run`, to the finished report", seconds_text(ours.seconds), f"{ours.peak_gb:.2f} GB")
    _changes(out, config, ours, repeats)
    print(requests)


def _changes(out: Path, config: Path, whole: Measured, repeats: int) -> None:
    text = config.read_text()
    for change, line in (("title", "title: Title {}"), ("discount rate", "forecast: {{discount_rate: 0.2{}}}")):
        runs = []
        for number in range(repeats):
            config.write_text(f"{text}{line.format(number)}\n")
            runs.append(_run(out, config))
        again = _best(runs)
        row(f"`survpipe run` again, with a new {change}", _against(again, whole), f"{again.peak_gb:.2f} GB")


def payments(options: Namespace) -> None:
    data = workload("payments", options.payments)
    heading(f"From a Parquet log of {options.payments:,} payments", "", "Time", "Any process", "All processes")
    script = "import duckdb; duckdb.sql(\"FROM 'payments.parquet' ORDER BY customer, paid_on\").write_parquet('sorted')"
    sort = _best([measure(sys.executable, "-c", script, folder=data) for _ in range(min(options.repeats, 3))])
    ours, out = _fresh_runs(data / "config.yaml", 1)
    for name, found in (("DuckDB, sorting it into a new file", sort), ("`survpipe run`, to the finished report", ours)):
        row(
            name,
            _against(found, None if found is sort else sort),
            f"{found.peak_gb:.2f} GB",
            f"{found.total_gb:.2f} GB",
        )
    print(_requests(out))


def wide(options: Namespace) -> None:
    rows = options.rows // 20
    config = workload("levels", rows) / "config.yaml"
    heading(f"A model of 800 terms, on {rows:,} rows", "", "Time", "Peak memory of any process")
    repeats = min(options.repeats, 3)
    ours, out = _fresh_runs(config, repeats)
    row("`survpipe run`", seconds_text(ours.seconds), f"{ours.peak_gb:.2f} GB")
    command = [*python_of(options.earlier), "-m", "survpipe", "run", config, "--out"]
    theirs = _best([measure(*command, empty_folder("earlier")) for _ in range(repeats)])
    row("The earlier release", _against(theirs, ours), f"{theirs.peak_gb:.2f} GB")
    print(_requests(out))


def _requests(out: Path) -> str:
    """Sets each job's memory request, from Snakemake's log, beside the peak in the job's own."""
    logs = out / "build/logs"
    asked = re.findall(r"(?s)log: logs/(\S+)\.log\n.*?mem_mb=(\d+)", (logs / "snakemake.log").read_text())
    shares = {}
    for job, megabytes in asked:
        [peak] = re.findall(r"Peak memory: (\d+) MB", (logs / f"{job}.log").read_text())
        shares[f"`{job}`, with {int(peak):,} of {int(megabytes):,} MB"] = int(peak) / int(megabytes)
    if over := [job for job, share in shares.items() if share > 1]:
        raise Failed(f"These jobs took more memory than they asked for: {'; '.join(over)}.")
    return f"\nThe job that came nearest to its memory request: {max(shares, key=shares.__getitem__)}."


def scaling(options: Namespace) -> None:
    heading("Whole runs at ten times the rows (growth in brackets)", "Rows", "Time", "Peak memory of any process")
    last = None
    for rows in (options.rows // 10, options.rows, options.rows * 10):
        found, out = _fresh_runs(workload("export", rows) / "config.yaml", 1)
        growth = f" ({found.peak_gb / last.peak_gb:.1f}x)" if last else ""
        row(f"{rows:,}", _against(found, last), f"{found.peak_gb:.2f} GB{growth}")
        last = found
    print(_requests(out))


def overhead(options: Namespace) -> None:
    heading("Against an empty Snakemake run", "", "Time")
    empty = _empty_snakemake(options.repeats)
    row("Empty Snakemake run", seconds_text(empty.seconds))
    for name, config in (("tutorial", HERE.parent / "config/tutorial.yaml"), ("demo", None)):
        found, out = _fresh_runs(config, options.repeats)
        row(f"The {name}, into an empty folder", _against(found, empty))
    row("The demo again, nothing changed", _against(_reruns(out, None, options.repeats), empty))


def _run(out: Path, config: Path | None) -> Measured:
    return measure(_SURVPIPE, "run", *([config] if config else []), "--out", out)


def _fresh_runs(config: Path | None, repeats: int) -> tuple[Measured, Path]:
    runs = []
    for _ in range(repeats):
        out = empty_folder("out")
        runs.append(_run(out, config))
    return _best(runs), out


def _reruns(out: Path, config: Path | None, repeats: int) -> Measured:
    latest = (out / "latest").resolve()
    found = _best([_run(out, config) for _ in range(repeats)])
    if (out / "latest").resolve() != latest:
        raise Failed("The rerun made a new run. Did the code change meanwhile?")
    return found


def _empty_snakemake(repeats: int) -> Measured:
    folder = empty_folder("snakemake")
    (folder / "Snakefile").write_text("rule all:\n    input: []\n")
    return _best([measure(sys.executable, "-m", "snakemake", "--cores", 2, folder=folder) for _ in range(repeats)])


def _best(runs: list[Measured]) -> Measured:
    """The least time, but the most memory."""
    return Measured(
        min(run.seconds for run in runs),
        max(run.peak_gb for run in runs),
        runs[0].output,
        max(run.total_gb for run in runs),
    )


def _against(found: Measured, reference: Measured | None) -> str:
    return seconds_text(found.seconds) + (f" ({found.seconds / reference.seconds:.2f}x)" if reference else "")

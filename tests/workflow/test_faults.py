"""Real processes under kills, interrupts, failed writes and rivals."""

import itertools
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from survpipe.archive.output import Output
from survpipe.base.bundled import bundled
from survpipe.workflow.events import EVENTS, read_events
from tests.workflow.support import SURVPIPE, TIMEOUT, Project, export, results_of, survpipe


@pytest.fixture
def due(done):
    """A finished run, and a newer export that waits to be run."""
    done.write(export()[1:])
    return done


@pytest.fixture
def start():
    """Starts a command in a process group of its own, and ends whatever is left of that group afterwards."""
    started = []

    def call(arguments, **options):
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(arguments, process_group=0, preexec_fn=_heed_interrupts, **pipes, **options))
        return started[-1]

    yield call
    for process in started:
        for member in members_of(process):
            member.kill()
        process.communicate()


def _heed_interrupts():
    """Tests that were started in the background inherit an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def members_of(leader):
    members = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, ProcessLookupError):
            if os.getpgid(process.pid) == leader.pid and process.status() != psutil.STATUS_ZOMBIE:
                members.append(process)
    return members


def next_job(project, process, besides=()):
    """Waits until the process starts a job, and returns its name. None if the process ends first."""
    (project.out / "build" / EVENTS).unlink(missing_ok=True)
    deadline = time.monotonic() + TIMEOUT
    while process.poll() is None:
        assert time.monotonic() < deadline
        for event in read_events(project.out / "build"):
            if event.kind == "started" and event.job not in besides:
                return event.job
        time.sleep(0.005)
    return None


def test_sigkill_during_each_step(due, start, command, tmp_path):
    killed, kills = set(), itertools.cycle([os.kill, os.killpg])  # the launcher alone, and all its processes
    while True:
        process = start([*SURVPIPE, *due.arguments("--cores", 1)])
        if (job := next_job(due, process, besides=killed)) is None:
            break
        next(kills)(process.pid, signal.SIGKILL)
        process.wait()
        killed.add(job)
        due.assert_whole()
    assert process.returncode == 0, process.stderr.read()
    assert killed == set(due.latest.manifest["rule_graph"])
    assert len(due.run_ids) == 2
    due.assert_current()

    undisturbed = Project(tmp_path / "undisturbed")
    shutil.copy(due.data, undisturbed.data)
    command(*undisturbed.arguments())
    assert results_of(due.latest) == results_of(undisturbed.latest)


def test_a_job_that_outlives_bare_snakemake_cannot_mix_into_the_next_run(due, start):
    options = ["--snakefile", bundled("Snakefile"), "--configfile", due.config, "--config", f"out={due.out}"]
    snakemake = [sys.executable, "-m", "snakemake", "--cores", "2", *options]
    first = start(snakemake, cwd=due.folder)
    next_job(due, first)
    first.kill()
    first.wait()
    orphans = members_of(first)
    for orphan in orphans:
        orphan.suspend()
    due.write(export()[2:])
    second = start(snakemake, cwd=due.folder)
    assert any("Waiting" in line for line in second.stderr)
    for orphan in orphans:
        orphan.resume()
    second.communicate(timeout=TIMEOUT)
    assert second.returncode == 0
    assert due.summary["headline"]["customers"] == len(export()) - 2
    due.assert_current()


def test_a_killed_runs_job_that_starts_late_does_nothing(due, command):
    def start_late():
        arguments = [
            sys.executable,
            "-m",
            "survpipe.workflow.steps",
            "estimate_curves",
            "--build",
            due.out / "build",
            "--run",
            first.id,
        ]
        arguments += ["--threads", "1", "--settings", "x", "--input", "customers/customers.parquet", "--output", table]
        return subprocess.run(arguments, cwd=due.out / "build", capture_output=True).returncode

    first, table = due.latest, due.out / "build/tables/retention.csv"
    table.unlink()
    with Output(due.out).lock():
        assert (start_late(), table.exists()) == (1, False)
    command(*due.arguments())
    table.unlink()
    assert (start_late(), table.exists()) == (1, False)


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_an_interrupt_leaves_no_job_behind(due, start, send, number):
    process = start([*SURVPIPE, *due.arguments()])
    next_job(due, process)
    send(process.pid, number)
    assert process.communicate(timeout=TIMEOUT)[1] == "Interrupted.\n"
    assert process.returncode == 1
    assert members_of(process) == []
    assert (len(due.run_ids), due.summary["status"]) == (1, "failed")


def test_a_job_that_is_killed_is_named(due, start):
    process = start([*SURVPIPE, *due.arguments()])
    job = next_job(due, process)
    for member in members_of(process):
        if "survpipe.workflow.steps" in member.cmdline():
            member.kill()
    assert f"The step {job} failed: it was killed" in process.communicate(timeout=TIMEOUT)[1]
    assert process.returncode == 1


def test_a_failed_write_names_the_step_and_the_next_run_succeeds(due, command):
    # The page is the largest file, so a limit on file size stops the run as late as a full disk could.
    limit = (due.out / "report.html").stat().st_size * 3 // 4
    message = due.run(status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))).stderr
    assert all(words in message for words in ("The step", "File too large", str(due.out / "build/logs")))
    assert (len(due.run_ids), due.summary["status"]) == (1, "failed")
    due.assert_whole()
    command(*due.arguments())
    assert "read_data" not in due.jobs
    due.assert_current()


def test_two_runs_at_once_take_turns(project, start):
    processes = [start([*SURVPIPE, *project.arguments()]) for _ in range(2)]
    messages = sorted(process.communicate(timeout=TIMEOUT)[1] for process in processes)
    assert [process.returncode for process in processes] == [0, 0]
    assert messages == ["", f"Waiting for another run in {project.out} to end.\n"]
    assert len(project.run_ids) == 1
    survpipe("verify", project.out / "latest")

"""The command line: arguments and exit statuses. Each command imports only what it needs."""

import argparse
import io
import json
import signal
import sys
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import NoReturn

from survpipe import __version__
from survpipe.archive.output import DEFAULT_OUT, Output
from survpipe.archive.summary import SUMMARY
from survpipe.base.bundled import bundled
from survpipe.base.errors import Failure, Refusal, exit_status
from survpipe.workflow.environment import available_cores

Command = Callable[[argparse.Namespace], None]


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # `init` prints a config, which is read back as UTF-8 whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    options = _parse(list(sys.argv[1:] if argv is None else argv))
    try:
        options.command(options)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 1
    except (Refusal, Failure, OSError) as error:
        print(error, file=sys.stderr)
        return exit_status(error)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 1
    return 0


def _run(options: argparse.Namespace) -> None:
    from survpipe.workflow.launch import launch, only_looks
    from survpipe.workflow.plan import Request

    # A scheduler's timeout and a closed terminal end a run as tidily as Ctrl-C does. `nohup` is respected.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    profile = ["--profile", str(bundled("workflow/profiles/slurm"))] if options.slurm else []
    config_file = options.config or bundled("config/config.yaml")
    request = Request(
        config_file, _output(options), data=options.data, as_of=options.as_of, accept_export=options.accept_export
    )
    plan = launch(request, options.cores, profile + options.snakemake)
    if plan.is_published and not only_looks(options.snakemake):
        if sys.stdout.isatty():
            summary = json.loads((plan.folder / SUMMARY).read_bytes())
            print(*(f"Alert: {alert['message']}" for alert in summary["alerts"]), summary["finding"], sep="\n")
        print(f"Report: {plan.out.report}")


def _init(options: argparse.Namespace) -> None:
    from survpipe.ingest.propose import propose_config
    from survpipe.ingest.propose.terminal import ask

    asker = ask if sys.stdin.isatty() and sys.stderr.isatty() else None
    print(propose_config(options.file, options.side_tables, options.answer, asker).rstrip("\n"))


def _check(options: argparse.Namespace) -> None:
    from survpipe.config.reader import load_config
    from survpipe.ingest.describe import describe

    print(describe(load_config(options.config, data=options.data, as_of=options.as_of)).rstrip("\n"))


def _score(options: argparse.Namespace) -> None:
    from survpipe.forecast.scoring import score_to

    print(score_to(options.list, options.run, options.file, options.side_tables, options.as_of), file=sys.stderr)


def _history(options: argparse.Namespace) -> None:
    from survpipe.archive.listing import listing

    print(listing(_output(options), as_json=options.json))


def _verify(options: argparse.Namespace) -> None:
    from survpipe.archive.verify import verify

    print(verify(options.run))


def _reproduce(options: argparse.Namespace) -> None:
    from survpipe.workflow.reproduce import reproduce

    reproduce(options.run, options.data, options.cores)


def _prune(options: argparse.Namespace) -> None:
    from survpipe.archive.prune import prune

    prune(_output(options), keep=options.keep, days=options.older_than, dry_run=options.dry_run)


def _output(options: argparse.Namespace) -> Output:
    return Output(options.out.expanduser().resolve())


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Status 2 is kept for a refused config or export."""
        self.exit(1, f"{self.format_usage()}{self.prog}: {message}\n")


def _parse(argv: list[str]) -> argparse.Namespace:
    passed_on: list[str] = []
    if argv[:1] == ["run"] and "--" in argv:
        cut = argv.index("--")
        argv, passed_on = argv[:cut], argv[cut + 1 :]
    return _parser().parse_args(argv, argparse.Namespace(snakemake=passed_on))


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="survpipe",
        description="From a customer export to a churn report.",
        epilog="Exit status: 0 done; 2 the config or the data was refused; 1 anything else.",
    )
    parser.add_argument("--version", action="version", version=f"survpipe {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, command: Command, summary: str, *shared: str) -> argparse.ArgumentParser:
        inner = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        inner.set_defaults(command=command)
        _add_shared(inner, shared)
        return inner

    run = add("run", _run, "Build the report. Arguments after -- go to Snakemake.", "data", "as-of", "out", "cores")
    run.add_argument("config", nargs="?", type=Path, metavar="CONFIG", help="default: the demo")
    run.add_argument(
        "--accept-export", action="store_true", help="go on though this export does not follow on from the last"
    )
    run.add_argument("--slurm", action="store_true", help="submit the jobs to Slurm")

    init = add("init", _init, "Profile an export and print a config for it.")
    init.add_argument("file", type=Path, metavar="FILE")
    init.add_argument("side_tables", nargs="*", type=Path, metavar="SIDE_TABLE", help="dated usage or tickets")
    init.add_argument(
        "--answer", action="append", default=[], type=_at_least_one, metavar="N", help="the answer to the next question"
    )

    check = add("check", _check, "Validate a config and its data, and show how each column is read.", "data", "as-of")
    check.add_argument("config", type=Path, metavar="CONFIG")

    score = add("score", _score, "Print the action list of a file, by a finished run's forecaster.")
    score.add_argument("run", type=Path, metavar="RUN_DIR")
    score.add_argument("file", type=Path, metavar="FILE", help="it may hold active customers only")
    score.add_argument("side_tables", nargs="*", type=Path, metavar="SIDE_TABLE", help="default: those of the run")
    score.add_argument("--as-of", type=date.fromisoformat, metavar="DATE", help="the file's day; default: the run's")
    score.add_argument("--out", dest="list", type=Path, metavar="CSV", help="write the list to this new file")

    history = add("history", _history, "List the finished runs.", "out")
    history.add_argument("--json", action="store_true", help="print JSON")

    verify = add("verify", _verify, "Check every file of a run against its manifest.")
    verify.add_argument("run", type=Path, metavar="RUN_DIR")

    reproduce = add("reproduce", _reproduce, "Recompute a run and compare every table.", "data", "cores")
    reproduce.add_argument("run", type=Path, metavar="RUN_DIR")

    prune = add("prune", _prune, "Delete old runs. The newest run of each config always stays.", "out")
    prune.add_argument("--keep", type=_at_least_one, metavar="N", help="keep the newest N runs of each config")
    prune.add_argument("--older-than", type=_at_least_one, metavar="DAYS", help="keep the runs of the last DAYS days")
    prune.add_argument("--dry-run", action="store_true", help="only list what would be deleted")
    return parser


def _add_shared(parser: argparse.ArgumentParser, names: Sequence[str]) -> None:
    if "data" in names:
        parser.add_argument("--data", type=Path, metavar="FILE", help="the export, in place of the config's")
    if "as-of" in names:
        parser.add_argument("--as-of", metavar="DATE", help="the day of the export: YYYY-MM-DD or today")
    if "out" in names:
        parser.add_argument("--out", type=Path, default=DEFAULT_OUT, metavar="DIR", help="default: results")
    if "cores" in names:
        parser.add_argument("--cores", type=_at_least_one, default=available_cores(), metavar="N", help="default: all")


def _at_least_one(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"takes a whole number of at least 1, not '{text}'")
    return int(text)

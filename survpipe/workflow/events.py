"""How jobs tell the launcher what they are doing: one line of JSON each time, appended to a shared file."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from survpipe.base.errors import Failure, Refusal

EVENTS = "events.jsonl"


@dataclass(frozen=True)
class Event:
    job: str
    kind: Literal["started", "progress", "finished", "refused", "failed"]
    text: str = ""

    def send(self, build: Path) -> None:
        # On a full disk the job's exit status still tells.
        with suppress(OSError), (build / EVENTS).open("ab", buffering=0) as file:
            file.write(f"{json.dumps(asdict(self))}\n".encode())


def read_events(build: Path) -> list[Event]:
    events = []
    # A line may be half written, and the build folder may have been deleted.
    with suppress(FileNotFoundError):
        for line in (build / EVENTS).read_bytes().splitlines():
            with suppress(ValueError):
                events.append(Event(**json.loads(line)))
    return events


def job_error(build: Path) -> Refusal | Failure | None:
    """Why the workflow stopped, if a job is the cause."""
    last = {event.job: event for event in read_events(build)}.values()
    for event in last:
        if event.kind == "refused":
            return Refusal(event.text)
    for event in sorted(last, key=lambda event: event.kind != "failed"):
        if event.kind != "finished":
            cause = event.text if event.kind == "failed" else "it was killed, or ran out of memory or disk space."
            return Failure(f"The step {event.job} failed: {cause}\nIts log: {build / 'logs' / event.job}.log")
    return None

"""The ways in which survpipe stops short on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class Refusal(Exception):
    """The config or the data cannot give a trustworthy report. Each problem names its cause and its remedy."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class NotEstimable(ValueError):
    """The data are valid but too thin for this quantity. The report explains it, and the run goes on."""


class Failure(Exception):
    """Something other than the config or the data went wrong, and the message says all there is to say."""


def exit_status(error: BaseException) -> int:
    return 2 if isinstance(error, Refusal) else 1


def suggestion(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or lists some when none is near."""
    by_folded = {choice.casefold(): choice for choice in valid}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    choices = list(by_folded.values())
    return f"Choose from: {', '.join(choices[:20])}{', ...' if len(choices) > 20 else ''}."

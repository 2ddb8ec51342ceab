"""Collects refusals, so that one run reports every problem."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from survpipe.base.errors import Refusal


class Doubt(str):
    """A problem's text, with its remedies as keys of `data`, from which `init` makes answers."""

    check: str
    is_settled: bool  # the values leave no answer but the first remedy
    remedies: dict[str, Any]

    def __new__(cls, text: str, check: str = "", is_settled: bool = False, **remedies: Any) -> Self:
        doubt = super().__new__(cls, text)
        doubt.check, doubt.is_settled, doubt.remedies = check, is_settled, remedies
        return doubt


class Problems(list[str]):
    @contextmanager
    def collected(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.extend(refusal.problems)

    def refuse(self) -> None:
        if self:
            raise Refusal(*dict.fromkeys(self))


@contextmanager
def about(source: object) -> Iterator[None]:
    """Puts the source's name before each problem."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(*(f"{source}: {problem}" for problem in refusal.problems)) from None


def printable(text: str, width: int = 60) -> str:
    """Users' text on one short line, with nothing in it that a terminal would act on."""
    shown = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:width])
    return shown + "..." * (len(text) > width)


def quoted(text: str) -> str:
    return f"'{printable(text)}'"


def data_rows(numbers: Sequence[int]) -> str:
    return f"data row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:5]))}{', ...' * (len(numbers) > 5)}"


def no_values(name: str) -> str:
    return f"column '{name}' has no values. Check the export, or take the column out of the config."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

"""A config in the making: each key with the reason for it, and the questions that the values left open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from survpipe.base.arrays import Bools
from survpipe.base.errors import Failure
from survpipe.config.rules import DETAILS, ROLES

T = TypeVar("T")
NO_END = "No column says when customers left. Export the day of each cancellation."


@dataclass(frozen=True)
class Setting:
    value: Any
    why: str = ""
    offered: bool = False  # shown as a comment, for the user to take up


@dataclass(frozen=True)
class Question:
    key: str  # where the config shows it
    text: str
    answers: tuple[str, ...]  # none, if only another export can help


class DeadEnd(Exception):
    """The file lacks something that no answer can supply."""

    def __init__(self, key: str, text: str) -> None:
        self.question = Question(key, text, ())


@dataclass
class Draft:
    """The reasoning is run once for each answer worth showing, so a question needs no more than its wording."""

    answers: Sequence[int] = ()  # to the first questions, from 0. The others get their first answer, on trial.
    needless: Sequence[str] = ()  # the texts of the questions whose answer makes no difference
    notes: list[str] = field(default_factory=list)
    leavers: Bools | None = None  # the rows that say that the customer left, where each is one subscription
    questions: list[Question] = field(default_factory=list)
    data: dict[str, Setting] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    spare_status: dict[str, Setting] = field(default_factory=dict)  # the keys of one that the dates make needless
    ends_elsewhere: Mapping[str, str] = field(default_factory=dict)  # as in `Export`

    def ask(self, key: str, text: str, answers: Mapping[str, T]) -> T:
        if text in self.needless:
            self.notes.append(
                f"Not asked, since each answer gives about the same: {text} Taken: {next(iter(answers))}."
            )
            return next(iter(answers.values()))
        place = len(self.questions)
        self.questions.append(Question(key, text, tuple(answers)))
        choice = self.answers[place] if place < len(self.answers) else 0
        if choice >= len(answers):
            raise Failure(f"--answer {choice + 1}: question {place + 1} has only {len(answers)} to choose from.")
        return list(answers.values())[choice]

    def has_asked(self, key: str) -> bool:
        return any(it.key == key for it in self.questions)

    def set(self, key: str, value: Any, why: str = "") -> None:
        self.data[key] = Setting(value, why)

    def offer(self, key: str, value: Any, why: str) -> None:
        self.data.setdefault(key, Setting(value, why, offered=True))

    def add(self, key: str, values: Sequence[str], why: str) -> None:
        self.set(key, list(dict.fromkeys([*self.keys.get(key, []), *values])), why)

    def ignore(self, column: str, values: Sequence[str], why: str) -> None:
        self.set(
            "ignore",
            self.keys.get("ignore", {})
            | {column: list(dict.fromkeys([*self.keys.get("ignore", {}).get(column, []), *values]))},
            why,
        )

    @property
    def is_readable(self) -> bool:
        """Whether the reader takes these keys, with the first answer to each open question."""
        return not self.questions or bool(self.questions[-1].answers)

    @property
    def keys(self) -> dict[str, Any]:
        return chosen(self.data)

    def columns(self, *but: str) -> list[str]:
        """Those that have a role."""
        return [name for key, name in self.keys.items() if key in (*ROLES, *DETAILS) and key not in but]


def chosen(settings: Mapping[str, Setting]) -> dict[str, Any]:
    return {key: setting.value for key, setting in settings.items() if not setting.offered}

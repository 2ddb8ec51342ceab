"""Questions on a terminal. They go to standard error, since standard output is the config."""

from collections.abc import Sequence

from rich.console import Console
from rich.prompt import IntPrompt
from rich.text import Text

from survpipe.base.errors import Failure
from survpipe.ingest.problems import printable


def ask(question: str, answers: Sequence[str]) -> int:
    console = Console(stderr=True, highlight=False)
    console.print(Text(f"\n{printable(question, 2000)}", style="bold"))
    for number, answer in enumerate(answers, 1):
        console.print(Text.assemble((f"  {number}. ", "cyan"), answer))
    choices = [str(number + 1) for number in range(len(answers))]
    try:
        return IntPrompt.ask("Answer", console=console, choices=choices) - 1
    except EOFError:
        raise Failure("No answer was given.") from None
